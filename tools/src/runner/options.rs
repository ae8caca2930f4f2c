//! The command line of `vulcl test`, and the run that it asks for.

use super::builds::{Builds, Mixing};
use super::results::{Device, Folder, JOURNAL, Run, write_file};
use super::{
    Source, Test, cts, expected::Expected, html, junit, own, piglit, prefix, schedule::Schedule, summary,
};
use crate::{cases, client::Driver, launch};
use anyhow::{Context, Result, ensure};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};
use std::{env, ffi::OsString, path::Path, path::PathBuf};
use wildmatch::WildMatch;

/// The exit code of a run that stopped early, and found nothing unexpected.
const UNFINISHED: u8 = 3;

/// Run conformance tests: vulcl's own cases, the Khronos CTS, or piglit
#[derive(clap::Args)]
pub struct Options {
    /// A test's whole name, a part of names, or a pattern with `*`
    filters: Vec<String>,
    /// Leave out the tests that this filter matches
    #[arg(long, value_name = "FILTER")]
    exclude: Vec<String>,
    /// Print the tests' names, and run nothing
    #[arg(long)]
    list: bool,
    /// Run vulcl's own cases (the default), or the .cl cases under DIR
    #[arg(long, value_name = "DIR", require_equals = true, num_args = 0..=1)]
    cases: Option<Option<PathBuf>>,
    /// Run the OpenCL-CTS programs under DIR
    #[arg(long, value_name = "DIR")]
    cts: Option<PathBuf>,
    /// Which part of the CTS
    #[arg(long, default_value = "short", requires = "cts")]
    set: cts::Set,
    /// Run the `cl` profile of the installed piglit, or of the one in DIR
    #[arg(long, value_name = "DIR", require_equals = true, num_args = 0..=1)]
    piglit: Option<Option<PathBuf>>,
    #[command(flatten)]
    driver: Driver,
    /// How many tests run at once [default: the number of processors]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Run every Nth test, starting from the Kth
    #[arg(long, value_name = "K/N", default_value = "1/1", value_parser = shard)]
    shard: (usize, usize),
    /// One test's limit [default: 120 for our cases, 300 for piglit, 3600 for the CTS]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Stop after this long, keeping the results so far
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    budget: Option<Duration>,
    /// Try a new failure again up to N times. One that then passes is flaky
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: u32,
    /// Judge the run by this file of expected results
    #[arg(long, value_name = "FILE")]
    expected: Vec<PathBuf>,
    /// The folder for results and logs [default: a temporary one, kept if a test fails]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Run only the tests that have no result in the folder yet
    #[arg(long, requires = "out")]
    resume: bool,
    /// Run the chosen tests again, and keep the folder's other results
    #[arg(long, requires = "out", conflicts_with = "resume")]
    redo: bool,
    #[command(flatten)]
    mixing: Mixing,
    /// Run one of our cases in this process, as under a debugger
    #[arg(long, value_name = "NAME")]
    in_process: Option<String>,
}

fn seconds(text: &str) -> Result<Duration> {
    let seconds: f64 = text.parse()?;
    ensure!(seconds > 0.0 && seconds < 1e9, "expected a positive number of seconds");
    Ok(Duration::from_secs_f64(seconds))
}

fn shard(text: &str) -> Result<(usize, usize)> {
    let (index, count) = text.split_once('/').context("expected K/N, such as 2/4")?;
    let (index, count) = (index.parse()?, count.parse()?);
    ensure!((1..=count).contains(&index), "K must be from 1 to N");
    Ok((index, count))
}

/// Which of `tests` any of the filters selects.
fn matching(filters: &[String], tests: &[&Test]) -> Result<Vec<bool>> {
    let mut selected = vec![false; tests.len()];
    for filter in filters {
        let is_name = tests.iter().any(|test| test.name == *filter);
        let pattern = WildMatch::new(&if is_name || filter.contains('*') {
            filter.clone()
        } else {
            format!("*{filter}*")
        });
        ensure!(
            tests.iter().any(|test| pattern.matches(&test.name)),
            "no test matches `{filter}`; --list names them all"
        );
        selected.iter_mut().zip(tests).for_each(|(selected, test)| *selected |= pattern.matches(&test.name));
    }
    Ok(selected)
}

fn without_result<'a>(tests: &[&'a Test], run: &Run) -> Vec<&'a Test> {
    tests.iter().copied().filter(|test| !run.tests.contains_key(&test.name)).collect()
}

impl Options {
    pub fn run(&self) -> Result<u8> {
        if let Some(name) = &self.in_process {
            return cases::run(name.strip_prefix("cases/").unwrap_or(name), self.case_folder(), &self.driver);
        }
        let deadline = self.budget.map(|budget| Instant::now() + budget);
        let scratch = tempfile::tempdir()?;
        if self.list {
            self.print_names(scratch.path())?;
            return Ok(0);
        }
        let mut expected = Expected::default();
        for path in &self.expected {
            expected.tests.extend(Expected::read(path)?.tests);
        }
        let device = self.driver.open()?;
        let sources = self.sources(Some(&device), scratch.path())?;
        let chosen = self.select(&sources)?;
        let mut run = self.new_run(&device, &sources)?;
        self.keep_earlier_results(&mut run, &chosen)?;
        let folder = Folder::create(self.folder()?, &run)?;
        let waiting = without_result(&chosen, &run);
        println!("{}\nRunning {} of {} tests", run.title(), waiting.len(), chosen.len());
        let schedule = Schedule {
            jobs: self.jobs.map_or_else(std::thread::available_parallelism, Ok)?.get(),
            retries: self.retries,
            deadline,
            expected: &expected,
            folder: &folder,
            repeat: &|test| self.repeat(&sources, test),
        };
        schedule.run(&waiting)?;
        let folder = folder.close();

        let mut run = Run::read(&folder)?;
        // Each test loads the driver anew, so one that was rebuilt meanwhile has a part in the results.
        run.builds.extend(Builds::under_test(&self.driver, &device).unwrap_or_default().names());
        run.write_journal(&folder)?;
        self.conclude(&run, &expected, &folder, without_result(&chosen, &run).len())
    }

    fn print_names(&self, scratch: &Path) -> Result<()> {
        let sources = self.sources(None, scratch)?;
        let names: String = self.select(&sources)?.iter().map(|test| format!("{}\n", test.name)).collect();
        // A closed pipe, as after `| head`, is no error.
        let _ = std::io::Write::write_all(&mut std::io::stdout(), names.as_bytes());
        Ok(())
    }

    fn new_run(&self, device: &crate::client::Device, sources: &[Source]) -> Result<Run> {
        let mut description = Device::of(device)?;
        if self.driver.is_built_in() {
            let vulkan_driver = vulcl::Platform::get().devices()[self.driver.device].driver();
            description.driver += &format!(" on {vulkan_driver}");
        }
        let versions = sources.iter().map(|source| (source.name.into(), source.version.clone()));
        Ok(Run::new(description, Builds::under_test(&self.driver, device)?, versions.collect()))
    }

    /// Adds to `run` the results that `--resume` or `--redo` keeps.
    fn keep_earlier_results(&self, run: &mut Run, chosen: &[&Test]) -> Result<()> {
        let Some(out) = self.out.as_ref().filter(|out| out.join(JOURNAL).exists()) else { return Ok(()) };
        ensure!(
            self.resume || self.redo,
            "{} holds results: add --resume or --redo, or name another folder",
            out.display()
        );
        let mut earlier = Run::read(out)?;
        if self.redo {
            for test in chosen {
                earlier.tests.remove(&test.name);
            }
        }
        run.merge(earlier, self.mixing).with_context(|| format!("cannot go on with {}", out.display()))
    }

    fn folder(&self) -> Result<PathBuf> {
        match &self.out {
            Some(out) => Ok(out.clone()),
            None => Ok(tempfile::Builder::new().prefix("vulcl-test-").tempdir()?.keep()),
        }
    }

    /// Writes the reports of a run that has `left` tests to go, and gives the exit code.
    fn conclude(&self, run: &Run, expected: &Expected, folder: &Path, left: usize) -> Result<u8> {
        write_file(&folder.join("results.json"), &serde_json::to_string_pretty(run)?)?;
        write_file(&folder.join("junit.xml"), &junit::render(run, expected)?)?;
        write_file(&folder.join("report.html"), &html::render(&[("", run)])?)?;
        let surprises = summary::print(run, expected);
        if self.out.is_none() && surprises + left == 0 {
            std::fs::remove_dir_all(folder)?;
        } else {
            println!("Results and logs are in {}", folder.display());
        }
        if left > 0 {
            println!("Stopped with {left} tests not run. To go on, add: --out {} --resume", folder.display());
        }
        Ok(match (surprises, left) {
            (0, 0) => 0,
            (0, _) => UNFINISHED,
            _ => 1,
        })
    }

    fn case_folder(&self) -> Option<&Path> {
        self.cases.as_ref()?.as_deref()
    }

    /// With no device, the tests can be named but not run.
    fn sources(&self, device: Option<&crate::client::Device>, scratch: &Path) -> Result<Vec<Source>> {
        let mut sources = Vec::new();
        let has_outside_suite = self.cts.is_some() || self.piglit.is_some();
        if self.cases.is_some() || !has_outside_suite {
            sources.push(own::source(self.case_folder(), &self.driver)?);
        }
        let behind_loader = device.is_some_and(|device| device.behind_loader);
        let env = match &self.driver.library {
            _ if !has_outside_suite || behind_loader => Vec::new(),
            Some(library) => launch::environment(library, scratch, false)?,
            None => launch::environment(&launch::library()?, scratch, false)?,
        };
        if let Some(folder) = &self.cts {
            let choice = match device {
                Some(_) => cts::choose(&self.driver.devices()?[..=self.driver.device])?,
                None => Vec::new(),
            };
            sources.push(cts::source(folder, self.set, &[env.clone(), choice].concat())?);
        }
        if let Some(folder) = &self.piglit {
            sources.push(piglit::source(
                folder.as_deref(),
                &env,
                device.map(Device::of).transpose()?.as_ref(),
            )?);
        }
        if let Some(timeout) = self.timeout {
            sources.iter_mut().flat_map(|source| &mut source.tests).for_each(|test| test.timeout = timeout);
        }
        Ok(sources)
    }

    fn select<'a>(&self, sources: &'a [Source]) -> Result<Vec<&'a Test>> {
        let all: Vec<&Test> = sources.iter().flat_map(|source| &source.tests).collect();
        let (included, excluded) = (matching(&self.filters, &all)?, matching(&self.exclude, &all)?);
        let wanted =
            (0..all.len()).filter(|&index| (self.filters.is_empty() || included[index]) && !excluded[index]);
        let chosen: Vec<&Test> =
            wanted.skip(self.shard.0 - 1).step_by(self.shard.1).map(|index| all[index]).collect();
        ensure!(!chosen.is_empty(), "the filters and the shard leave no test");
        Ok(chosen)
    }

    /// The shell command that runs one test as this run does.
    fn repeat(&self, sources: &[Source], test: &Test) -> String {
        let quote =
            |word: OsString| shlex::try_quote(&word.to_string_lossy()).unwrap_or_default().into_owned();
        let matters = |name: &str| ["VULCL_", "VK_", "OCL_ICD_"].iter().any(|start| name.starts_with(start));
        let settings = env::vars_os().filter(|(name, _)| matters(&name.to_string_lossy()));
        let mut words: Vec<String> =
            settings.map(|(name, value)| format!("{}={}", name.display(), quote(value))).collect();
        words.sort();
        let source = sources.iter().filter(|source| source.name == prefix(&test.name, 1));
        let timeout = self.timeout.map(|timeout| format!("--timeout={}", timeout.as_secs_f64()).into());
        let command = env::args_os().take(1).chain(["test".into()]).chain(self.driver.arguments());
        let command = command.chain(source.flat_map(|source| source.arguments.clone())).chain(timeout);
        words.extend(command.chain([test.name.clone().into()]).map(quote));
        words.join(" ")
    }
}
