//! A run as JUnit XML.

use super::results::{Run, Status};
use super::{expected::Expected, html::escape};
use anyhow::Result;
use std::fmt::Write;

/// A test fails there if it fails the run. A known failure is a skip, with its reason.
pub fn render(run: &Run, expected: &Expected) -> Result<String> {
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    writeln!(xml, "<testsuites name=\"{}\">", escape(&run.title()))?;
    for (suite, tests) in run.suites() {
        let (suite, mut body, mut tags) = (escape(suite), String::new(), Vec::new());
        for (name, outcome) in &tests {
            let status = outcome.status;
            let verdict = match (expected.surprise(name, status), status) {
                (Some(surprise), Status::Crash | Status::Timeout) => Some(("error", surprise)),
                (Some(surprise), _) => Some(("failure", surprise)),
                (None, Status::Pass) => None,
                (None, Status::Flaky) => Some(("flakyFailure", "passed on a retry")),
                (None, Status::Skip) => Some(("skipped", "skipped by the test")),
                (None, _) => Some(("skipped", expected.known_failure(name).unwrap_or("known to be flaky"))),
            };
            write!(
                body,
                "<testcase classname=\"{suite}\" name=\"{}\" time=\"{}\">",
                escape(name),
                outcome.seconds
            )?;
            if let Some((tag, message)) = verdict {
                write!(
                    body,
                    "<{tag} message=\"{status}: {}\">{}</{tag}>",
                    escape(message),
                    escape(&outcome.log)
                )?;
                tags.push(tag);
            }
            body += "</testcase>\n";
        }
        let [failures, errors, skipped] =
            ["failure", "error", "skipped"].map(|tag| tags.iter().filter(|&&t| t == tag).count());
        let totals = format!(
            "tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\"",
            tests.len()
        );
        writeln!(xml, "<testsuite name=\"{suite}\" {totals}>\n{body}</testsuite>")?;
    }
    Ok(xml + "</testsuites>\n")
}
