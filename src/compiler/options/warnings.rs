//! The warnings, with the names by which Clang's `-W` options and `diagnostic` pragmas know them.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Warnings {
    #[default]
    Shown,
    Hidden,
    AsErrors,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Ignored,
    /// A warning, or an error under `-Werror`.
    Usual,
    /// A warning even under `-Werror`.
    Warning,
    Error,
}

macro_rules! warnings {
    ($($warning:ident: $severity:ident, $groups:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Warning { $($warning),* }

        /// Each warning's severity at the start; then its name, and those of the groups that it is in.
        const TABLE: &[(Severity, &str)] = &[$((Severity::$severity, $groups)),*];
    };
}

warnings! {
    IncompatiblePointers: Usual, "incompatible-pointer-types pointer-sign";
    DiscardedQualifiers: Usual, "incompatible-pointer-types-discards-qualifiers incompatible-pointer-types discarded-qualifiers";
    IntConversion: Usual, "int-conversion int-conversions conversion";
    DistinctPointers: Usual, "compare-distinct-pointer-types pointer-type-mismatch";
    PointerAndInteger: Usual, "pointer-integer-compare conditional-type-mismatch";
    ExcessInitializers: Usual, "excess-initializers";
    MissingSemicolon: Usual, "missing-member-semicolon";
    UnknownAttribute: Usual, "unknown-attributes attributes";
    MacroRedefined: Usual, "macro-redefined";
    Directive: Usual, "#warnings cpp";
    PragmaMessage: Warning, "#pragma-messages";
    IgnoredPragma: Usual, "ignored-pragmas pragmas";
    UnknownPragma: Ignored, "unknown-pragmas pragmas most all";
}

impl Warning {
    pub fn is_group(name: &str) -> bool {
        name == "everything" || TABLE.iter().any(|row| row.1.split(' ').any(|group| group == name))
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].1.split(' ').next().unwrap_or_default()
    }
}

/// What becomes of each warning.
#[derive(Clone, Copy, Debug)]
pub struct Severities([Severity; TABLE.len()]);

impl Default for Severities {
    fn default() -> Self {
        Self(std::array::from_fn(|index| TABLE[index].0))
    }
}

impl Severities {
    pub fn of(&self, warning: Warning) -> Severity {
        self.0[warning as usize]
    }

    /// Those of a group's warnings. A group that is not known has none.
    fn members(&mut self, group: &str) -> impl Iterator<Item = &mut Severity> {
        let is_member =
            move |groups: &str| group == "everything" || groups.split(' ').any(|name| name == group);
        self.0.iter_mut().zip(TABLE).filter(move |(_, row)| is_member(row.1)).map(|(severity, _)| severity)
    }

    pub fn set(&mut self, group: &str, severity: Severity) {
        self.members(group).for_each(|member| *member = severity);
    }

    /// What follows `-W`.
    pub(super) fn apply_option(&mut self, option: &str) {
        if let Some(group) = option.strip_prefix("error=") {
            self.set(group, Severity::Error);
        } else if let Some(group) = option.strip_prefix("no-error=") {
            let shown = self.members(group).filter(|member| **member != Severity::Ignored);
            shown.for_each(|member| *member = Severity::Warning);
        } else if let Some(group) = option.strip_prefix("no-") {
            self.set(group, Severity::Ignored);
        } else {
            let hidden = self.members(option).filter(|member| **member == Severity::Ignored);
            hidden.for_each(|member| *member = Severity::Usual);
        }
    }
}
