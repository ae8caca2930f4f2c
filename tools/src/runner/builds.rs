//! Which builds of a driver a set of results comes from.

use crate::client::{Device, Driver};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// What results of several builds are called, wherever they are shown.
pub const MIXED: &str = "mixed builds";

/// Stands for a build whose file the runner did not know.
const UNKNOWN: &str = "unknown";

/// Whether results of different builds may be joined.
#[derive(Clone, Copy, clap::Args)]
pub struct Mixing {
    /// Join results of different builds of the driver, and mark them as mixed
    #[arg(long)]
    mix_builds: bool,
}

impl Mixing {
    /// Gives an error that starts with `difference`, unless the user asked for a mix.
    pub fn permit(self, difference: &str) -> Result<()> {
        ensure!(self.mix_builds, "{difference}\nTo join them all the same, add --mix-builds");
        Ok(())
    }
}

/// One or more builds, each named by the SHA-256 of its file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Builds(BTreeSet<String>);

impl Default for Builds {
    fn default() -> Self {
        Self([UNKNOWN.into()].into())
    }
}

impl FromIterator<String> for Builds {
    fn from_iter<I: IntoIterator<Item = String>>(names: I) -> Self {
        let names = BTreeSet::from_iter(names);
        if names.is_empty() { Self::default() } else { Self(names) }
    }
}

impl Builds {
    /// The build that tests on `device` would now run.
    pub fn under_test(driver: &Driver, device: &Device) -> Result<Self> {
        let Some(path) = driver_file(driver, device)? else { return Ok(Self::default()) };
        let bytes = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let digest: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self([digest].into()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn is_unknown(&self) -> bool {
        self.names().eq([UNKNOWN])
    }

    pub fn is_mixed(&self) -> bool {
        self.0.len() > 1
    }

    pub fn extend(&mut self, names: impl IntoIterator<Item = impl Into<String>>) {
        self.0.extend(names.into_iter().map(Into::into));
    }

    /// Takes in the builds of other results. Two unknown builds count as one.
    pub fn join(&mut self, other: &Self, mixing: Mixing) -> Result<()> {
        self.extend(other.names());
        if self.is_mixed() {
            let list = Vec::from_iter(self.names()).join("\n  ");
            mixing.permit(&format!("the results are of different builds of the driver:\n  {list}"))?;
        }
        Ok(())
    }
}

/// The file that holds the driver's code. It is not known behind an ICD loader, or where the dynamic linker chose it.
fn driver_file(driver: &Driver, device: &Device) -> Result<Option<PathBuf>> {
    if driver.is_built_in() {
        // The command has a copy of the library that was built with it, and can be installed without that.
        return Ok(Some(crate::launch::library().or_else(|_| env::current_exe())?));
    }
    if device.behind_loader {
        return Ok(None);
    }
    let has_folder = |path: &&Path| path.components().count() > 1;
    Ok(driver.library.as_deref().filter(has_folder).map(Path::to_owned))
}
