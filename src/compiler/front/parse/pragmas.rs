//! The pragmas that reach the parser.

use super::*;

/// What the pragmas so far have said.
pub struct Pragmas {
    /// It goes back to what it was at the end of a block.
    pub float: FloatControl,
    pushed_floats: Vec<FloatControl>,
    /// The cap on members' alignment, after those that were pushed.
    packing: Vec<Option<u32>>,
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
            packing: vec![dialect.options.packing],
            overloading: Vec::new(),
            extensions: FxHashSet::default(),
        }
    }

    pub fn alignment_cap(&self) -> Option<u32> {
        self.packing.last().copied().flatten()
    }

    pub fn makes_overloadable(&self) -> bool {
        self.overloading.last() == Some(&true)
    }

    pub fn enables(&self, extension: &str) -> bool {
        self.extensions.contains(extension)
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
            ["pack", ref rest @ ..] => self.pack_pragma(rest, loc)?,
            ["attribute", ref rest @ ..] => self.attribute_pragma(rest, loc)?,
            ["nounroll", ..] | [_, _, "disable", ..] => self.unroll = Unroll::By(1),
            [] | [_] | [_, _, "full" | "enable", ..] => self.unroll = Unroll::Full,
            _ => self.unroll = Unroll::By(self.integer_constant()?.clamp(1, u32::MAX.into()) as u32),
        }
        Ok(())
    }

    /// `pack(N)`, `pack()`, `pack(push [, N])` or `pack(pop [, N])`.
    fn pack_pragma(&mut self, words: &[&str], loc: Loc) -> Result<()> {
        let cap = words.iter().find_map(|word| word.parse().ok()).filter(|&cap| cap != 0);
        let cap = cap.map(|cap| self.alignment(cap, loc)).transpose()?;
        let packing = &mut self.pragmas.packing;
        let current = packing.pop().flatten();
        let new = match words.get(1).copied() {
            Some("push") => {
                packing.push(current);
                cap.or(current)
            }
            Some("pop") => cap.or(packing.pop().flatten()),
            Some("show") => current,
            _ => cap.or(self.dialect.options.packing),
        };
        packing.push(new);
        Ok(())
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
