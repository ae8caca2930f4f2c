//! Expected results: one source's recorded statuses on one device.

use super::results::{Outcome, Run, Status, write_file};
use anyhow::{Context, Result, bail, ensure};
use std::{collections::BTreeMap, fmt::Write, fs, path::Path};

const HEADER: &str = "vulcl expected results 1";

#[derive(Default)]
pub struct Expected {
    pub version: String,
    pub device: String,
    /// Each test's status, and the reason for a failure or a skip.
    pub tests: BTreeMap<String, (Status, String)>,
}

impl Expected {
    pub fn read(path: &Path) -> Result<Self> {
        let parse = |text: String| {
            ensure!(text.lines().next() == Some(HEADER), "the first line is not `{HEADER}`");
            let mut expected = Self::default();
            for (number, line) in (1..).zip(text.lines()).skip(1) {
                expected.parse_line(line).with_context(|| format!("line {number}"))?;
            }
            Ok(expected)
        };
        let text = fs::read_to_string(path).map_err(anyhow::Error::from);
        text.and_then(parse)
            .with_context(|| format!("cannot read the expected results in {}", path.display()))
    }

    fn parse_line(&mut self, line: &str) -> Result<()> {
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (word, Status::ALL.into_iter().find(|status| status.to_string() == word)) {
            ("" | "#", _) => {}
            ("version:", _) => self.version = rest.into(),
            ("device:", _) => self.device = rest.into(),
            (_, None) => bail!("`{word}` is no status"),
            (_, Some(status)) => {
                let (name, reason) = rest.split_once(" # ").unwrap_or((rest, ""));
                let needs_reason = status.is_failure() || status == Status::Flaky;
                ensure!(
                    !needs_reason || !reason.trim().is_empty(),
                    "the failure of {name} has no reason after ` # `"
                );
                self.tests.insert(name.trim().into(), (status, reason.trim().into()));
            }
        }
        Ok(())
    }

    /// The reason, where the test is known to fail.
    pub fn known_failure(&self, test: &str) -> Option<&str> {
        self.tests.get(test).filter(|entry| entry.0.is_failure()).map(|entry| entry.1.as_str())
    }

    /// What is surprising about a result, if anything is. A crash may stand in for a failure, but a skip
    /// stands in for nothing.
    pub fn surprise(&self, test: &str, status: Status) -> Option<&'static str> {
        use Status::{Flaky, Pass, Skip};
        match (self.tests.get(test).map(|entry| entry.0), status) {
            (Some(Flaky), _) if status != Skip => None,
            (None | Some(Pass), Pass | Flaky) | (None | Some(Skip), Skip) => None,
            (_, Pass | Flaky) => Some("unexpected pass"),
            (_, Skip) => Some("unexpected skip"),
            (Some(expected), _) if expected.is_failure() => None,
            _ => Some("new failure"),
        }
    }

    /// Puts a run's results in the file, keeping its other tests and the reasons that still apply.
    pub fn record(path: &Path, run: &Run, version: Option<&str>) -> Result<()> {
        let mut expected = if path.exists() { Self::read(path)? } else { Self::default() };
        if let Some(version) = version {
            expected.version = version.into();
        } else if expected.version.is_empty() {
            expected.version = run.sources.values().cloned().collect::<Vec<_>>().join("; ");
        }
        for (name, outcome) in &run.tests {
            let reason = match expected.tests.get(name) {
                // One result, of either kind, does not show that a flaky test has settled.
                Some((Status::Flaky, _)) if outcome.status != Status::Skip => continue,
                Some((status, reason)) if *status == outcome.status => reason.clone(),
                _ if matches!(outcome.status, Status::Pass | Status::Skip) => String::new(),
                _ => first_reason(outcome),
            };
            expected.tests.insert(name.clone(), (outcome.status, reason));
        }
        let mut text = format!("{HEADER}\nversion: {}\ndevice: {}\n\n", expected.version, run.device);
        for (name, (status, reason)) in &expected.tests {
            writeln!(text, "{status} {name}{}{reason}", if reason.is_empty() { "" } else { " # " })?;
        }
        write_file(path, &text)
    }
}

/// The log's most telling line, which stands as the reason until someone writes a better one.
fn first_reason(outcome: &Outcome) -> String {
    let mut lines = outcome.log.lines().map(str::trim).filter(|line| !line.is_empty());
    let tells = |line: &&str| ["error", "fail"].iter().any(|word| line.to_lowercase().contains(word));
    let was_cut_short = matches!(outcome.status, Status::Timeout | Status::Crash);
    let telling = if was_cut_short { None } else { lines.clone().find(tells) };
    telling
        .or(lines.next_back())
        .unwrap_or("no output")
        .chars()
        .filter(|c| !c.is_control())
        .take(160)
        .collect()
}
