//! The build log, in the `file:line:column: error: text` form that editors and applications parse.

use std::fmt::{Display, Write};

use super::limits;
use super::source::{Loc, Sources};
use super::symbol::Symbols;
use crate::compiler::options::{Options, Severities, Severity, Warning, Warnings};

/// Proof that an error is in the log.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

pub type Result<T> = std::result::Result<T, Reported>;

/// What it takes to show a [`Loc`].
#[derive(Default)]
pub struct SourceMap {
    pub symbols: Symbols,
    pub sources: Sources,
}

/// Macro notes and `#include` lines shown for one message.
const TRAIL: usize = 6;
/// Bytes of a source line shown on each side of the caret.
const EXCERPT: usize = 100;

/// The log reaches applications as a C string, which a NUL would cut short, and then goes to terminals.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\t' | '\n'), " ")
}

impl SourceMap {
    /// Appends one message, with its source line and the macros that it came through.
    pub fn render(&self, log: &mut String, severity: &str, loc: Loc, message: &dyn Display) {
        let root = self.sources.root(loc);
        if severity != "note" {
            self.includers(log, root);
        }
        self.excerpt(log, severity, root.offset, message);
        let mut spelled = loc;
        let mut trail = Vec::new();
        for expansion in self.sources.expansions(loc) {
            trail.push((spelled.offset, expansion.name));
            spelled = expansion.call;
        }
        if trail.len() > TRAIL {
            trail.drain(TRAIL / 2..trail.len() - TRAIL / 2);
        }
        for &(offset, name) in trail.iter().rev() {
            let name = self.symbols.text(name);
            self.excerpt(log, "note", offset, &format_args!("expanded from macro '{name}'"));
        }
    }

    /// The `#include` lines that led to `loc`, outermost first.
    fn includers(&self, log: &mut String, loc: Loc) {
        let includer = |loc: &Loc| self.sources.position(loc.offset).included_at;
        let includers: Vec<Loc> = std::iter::successors(includer(&loc), includer).take(TRAIL).collect();
        for loc in includers.iter().rev() {
            let at = self.sources.position(loc.offset);
            _ = writeln!(log, "In file included from {}:{}:", at.file, at.line);
        }
    }

    fn excerpt(&self, log: &mut String, severity: &str, offset: u32, message: &dyn Display) {
        let at = self.sources.position(offset);
        let mut message = printable(&message.to_string());
        if let Some((end, _)) = message.char_indices().nth(1000) {
            message.replace_range(end.., "...");
        }
        _ = writeln!(log, "{}:{}:{}: {severity}: {message}", at.file, at.line, at.before.len() + 1);
        let show = |bytes| printable(&String::from_utf8_lossy(bytes));
        let before = show(&at.before[at.before.len().saturating_sub(EXCERPT)..]);
        let after = show(&at.after[..at.after.len().min(EXCERPT)]);
        let indent: String = before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        _ = writeln!(log, "{before}{}\n{indent}^", after.trim_end());
    }
}

/// The messages of one unit.
pub struct Diagnostics {
    pub source_map: SourceMap,
    pub log: String,
    policy: Warnings,
    /// What becomes of each warning, from the token with this index on. Pragmas add to it.
    severities: Vec<(usize, Severities)>,
    errors: u32,
    warnings: u32,
    /// Whether the last message was shown, and so whether its notes are.
    shown: bool,
    stopped: bool,
}

impl Diagnostics {
    pub fn new(options: &Options) -> Self {
        Self {
            source_map: SourceMap::default(),
            log: options.notes(),
            policy: options.warnings,
            severities: vec![(0, options.severities)],
            errors: 0,
            warnings: 0,
            shown: false,
            stopped: false,
        }
    }

    /// Those in force at the token with this index.
    pub fn severities(&self, token: usize) -> Severities {
        self.severities[self.severities.partition_point(|change| change.0 <= token) - 1].1
    }

    /// `token` is past that of every earlier change.
    pub fn change_severities(&mut self, token: usize, severities: Severities) {
        self.severities.push((token, severities));
    }

    pub fn failed(&self) -> bool {
        self.errors > 0
    }

    /// Whether there is no point in reading on.
    pub fn stopped(&self) -> bool {
        self.stopped
    }

    #[cold]
    pub fn error(&mut self, loc: Loc, message: impl Display) -> Reported {
        self.shown = !self.stopped;
        if self.shown {
            self.source_map.render(&mut self.log, "error", loc, &message);
            self.errors += 1;
            if self.errors == limits::ERRORS {
                self.log.push_str("error: too many errors; stopping here\n");
                self.stopped = true;
            }
        }
        Reported
    }

    /// An error after which nothing more is read.
    #[cold]
    pub fn fatal(&mut self, loc: Loc, message: impl Display) -> Reported {
        self.error(loc, message);
        self.stop()
    }

    /// Ends the reading, after an error.
    pub fn stop(&mut self) -> Reported {
        self.stopped = true;
        Reported
    }

    /// A warning that arises at the token with this index.
    #[cold]
    pub fn warning(&mut self, warning: Warning, token: usize, loc: Loc, message: impl Display) {
        let (severity, name) = (self.severities(token).of(warning), warning.name());
        match (self.policy, severity) {
            (Warnings::Hidden, _) | (_, Severity::Ignored) => self.shown = false,
            (Warnings::AsErrors, Severity::Usual) | (_, Severity::Error) => {
                self.error(loc, format_args!("{message} [-Werror,-W{name}]"));
            }
            _ => {
                self.shown = self.warnings < limits::WARNINGS && !self.stopped;
                if self.shown {
                    self.warnings += 1;
                    self.source_map.render(
                        &mut self.log,
                        "warning",
                        loc,
                        &format_args!("{message} [-W{name}]"),
                    );
                }
            }
        }
    }

    /// Adds to the last message.
    #[cold]
    pub fn note(&mut self, loc: Loc, message: impl Display) {
        if self.shown {
            self.source_map.render(&mut self.log, "note", loc, &message);
        }
    }
}

/// "; did you mean 'x'?" for the candidate nearest to `name`, if any is near.
pub fn suggestion<S: AsRef<str>>(name: &str, candidates: impl Iterator<Item = S>) -> String {
    let length = name.chars().count();
    let reach = if length > 64 { 0 } else { length.div_ceil(3).min(length.saturating_sub(1)) };
    candidates
        .filter(|candidate| reach > 0 && candidate.as_ref().chars().count().abs_diff(length) <= reach)
        .map(|candidate| (strsim::osa_distance(name, candidate.as_ref()), candidate))
        .filter(|(distance, _)| (1..=reach).contains(distance))
        .min_by_key(|(distance, _)| *distance)
        .map_or_else(String::new, |(_, best)| format!("; did you mean '{}'?", best.as_ref()))
}
