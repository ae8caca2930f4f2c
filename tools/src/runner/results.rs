//! What a run found, and the files that hold it.

use super::builds::{Builds, MIXED, Mixing};
use anyhow::{Context, Result, ensure};
use opencl_sys::{CL_DEVICE_NAME, CL_DRIVER_VERSION, CL_PLATFORM_NAME};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io::Write};

const FORMAT: u32 = 1;

/// One JSON value a line: the [`Run`] as it started, and then each test's name and [`Outcome`] as it ends.
pub const JOURNAL: &str = "journal.jsonl";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    Skip,
    Crash,
    Timeout,
    /// Failed, and passed when tried again.
    Flaky,
}

impl Status {
    pub const ALL: [Self; 6] = [Self::Pass, Self::Fail, Self::Skip, Self::Crash, Self::Timeout, Self::Flaky];

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Fail | Self::Crash | Self::Timeout)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    pub seconds: f64,
    /// The end of the log, unless the test passed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub log: String,
    /// The shell command that repeats a failure.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub repeat: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Device {
    pub platform: String,
    pub name: String,
    pub driver: String,
}

impl Device {
    pub fn of(device: &crate::client::Device) -> Result<Self> {
        Ok(Self {
            platform: device.platform_info(CL_PLATFORM_NAME)?.text(),
            name: device.info(CL_DEVICE_NAME)?.text(),
            driver: device.info(CL_DRIVER_VERSION)?.text(),
        })
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}, driver {}", self.platform, self.name, self.driver)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    pub device: Device,
    #[serde(default, skip_serializing_if = "Builds::is_unknown")]
    pub builds: Builds,
    /// Each source's version.
    pub sources: BTreeMap<String, String>,
    pub tests: BTreeMap<String, Outcome>,
}

/// How many tests have each of [`Status::ALL`].
pub type Counts = [usize; Status::ALL.len()];

pub fn count(statuses: impl IntoIterator<Item = Status>) -> Counts {
    let mut counts = Counts::default();
    statuses.into_iter().for_each(|status| counts[status as usize] += 1);
    counts
}

impl Run {
    pub fn new(device: Device, builds: Builds, sources: BTreeMap<String, String>) -> Self {
        Self { format: FORMAT, device, builds, sources, tests: BTreeMap::new() }
    }

    /// Says what the results are of.
    pub fn title(&self) -> String {
        if self.builds.is_mixed() { format!("{} ({MIXED})", self.device) } else { self.device.to_string() }
    }

    /// Reads a run's JSON file, or the journal in its folder.
    pub fn read(path: &Path) -> Result<Self> {
        let file = if path.is_dir() { path.join(JOURNAL) } else { path.into() };
        let read = || {
            let bytes = fs::read(&file)?;
            let run = if path.is_dir() {
                let mut lines = bytes.split(|&byte| byte == b'\n');
                let mut run: Self = serde_json::from_slice(lines.next().unwrap_or_default())?;
                // A line that a dying run cut short costs that test's result alone.
                run.tests
                    .extend(lines.filter_map(|line| serde_json::from_slice::<(String, Outcome)>(line).ok()));
                run
            } else {
                serde_json::from_slice(&bytes)?
            };
            ensure!(
                run.format == FORMAT,
                "it has format {}, and this release reads format {FORMAT}",
                run.format
            );
            Ok(run)
        };
        read().with_context(|| format!("cannot read the results in {}", file.display()))
    }

    /// Starts the journal in `folder` anew, with all that the run has.
    pub fn write_journal(&self, folder: &Path) -> Result<()> {
        write_file(&folder.join(JOURNAL), &(serde_json::to_string(self)? + "\n"))
    }

    /// Takes in another part of the same run.
    pub fn merge(&mut self, other: Self, mixing: Mixing) -> Result<()> {
        ensure!(
            self.device == other.device,
            "the runs are of two devices:\n  {}\n  {}",
            self.device,
            other.device
        );
        for (name, version) in other.sources {
            let own = self.sources.entry(name.clone()).or_insert(version.clone());
            ensure!(*own == version, "the runs differ in their {name}: {own} and {version}");
        }
        if !other.tests.is_empty() {
            self.builds.join(&other.builds, mixing)?;
        }
        self.tests.extend(other.tests);
        Ok(())
    }

    pub fn suites(&self) -> BTreeMap<&str, Vec<(&str, &Outcome)>> {
        let mut suites = BTreeMap::<_, Vec<_>>::new();
        for (name, outcome) in &self.tests {
            suites.entry(super::prefix(name, 2)).or_default().push((name.as_str(), outcome));
        }
        suites
    }
}

/// Writes a file whole or not at all.
pub fn write_file(path: &Path, text: &str) -> Result<()> {
    let partial = path.with_extension("partial");
    fs::write(&partial, text)
        .and_then(|()| fs::rename(&partial, path))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// The folder of a run in progress.
pub struct Folder {
    path: PathBuf,
    journal: fs::File,
}

impl Folder {
    /// Starts the journal with what `run` has so far.
    pub fn create(path: PathBuf, run: &Run) -> Result<Self> {
        fs::create_dir_all(path.join("logs")).with_context(|| format!("cannot create {}", path.display()))?;
        run.write_journal(&path)?;
        Ok(Self { journal: fs::File::options().append(true).open(path.join(JOURNAL))?, path })
    }

    /// Closes the journal, which Windows may not replace while it is open.
    pub fn close(self) -> PathBuf {
        self.path
    }

    pub fn log_path(&self, test: &str, attempt: u32) -> PathBuf {
        let plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let escape = |c: char| match c {
            '/' => "@".into(),
            c if plain(c) => c.to_string(),
            c => format!("%{:02x}", u32::from(c)),
        };
        let retry = if attempt == 0 { String::new() } else { format!("+{attempt}") };
        self.path.join("logs").join(format!("{}{retry}.log", test.chars().map(escape).collect::<String>()))
    }

    pub fn append(&self, name: &str, outcome: &Outcome) -> Result<()> {
        let line = serde_json::to_string(&(name, outcome))? + "\n";
        (&self.journal).write_all(line.as_bytes()).context("cannot write the journal")
    }
}
