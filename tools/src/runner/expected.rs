//! Expected results: one source's recorded statuses on one device.

use super::builds::{Builds, MIXED, Mixing};
use super::results::{Outcome, Run, Status, write_file};
use anyhow::{Context, Result, bail, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, fs, path::Path};

const HEADER: &str = "vulcl expected results 1";

/// Starts the reason of a test that reports a pass when it does not apply to the device.
const RUNS_NOTHING: &str = "runs nothing:";

#[derive(Default)]
pub struct Expected {
    pub version: String,
    pub device: String,
    pub commits: BTreeSet<String>,
    pub builds: Builds,
    pub tests: BTreeMap<String, Entry>,
}

pub struct Entry {
    pub status: Status,
    reason: String,
}

/// What the user says of a run that is recorded.
#[derive(Clone, Copy)]
pub struct Labels<'a> {
    /// The suite's version.
    pub version: Option<&'a str>,
    pub commit: Option<&'a str>,
}

impl Expected {
    pub fn read(path: &Path) -> Result<Self> {
        let text = fs::read_to_string(path).map_err(anyhow::Error::from);
        text.and_then(|text| Self::parse(&text))
            .with_context(|| format!("cannot read the expected results in {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        ensure!(text.lines().next() == Some(HEADER), "the first line is not `{HEADER}`");
        let mut expected = Self::default();
        let mut builds = Vec::new();
        for (number, line) in (1..).zip(text.lines()).skip(1) {
            match line.strip_prefix("build: ") {
                Some(build) => builds.push(build.trim().into()),
                None => expected.parse_line(line).with_context(|| format!("line {number}"))?,
            }
        }
        expected.builds = builds.into_iter().collect();
        Ok(expected)
    }

    fn parse_line(&mut self, line: &str) -> Result<()> {
        let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
        match (word, Status::ALL.into_iter().find(|status| status.to_string() == word)) {
            ("" | "#", _) => {}
            ("version:", _) => self.version = rest.into(),
            ("device:", _) => self.device = rest.into(),
            ("commit:", _) => self.commits.extend(rest.split_whitespace().map(String::from)),
            (_, None) => bail!("`{word}` is no status"),
            (_, Some(status)) => {
                let (name, reason) = rest.split_once(" # ").unwrap_or((rest, ""));
                let needs_reason = status.is_failure() || status == Status::Flaky;
                ensure!(
                    !needs_reason || !reason.trim().is_empty(),
                    "the failure of {name} has no reason after ` # `"
                );
                self.tests.insert(name.trim().into(), Entry { status, reason: reason.trim().into() });
            }
        }
        Ok(())
    }

    /// The reason, where the test is known to fail.
    pub fn known_failure(&self, test: &str) -> Option<&str> {
        self.tests.get(test).filter(|entry| entry.status.is_failure()).map(|entry| entry.reason.as_str())
    }

    /// The tests that pass without running anything, each with the reason.
    pub fn empty_passes(&self) -> impl Iterator<Item = (&str, &str)> {
        let passes = self.tests.iter().filter(|(_, entry)| entry.status == Status::Pass);
        passes.filter_map(|(test, entry)| {
            Some((test.as_str(), entry.reason.strip_prefix(RUNS_NOTHING)?.trim()))
        })
    }

    /// What is surprising about a result, if anything is. A crash may stand in for a failure, but a skip
    /// stands in for nothing.
    pub fn surprise(&self, test: &str, status: Status) -> Option<&'static str> {
        use Status::{Flaky, Pass, Skip};
        match (self.tests.get(test).map(|entry| entry.status), status) {
            (Some(Flaky), _) if status != Skip => None,
            (None | Some(Pass), Pass | Flaky) | (None | Some(Skip), Skip) => None,
            (_, Pass | Flaky) => Some("unexpected pass"),
            (_, Skip) => Some("unexpected skip"),
            (Some(expected), _) if expected.is_failure() => None,
            _ => Some("new failure"),
        }
    }

    /// Puts a run's results in the file, keeping its other tests and the reasons that still apply.
    pub fn record(path: &Path, run: &Run, labels: Labels, mixing: Mixing) -> Result<()> {
        let mut expected = if path.exists() { Self::read(path)? } else { Self::default() };
        if let Some(version) = labels.version {
            expected.version = version.into();
        } else if expected.version.is_empty() {
            expected.version = run.sources.values().cloned().collect::<Vec<_>>().join("; ");
        }
        expected
            .renew_origin(run, labels.commit, mixing)
            .with_context(|| format!("{} has tests that the run lacks", path.display()))?;
        for (name, outcome) in &run.tests {
            expected.renew_test(name, outcome);
        }
        write_file(path, &expected.to_string())
    }

    /// Names the device, builds and commits that the results will be of, once those of `run` are in.
    fn renew_origin(&mut self, run: &Run, commit: Option<&str>, mixing: Mixing) -> Result<()> {
        let device = run.device.to_string();
        let is_same_build = self.builds == run.builds && !run.builds.is_unknown();
        let keeps_tests = self.tests.keys().any(|test| !run.tests.contains_key(test));
        if keeps_tests {
            self.builds.join(&run.builds, mixing)?;
            if !self.device.is_empty() && self.device != device {
                mixing.permit(&format!("the results are of two drivers:\n  {}\n  {device}", self.device))?;
                self.builds.extend([format!("on {}", self.device)]);
            }
        } else {
            self.builds = run.builds.clone();
        }
        // A commit stays named while results of it are left, unless the same build is given another.
        let keeps_commits =
            if is_same_build && !self.builds.is_mixed() { commit.is_none() } else { keeps_tests };
        if !keeps_commits {
            self.commits.clear();
        }
        self.commits.extend(commit.map(String::from));
        self.device = device;
        Ok(())
    }

    fn renew_test(&mut self, name: &str, outcome: &Outcome) {
        let reason = match self.tests.get(name) {
            // One result, of either kind, does not show that a flaky test has settled.
            Some(entry) if entry.status == Status::Flaky && outcome.status != Status::Skip => return,
            Some(entry) if entry.status == outcome.status => return,
            _ if matches!(outcome.status, Status::Pass | Status::Skip) => String::new(),
            _ => first_reason(outcome),
        };
        self.tests.insert(name.into(), Entry { status: outcome.status, reason });
    }
}

impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{HEADER}\nversion: {}\ndevice: {}", self.version, self.device)?;
        if self.builds.is_mixed() {
            writeln!(f, "# These results are of {MIXED}.")?;
        }
        for commit in &self.commits {
            writeln!(f, "commit: {commit}")?;
        }
        if !self.builds.is_unknown() {
            for build in self.builds.names() {
                writeln!(f, "build: {build}")?;
            }
        }
        writeln!(f)?;
        for (name, Entry { status, reason }) in &self.tests {
            let separator = if reason.is_empty() { "" } else { " # " };
            writeln!(f, "{status} {name}{separator}{reason}")?;
        }
        Ok(())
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
