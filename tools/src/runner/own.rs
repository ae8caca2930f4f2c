//! Our own cases as tests.

use super::{Source, Test, results::Status, variable};
use crate::cases::{self, Body};
use crate::client::Driver;
use anyhow::Result;
use std::{ffi::OsString, path::Path, time::Duration};

/// A case's masks and limits come on top of those that the whole run has.
fn narrowed(name: &str, value: &str) -> String {
    match std::env::var(name) {
        Ok(outer) if matches!(name, "VULCL_MASK" | "VULCL_LIMITS") => format!("{outer},{value}"),
        _ => value.into(),
    }
}

pub fn source(folder: Option<&Path>, driver: &Driver) -> Result<Source> {
    let arguments: Vec<OsString> =
        folder.iter().map(|folder| OsString::from_iter(["--cases=".as_ref(), folder.as_os_str()])).collect();
    let command =
        [vec![std::env::current_exe()?.into(), "test".into()], driver.arguments(), arguments.clone()]
            .concat();
    let test = |case: cases::Case| Test {
        name: format!("cases/{}", case.name),
        command: [&command[..], &["--in-process".into(), format!("cases/{}", case.name).into()]].concat(),
        folder: None,
        env: match &case.body {
            Body::Kernel(case) => {
                case.env.iter().map(|(name, value)| variable(name, narrowed(name, value))).collect()
            }
            Body::Api(_) => vec![super::pedantic()],
        },
        timeout: Duration::from_secs(120),
        judge: |_, exit| match u8::try_from(exit.code) {
            Ok(0) => Status::Pass,
            Ok(cases::SKIPPED) => Status::Skip,
            _ => Status::Fail,
        },
    };
    let tests = cases::load(folder, None)?.into_iter().map(test).collect();
    Ok(Source { name: "cases", version: env!("CARGO_PKG_VERSION").into(), arguments, tests })
}
