//! The project's own conformance cases, from tests/conformance/.

#[cfg_attr(packaged, path = "../../conformance/api/mod.rs")]
#[cfg_attr(not(packaged), path = "../../../tests/conformance/api/mod.rs")]
mod api;
mod execute;
mod expr;
mod format;
mod submit;
mod value;

pub use execute::GUARD;
pub use format::{Argument, KernelCase, POISON, parse_file};
pub use submit::Submit;

use crate::client::{Driver, Session};
use anyhow::{Context, Result, ensure};
use std::{collections::HashSet, fs, path::Path, path::PathBuf};

/// Each `.cl` file's name and text.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/cases.rs"));

/// The exit code of a case that the device lacks a feature for.
pub const SKIPPED: u8 = 77;

type ApiCase = fn(&Session) -> Result<()>;

pub enum Body {
    Kernel(Box<KernelCase>),
    Api(ApiCase),
}

pub struct Case {
    pub name: String,
    pub body: Body,
}

/// The error with which a case says what the device lacks.
#[derive(Debug)]
struct Lacks(String);

impl std::fmt::Display for Lacks {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "needs {}", self.0)
    }
}

/// Skips the case unless the platform is `vulcl`, or the device has the feature.
fn need(session: &Session, feature: &str) -> Result<()> {
    let present = if feature == "vulcl" { session.device.is_vulcl() } else { session.device.has(feature) };
    ensure!(present, Lacks(feature.into()));
    Ok(())
}

/// The `.cl` files under `folder`.
fn read_folder(folder: &Path) -> Result<Vec<(String, String)>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let path: PathBuf = entry.context("cannot read the folder of cases")?.into_path();
        if path.extension().is_some_and(|extension| extension == "cl") {
            let text =
                fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))?;
            files.push((path.strip_prefix(folder)?.with_extension("").to_string_lossy().into_owned(), text));
        }
    }
    ensure!(
        files.iter().any(|(name, _)| !name.is_empty()),
        "{} is no folder with .cl files",
        folder.display()
    );
    Ok(files)
}

/// The built-in cases, or those under `folder`. With `only`, files that cannot hold that case are not parsed.
pub fn load(folder: Option<&Path>, only: Option<&str>) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    let files = match folder {
        Some(folder) => read_folder(folder)?,
        None => {
            cases.extend(api::cases().map(|(name, case)| Case { name, body: Body::Api(case) }));
            FILES.iter().map(|&(name, text)| (name.into(), text.into())).collect()
        }
    };
    for (file, text) in files.iter().filter(|(file, _)| only.is_none_or(|name| name.starts_with(file))) {
        let parsed = format::parse_file(file, text)?.into_iter();
        cases.extend(parsed.map(|(name, case)| Case { name, body: Body::Kernel(Box::new(case)) }));
    }
    let mut seen = HashSet::new();
    for case in &cases {
        ensure!(seen.insert(&case.name), "two cases are named {}", case.name);
    }
    Ok(cases)
}

impl Case {
    /// What must be in the environment when the driver starts.
    pub fn env(&self) -> &[(String, String)] {
        match &self.body {
            Body::Kernel(case) => &case.env,
            Body::Api(_) => &[],
        }
    }
}

/// Runs one case in this process, and gives the exit code.
pub fn run(name: &str, folder: Option<&Path>, driver: &Driver) -> Result<u8> {
    let case = load(folder, Some(name))?.into_iter().find(|case| case.name == name);
    let case = case.with_context(|| format!("no case is named {name}"))?;
    let session = Session::new(driver.open()?, 0)?;
    let result = match &case.body {
        Body::Kernel(case) => case
            .needs
            .iter()
            .try_for_each(|feature| need(&session, feature))
            .and_then(|()| case.run(&session)),
        Body::Api(case) => case(&session),
    };
    match result {
        Err(error) if error.is::<Lacks>() => {
            println!("{error}");
            Ok(SKIPPED)
        }
        other => other.map(|()| 0),
    }
}
