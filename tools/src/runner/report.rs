//! `vulcl report`: compares, merges and records finished runs.

use super::expected::{Expected, Labels};
use super::results::{Run, write_file};
use super::{builds::Mixing, html, summary, totals};
use anyhow::{Result, ensure};
use std::path::PathBuf;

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
    /// The commit that the driver was built from, for the expected results
    #[arg(long, value_name = "HASH", requires = "record", value_parser = commit)]
    commit: Option<String>,
    #[command(flatten)]
    mixing: Mixing,
    /// Print Markdown tables of the expected results in DIR/SUITE/DEVICE.txt
    #[arg(long, value_name = "DIR", exclusive = true)]
    totals: Option<PathBuf>,
}

fn commit(text: &str) -> Result<String> {
    let is_hash = (7..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_hexdigit());
    ensure!(is_hash, "expected 7 to 64 hexadecimal digits, as from `git rev-parse HEAD`");
    Ok(text.to_ascii_lowercase())
}

impl Report {
    pub fn run(&self) -> Result<u8> {
        if let Some(folder) = &self.totals {
            print!("{}", totals::render(folder)?);
            return Ok(0);
        }
        let runs = self.runs.iter().map(|path| Run::read(path)).collect::<Result<Vec<_>>>()?;
        if self.merge.is_some() || self.record.is_some() {
            let mut merged = runs[0].clone();
            for run in &runs[1..] {
                merged.merge(run.clone(), self.mixing)?;
            }
            if let Some(path) = &self.merge {
                write_file(path, &serde_json::to_string_pretty(&merged)?)?;
            }
            if let Some(path) = &self.record {
                let labels =
                    Labels { version: self.suite_version.as_deref(), commit: self.commit.as_deref() };
                Expected::record(path, &merged, labels, self.mixing)?;
            }
        } else if self.html.is_none() {
            for run in &runs {
                println!("{}", run.title());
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
