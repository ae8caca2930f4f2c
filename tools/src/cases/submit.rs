//! `vulcl submit`: makes the cases' pipelines on a driver that compiles and does not execute, for tools/check-drivers.
//!
//! They share one process, since starting one under an emulator takes far longer than a case.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use anyhow::Result;

use super::{Body, Case, Lacks, load, need};
use crate::client::{self, Driver, Session};

#[derive(clap::Args)]
pub struct Submit {
    /// The cases to launch. With none, each that has a launch is listed, with the variables that it needs
    names: Vec<String>,
    /// Read the cases from this folder
    #[arg(long, value_name = "DIR")]
    cases: Option<PathBuf>,
}

impl Submit {
    /// Says on standard error, among the driver's own messages, when each case starts and what came of it.
    pub fn run(&self) -> Result<u8> {
        let cases = load(self.cases.as_deref(), None)?;
        if self.names.is_empty() {
            for case in cases.iter().filter(|case| has_launch(case)) {
                let variables = case.env().iter().map(|(name, value)| format!(" {name}={value}"));
                println!("{}{}", case.name, String::from_iter(variables));
            }
            return Ok(0);
        }
        let session = Session::new(Driver::default().open()?, 0)?;
        for case in cases.iter().filter(|case| self.names.contains(&case.name)) {
            eprintln!("@start {}", case.name);
            match submit(case, &session) {
                Err(error) if error.is::<Lacks>() => eprintln!("@skip {error}"),
                Err(error) if error.is::<client::Error>() => {
                    // The device may be of no more use.
                    eprintln!("@refused {error}");
                    break;
                }
                // What is left is a wrong result.
                _ => eprintln!("@made"),
            }
        }
        Ok(0)
    }
}

fn has_launch(case: &Case) -> bool {
    match &case.body {
        Body::Kernel(kernel) => kernel.runs() && kernel.refused.is_none(),
        Body::Api(_) => true,
    }
}

fn submit(case: &Case, session: &Session) -> Result<()> {
    match &case.body {
        Body::Kernel(kernel) => {
            kernel.needs.iter().try_for_each(|feature| need(session, feature))?;
            kernel.submit(session)
        }
        // It panics at its first wrong result.
        Body::Api(case) => catch_unwind(AssertUnwindSafe(|| case(session))).unwrap_or(Ok(())),
    }
}
