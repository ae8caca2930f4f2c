//! The pragmas that reach the parser.

use super::super::literal::{self, Number};
use super::*;

/// What the pragmas so far have said.
pub struct Pragmas {
    /// It goes back to what it was at the end of a block.
    pub float: FloatControl,
    pushed_floats: Vec<FloatControl>,
    /// The cap on members' alignment.
    pub packing: Option<u32>,
    /// Each with its label, if it has one.
    pushed_packings: Vec<(Option<String>, Option<u32>)>,
    /// For each open `clang attribute push`, whether it makes functions overloadable.
    overloading: Vec<bool>,
    /// Those of Clang's extensions that are enabled.
    extensions: FxHashSet<String>,
}

#[derive(Clone, Copy)]
pub struct FloatControl {
    pub contracts: bool,
    /// The options for unsafe math do not apply.
    pub is_precise: bool,
}

impl Pragmas {
    pub fn new(dialect: &Dialect) -> Self {
        Self {
            float: FloatControl { contracts: contracts_by_default(dialect), is_precise: false },
            pushed_floats: Vec::new(),
            packing: dialect.options.packing,
            pushed_packings: Vec::new(),
            overloading: Vec::new(),
            extensions: FxHashSet::default(),
        }
    }

    pub fn makes_overloadable(&self) -> bool {
        self.overloading.last() == Some(&true)
    }

    pub fn enables(&self, extension: &str) -> bool {
        self.extensions.contains(extension)
    }

    /// Goes back to the last push, or to the last with a label. If there is none, nothing changes.
    fn pop_packing(&mut self, label: Option<&str>) {
        let is_wanted = |(own, _): &(Option<String>, _)| label.is_none() || own.as_deref() == label;
        if let Some(index) = self.pushed_packings.iter().rposition(is_wanted) {
            self.packing = self.pushed_packings[index].1;
            self.pushed_packings.truncate(index);
        }
    }

    /// The words after `clang fp`: `( name "(" value ")" )*`.
    fn set_floats(&mut self, words: &[&str]) {
        for setting in words.chunks(4) {
            match *setting {
                ["contract", _, value, _] => self.float.contracts = value != "off",
                ["reassociate" | "reciprocal", _, "off", _] => self.float.is_precise = true,
                _ => {}
            }
        }
    }

    /// The words after `float_control`.
    fn control_floats(&mut self, words: &[&str]) {
        if words.contains(&"push") {
            self.pushed_floats.push(self.float);
        }
        match *words {
            ["(", "pop", ..] => self.float = self.pushed_floats.pop().unwrap_or(self.float),
            ["(", "precise", ref rest @ ..] => self.float.is_precise = !rest.contains(&"off"),
            _ => {}
        }
    }
}

fn contracts_by_default(dialect: &Dialect) -> bool {
    !dialect.library && !dialect.options.no_contraction
}

impl Parser<'_> {
    /// `PRAGMA_MARK "(" word … ")"`
    pub(super) fn pragma(&mut self) -> Result<()> {
        let loc = self.bump().loc;
        let start = self.at;
        self.skip_parentheses()?;
        let end = std::mem::replace(&mut self.at, start + 2);
        let words: Vec<String> =
            self.tokens[start + 1..end - 1].iter().map(|token| self.name(token.sym)).collect();
        let result = self.act_on_pragma(&words.iter().map(String::as_str).collect::<Vec<_>>(), loc);
        self.at = end;
        result
    }

    /// The cursor is at the second word.
    fn act_on_pragma(&mut self, words: &[&str], loc: Loc) -> Result<()> {
        match *words {
            ["FP_CONTRACT", "DEFAULT"] => self.pragmas.float.contracts = contracts_by_default(self.dialect),
            ["FP_CONTRACT", state] => self.pragmas.float.contracts = state == "ON",
            ["fp", ref settings @ ..] => self.pragmas.set_floats(settings),
            ["float_control", ref rest @ ..] => self.pragmas.control_floats(rest),
            ["EXTENSION", name, _, "enable"] => _ = self.pragmas.extensions.insert(name.into()),
            ["EXTENSION", name, ..] => _ = self.pragmas.extensions.remove(name),
            ["pack", ref rest @ ..] => self.pack_pragma(rest, loc),
            ["attribute", ref rest @ ..] => self.attribute_pragma(rest, loc)?,
            ["nounroll", ..] | [_, _, "disable", ..] => self.unroll = Unroll::By(1),
            [] | [_] | [_, _, "full" | "enable", ..] => self.unroll = Unroll::Full,
            _ => self.unroll = Unroll::By(self.integer_constant()?.clamp(1, u32::MAX.into()) as u32),
        }
        Ok(())
    }

    /// `"(" ( number? | "show" | ( "push" | "pop" ) ( "," label )? ( "," number )? ) ")"`
    fn pack_pragma(&mut self, words: &[&str], loc: Loc) {
        let mut arguments: Vec<&str> =
            words.iter().copied().filter(|word| !matches!(*word, "(" | "," | ")")).collect();
        let number = arguments.iter().position(|word| word.starts_with(|c: char| c.is_ascii_digit()));
        let number = number.map(|index| arguments.remove(index));
        let cap = match number.map(literal::number) {
            None => None,
            Some(Ok(Number::Int { value: 0, .. })) => Some(self.dialect.options.packing),
            Some(Ok(Number::Int { value: value @ (1 | 2 | 4 | 8 | 16), .. })) => Some(Some(value as u32)),
            Some(_) => {
                self.warning(Warning::IgnoredPragma, loc, "expected 1, 2, 4, 8 or 16");
                return;
            }
        };
        match arguments[..] {
            [] => self.pragmas.packing = self.dialect.options.packing,
            ["show"] => {}
            ["push"] | ["push", _] => {
                let label = arguments.get(1).map(|&label| label.into());
                self.pragmas.pushed_packings.push((label, self.pragmas.packing));
            }
            ["pop"] | ["pop", _] => self.pragmas.pop_packing(arguments.get(1).copied()),
            _ => {
                self.warning(Warning::IgnoredPragma, loc, "expected a number, 'push' or 'pop'");
                return;
            }
        }
        self.pragmas.packing = cap.unwrap_or(self.pragmas.packing);
    }

    /// `( namespace "." )? ( "pop" | "push"? ( "(" attributes "," "apply_to" "=" subjects ")" )? )`
    fn attribute_pragma(&mut self, words: &[&str], loc: Loc) -> Result<()> {
        let opening = words.iter().position(|&word| word == "(");
        let inherited = self.pragmas.makes_overloadable();
        match words[..opening.unwrap_or(words.len())] {
            [.., "pop"] => _ = self.pragmas.overloading.pop(),
            [.., "push"] => self.pragmas.overloading.push(inherited),
            _ => {}
        }
        let Some(opening) = opening else { return Ok(()) };
        self.at += opening + 1;
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        if attributes.do_more_than_overload() {
            return Err(self.error(loc, "this pragma can apply only 'overloadable' and hints"));
        }
        if let Some(innermost) = self.pragmas.overloading.last_mut() {
            *innermost |= attributes.overloadable;
        }
        Ok(())
    }
}
