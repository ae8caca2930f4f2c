//! Runs side by side on one HTML page, which has no script.

use super::results::{Outcome, Run, Status, count};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><title>OpenCL test results</title>
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; font: 14px system-ui, sans-serif }
table { border-collapse: collapse; width: 100%; table-layout: fixed }
th, td { border-bottom: 1px solid #8884; padding: 3px 8px; text-align: left; vertical-align: top; overflow-wrap: anywhere }
th small { display: block; font-weight: normal }
pre { white-space: pre-wrap; max-height: 30em; overflow: auto }
summary { cursor: pointer } body > details { margin: .5em 0 }
.pass { background: #2a43 } .skip { background: #8883 } .flaky { background: #fb04 }
.fail, .crash, .timeout { background: #e334 }
span { padding: 0 4px; white-space: nowrap }
#only:checked ~ details .same { display: none }
</style>
<h1>OpenCL test results</h1>
"#;

/// Makes any text safe in HTML and XML, both as content and as an attribute's value.
pub fn escape(text: &str) -> String {
    let illegal =
        |c: char| (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}');
    html_escape::encode_quoted_attribute(&text.replace(illegal, "\u{fffd}")).into_owned()
}

/// A row of each run's totals over some tests.
fn totals(title: &str, names: &BTreeSet<&str>, runs: &[(&str, &Run)]) -> Result<String> {
    let mut row = format!("<tr><th>{}", escape(title));
    for (_, run) in runs {
        row += "<td>";
        let counts =
            count(names.iter().filter_map(|&name| run.tests.get(name)).map(|outcome| outcome.status));
        for (status, count) in Status::ALL.into_iter().zip(counts).filter(|entry| entry.1 > 0) {
            write!(row, "<span class={status}>{count} {status}</span> ")?;
        }
    }
    Ok(row + "\n")
}

fn cell(outcome: Option<&Outcome>) -> String {
    match outcome {
        None => "<td>not run".into(),
        Some(Outcome { status, log, .. }) if log.is_empty() => format!("<td class={status}>{status}"),
        Some(Outcome { status, log, repeat, .. }) => {
            let text = escape(format!("{log}\n{repeat}").trim());
            format!("<td class={status}><details><summary>{status}</summary><pre>{text}</pre></details>")
        }
    }
}

/// Each run comes with the title of its column.
pub fn render(runs: &[(&str, &Run)]) -> Result<String> {
    let names: BTreeSet<&str> =
        runs.iter().flat_map(|(_, run)| run.tests.keys()).map(String::as_str).collect();
    let mut suites = BTreeMap::<&str, BTreeSet<&str>>::new();
    for name in &names {
        suites.entry(super::prefix(name, 2)).or_default().insert(name);
    }
    let mut header = String::from("<tr><th>");
    for (title, run) in runs {
        write!(header, "<th>{}<small>{}</small>", escape(title), escape(&run.title()))?;
    }
    let mut page = format!("{HEAD}<table>{header}\n");
    for (suite, names) in &suites {
        page += &totals(suite, names, runs)?;
    }
    page += &totals("total", &names, runs)?;
    page += "</table>\n<h2>Tests</h2>\n";
    page += "<input type=checkbox id=only> <label for=only>Only failures and differences</label>\n";
    for (suite, names) in &suites {
        let (mut rows, mut open) = (String::new(), "");
        for &name in names {
            let outcomes: Vec<_> = runs.iter().map(|(_, run)| run.tests.get(name)).collect();
            let all = |status| {
                outcomes.iter().all(|outcome| outcome.is_some_and(|outcome| outcome.status == status))
            };
            let same = all(Status::Pass) || all(Status::Skip);
            open = if same { open } else { " open" };
            let cells: String = outcomes.into_iter().map(cell).collect();
            writeln!(rows, "<tr{}><td>{}{cells}", if same { " class=same" } else { "" }, escape(name))?;
        }
        writeln!(
            page,
            "<details{open}><summary>{}</summary><table>{header}\n{rows}</table></details>",
            escape(suite)
        )?;
    }
    Ok(page + "</html>\n")
}
