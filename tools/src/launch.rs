//! Makes another program use a chosen OpenCL driver.

use crate::client::Driver;
use crate::system;
use anyhow::{Context, Result, anyhow};
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::{env, fs, process::Command};

/// Variables to set, or with no value to remove.
pub type Environment = Vec<(OsString, Option<OsString>)>;

/// The `libvulcl` that belongs with this program.
pub fn library() -> Result<PathBuf> {
    let name = format!("{DLL_PREFIX}vulcl{DLL_SUFFIX}");
    let program = env::current_exe()?;
    let folder = program.parent().context("the program has no folder")?;
    // `cargo test` renews only the copy in deps/.
    let found =
        ["deps", ".", "../lib"].iter().find_map(|place| folder.join(place).join(&name).canonicalize().ok());
    found.with_context(|| format!("{name} is neither in {} nor in ../lib", folder.display()))
}

/// The environment in which `library` is the only OpenCL driver. It refers to files made in `folder`.
///
/// With `drop_in`, or where no ICD loader is installed, the library takes the loader's place.
pub fn environment(library: &Path, folder: &Path, drop_in: bool) -> Result<Environment> {
    // A bare name is one for the dynamic linker to find.
    let library =
        if library.components().count() > 1 { std::path::absolute(library)? } else { library.into() };
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let folder = folder.canonicalize()?;
    // Files are renamed into place, since another process may be reading them.
    let staging = tempfile::tempdir_in(&folder)?;
    let new = staging.path().join("new");
    fs::write(&new, [library.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    fs::rename(&new, folder.join("driver.icd"))?;
    // Every loader takes a folder, but some need the final slash.
    let named = (!system::HAS_VENDOR_FILES).then(|| library.clone().into());
    let mut variables =
        vec![("OCL_ICD_VENDORS".into(), Some(folder.join("").into())), ("OCL_ICD_FILENAMES".into(), named)];
    // SAFETY: an ICD loader does nothing until it is first called.
    if drop_in || unsafe { libloading::Library::new(Driver::LOADER) }.is_err() {
        system::alias(&library, &new)?;
        fs::rename(&new, folder.join(Driver::LOADER))?;
        let others = env::var_os(system::LIBRARY_PATH).unwrap_or_default();
        let others = env::split_paths(&others).filter(|path| !path.as_os_str().is_empty());
        variables.push((
            system::LIBRARY_PATH.into(),
            Some(env::join_paths(std::iter::once(folder).chain(others))?),
        ));
    }
    Ok(variables)
}

pub fn apply(command: &mut Command, environment: &Environment) {
    for (name, value) in environment {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
}

/// Run an unmodified OpenCL program on vulcl
#[derive(clap::Args)]
pub struct Exec {
    /// Take the place of libOpenCL.so.1, even where an ICD loader is installed
    #[arg(long)]
    drop_in: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

impl Exec {
    /// Returns only if the program cannot be started.
    pub fn run(&self) -> Result<u8> {
        let library = library()?;
        // The files must outlive this process, so each library has one folder that all runs share.
        let key =
            format!("vulcl/exec/{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(&library));
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        let variables =
            match cache.and_then(|cache| environment(&library, &cache.join(key), self.drop_in).ok()) {
                Some(variables) => variables,
                None => environment(&library, &tempfile::tempdir()?.keep(), self.drop_in)?,
            };
        let mut command = Command::new(&self.command[0]);
        apply(command.args(&self.command[1..]), &variables);
        Err(anyhow!("cannot run {}: {}", self.command[0].display(), system::become_program(&mut command)))
    }
}
