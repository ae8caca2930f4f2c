//! The text that ends a run.

use super::builds::MIXED;
use super::expected::Expected;
use super::results::{Counts, Run, Status, count};

/// How many lines of an unexpected failure's log are shown.
const LOG_LINES: usize = 15;

/// Prints what was not expected, and the totals. Gives the number of surprises.
pub fn print(run: &Run, expected: &Expected) -> usize {
    let mut surprises = 0;
    for (name, outcome) in &run.tests {
        let surprise = expected.surprise(name, outcome.status);
        surprises += usize::from(surprise.is_some());
        let Some(label) = surprise.or((outcome.status == Status::Flaky).then_some("passed on a retry"))
        else {
            continue;
        };
        println!("\n{}: {name} ({label})", outcome.status);
        let lines: Vec<&str> = outcome.log.lines().filter(|line| !line.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(LOG_LINES)..].iter().for_each(|line| println!("    {line}"));
        if !outcome.repeat.is_empty() {
            println!("  repeat: {}", outcome.repeat);
        }
    }
    let suites = run.suites();
    let width = suites.keys().map(|suite| suite.len()).max().unwrap_or(0).max("total".len());
    let row = |name: &str, counts: Counts| {
        println!("{name:<width$}{}", counts.map(|count| format!("{count:>8}")).concat())
    };
    println!("\n{:<width$}{}", "suite", Status::ALL.map(|status| format!("{status:>8}")).concat());
    for (suite, tests) in &suites {
        row(suite, count(tests.iter().map(|test| test.1.status)));
    }
    row("total", count(run.tests.values().map(|outcome| outcome.status)));
    if run.builds.is_mixed() {
        println!("\nThese results are of {MIXED}");
    }
    println!("\n{surprises} unexpected");
    surprises
}
