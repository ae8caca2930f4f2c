//! `vulcl report`: compares, merges and records finished runs.

use super::results::{Run, Status, count, write_file};
use super::{expected::Expected, html, prefix, summary};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fmt::Write, fs};

/// Compare, merge or record the results of `vulcl test`
#[derive(clap::Args)]
pub struct Report {
    /// Result folders, or their JSON files
    #[arg(value_name = "RUN", required_unless_present = "totals")]
    runs: Vec<PathBuf>,
    /// Write a page that sets the runs side by side
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write the runs, which are shards on one device, as one JSON file
    #[arg(long, value_name = "FILE")]
    merge: Option<PathBuf>,
    /// Write or update a file of expected results
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// The suite's version, for the expected results
    #[arg(long, value_name = "TEXT", requires = "record")]
    suite_version: Option<String>,
    /// Print Markdown tables of the expected results in DIR/SUITE/DEVICE.txt
    #[arg(long, value_name = "DIR", exclusive = true)]
    totals: Option<PathBuf>,
}

impl Report {
    pub fn run(&self) -> Result<u8> {
        if let Some(folder) = &self.totals {
            print!("{}", totals(folder)?);
            return Ok(0);
        }
        let runs = self.runs.iter().map(|path| Run::read(path)).collect::<Result<Vec<_>>>()?;
        if self.merge.is_some() || self.record.is_some() {
            let mut merged = runs[0].clone();
            runs[1..].iter().try_for_each(|run| merged.merge(run.clone()))?;
            if let Some(path) = &self.merge {
                write_file(path, &serde_json::to_string_pretty(&merged)?)?;
            }
            if let Some(path) = &self.record {
                Expected::record(path, &merged, self.suite_version.as_deref())?;
            }
        } else if self.html.is_none() {
            for run in &runs {
                println!("{}", run.device);
                summary::print(run, &Expected::default());
            }
        }
        if let Some(path) = &self.html {
            let titles: Vec<_> = self.runs.iter().map(|path| path.to_string_lossy()).collect();
            write_file(
                path,
                &html::render(&titles.iter().map(|title| &**title).zip(&runs).collect::<Vec<_>>())?,
            )?;
        }
        Ok(0)
    }
}

fn sorted_entries(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    entries.map(|entry| Ok(entry?.path())).collect()
}

/// One table for each folder of expected results, with a column for each device.
fn totals(root: &Path) -> Result<String> {
    let mut text = String::new();
    for folder in sorted_entries(root)?.iter().filter(|path| path.is_dir()) {
        let files = sorted_entries(folder)?
            .into_iter()
            .filter(|path| path.extension().is_some_and(|end| end == "txt"));
        let files = files.map(|path| Ok((Expected::read(&path)?, path))).collect::<Result<Vec<_>>>()?;
        let Some((first, _)) = files.first() else { continue };
        let name = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        writeln!(text, "### {}\n\n{}. Each cell is pass / fail / skip.\n", name(folder), first.version)?;
        let devices: String = files.iter().map(|(_, path)| format!(" {} |", name(path))).collect();
        writeln!(text, "| Suite |{devices}\n|---|{}", "---|".repeat(files.len()))?;
        let suites: BTreeSet<&str> =
            files.iter().flat_map(|(file, _)| file.tests.keys()).map(|test| prefix(test, 2)).collect();
        for suite in suites.into_iter().map(Some).chain([None]) {
            write!(
                text,
                "| {} |",
                suite.map_or("**Total**", |suite| suite.rsplit('/').next().unwrap_or(suite))
            )?;
            for (file, _) in &files {
                let tests =
                    file.tests.iter().filter(|(test, _)| suite.is_none_or(|suite| prefix(test, 2) == suite));
                let counts = count(tests.map(|(_, entry)| entry.0));
                let (pass, skip) = (counts[Status::Pass as usize], counts[Status::Skip as usize]);
                match counts.iter().sum::<usize>() {
                    0 => text += " not run |",
                    all => write!(text, " {pass} / {} / {skip} |", all - pass - skip)?,
                }
            }
            text.push('\n');
        }
        text.push('\n');
    }
    ensure!(!text.is_empty(), "{} holds no expected results", root.display());
    Ok(text)
}
