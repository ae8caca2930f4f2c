//! Markdown tables of the recorded results.

use super::expected::Expected;
use super::results::{Status, count};
use super::{builds::MIXED, prefix};
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fmt::Write, fs};

/// One device's results, under the name of their file.
struct Column {
    device: String,
    record: Expected,
}

/// A section for each folder of expected results, with a column for each device.
pub fn render(root: &Path) -> Result<String> {
    let mut text = String::new();
    for folder in sorted_entries(root)?.iter().filter(|path| path.is_dir()) {
        let columns = read_columns(folder)?;
        let Some(first) = columns.first() else { continue };
        writeln!(text, "### {}\n", stem(folder))?;
        writeln!(text, "{}. Each cell is pass / fail / skip.\n", first.record.version)?;
        write_results(&mut text, &columns)?;
        write_empty_passes(&mut text, &columns)?;
    }
    ensure!(!text.is_empty(), "{} holds no expected results", root.display());
    Ok(text)
}

fn sorted_entries(folder: &Path) -> Result<BTreeSet<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
    entries.map(|entry| Ok(entry?.path())).collect()
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn read_columns(folder: &Path) -> Result<Vec<Column>> {
    let is_record = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "txt");
    let records = sorted_entries(folder)?.into_iter().filter(is_record);
    records.map(|path| Ok(Column { device: stem(&path), record: Expected::read(&path)? })).collect()
}

/// A suite's name without its source's.
fn short_name(suite: &str) -> &str {
    suite.rsplit('/').next().unwrap_or(suite)
}

fn write_row(
    text: &mut String,
    title: &str,
    columns: &[Column],
    cell: impl Fn(&Column) -> String,
) -> Result<()> {
    let cells: String = columns.iter().map(|column| format!(" {} |", cell(column))).collect();
    Ok(writeln!(text, "| {title} |{cells}")?)
}

fn write_results(text: &mut String, columns: &[Column]) -> Result<()> {
    write_row(text, "Suite", columns, |column| column.device.clone())?;
    writeln!(text, "|---|{}", "---|".repeat(columns.len()))?;
    let tests = columns.iter().flat_map(|column| column.record.tests.keys());
    let suites: BTreeSet<&str> = tests.map(|test| prefix(test, 2)).collect();
    for suite in suites {
        write_row(text, short_name(suite), columns, |column| {
            counts(&column.record, |test| prefix(test, 2) == suite)
        })?;
    }
    write_row(text, "**Total**", columns, |column| counts(&column.record, |_| true))?;
    if columns.iter().any(|column| column.record.empty_passes().next().is_some()) {
        let cell = |column: &Column| column.record.empty_passes().count().to_string();
        write_row(text, "Passes that run nothing", columns, cell)?;
    }
    write_row(text, "Commit", columns, |column| commits(&column.record))?;
    Ok(writeln!(text)?)
}

fn counts(record: &Expected, is_counted: impl Fn(&str) -> bool) -> String {
    let tests = record.tests.iter().filter(|(test, _)| is_counted(test));
    let counts = count(tests.map(|(_, entry)| entry.status));
    let (pass, skip) = (counts[Status::Pass as usize], counts[Status::Skip as usize]);
    match counts.iter().sum::<usize>() {
        0 => "not run".into(),
        all => format!("{pass} / {} / {skip}", all - pass - skip),
    }
}

fn commits(record: &Expected) -> String {
    let commits: Vec<String> = record.commits.iter().map(|commit| format!("`{commit:.7}`")).collect();
    match (record.builds.is_mixed(), commits.is_empty()) {
        (false, true) => "not named".into(),
        (false, false) => commits.join(", "),
        (true, true) => MIXED.into(),
        (true, false) => format!("{MIXED}, among them {}", commits.join(", ")),
    }
}

/// Lists the passes that run nothing, with a row for each suite, reason and set of devices.
fn write_empty_passes(text: &mut String, columns: &[Column]) -> Result<()> {
    let mut devices_of = BTreeMap::<_, Vec<&str>>::new();
    for column in columns {
        for test_and_reason in column.record.empty_passes() {
            devices_of.entry(test_and_reason).or_default().push(&column.device);
        }
    }
    if devices_of.is_empty() {
        return Ok(());
    }
    let mut rows = BTreeMap::<_, Vec<String>>::new();
    for ((test, reason), devices) in devices_of {
        let suite = prefix(test, 2);
        let name = test[suite.len()..].trim_start_matches('/');
        rows.entry((suite, reason, devices)).or_default().push(format!("`{name}`"));
    }
    writeln!(text, "| Suite | Passes that run nothing | Reason |\n|---|---|---|")?;
    for ((suite, reason, devices), names) in rows {
        write!(text, "| {} | {} | {}", short_name(suite), names.join(", "), reason.replace('|', "\\|"))?;
        if devices.len() < columns.len() {
            write!(text, " (only on {})", devices.join(", "))?;
        }
        writeln!(text, " |")?;
    }
    Ok(writeln!(text)?)
}
