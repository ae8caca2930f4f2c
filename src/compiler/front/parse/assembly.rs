//! GNU inline assembly. An empty statement is honoured, and any other is an error only where a kernel can reach it.

use super::*;

/// `( "[" name "]" )? constraint "(" expression ")"`
struct Operand {
    name: Option<Sym>,
    constraint: String,
    value: ExprId,
}

/// Whether a template has only white space and comments.
fn is_empty(template: &[u8]) -> bool {
    let is_blank = |line: &str| {
        let line = line.trim_start_matches(|c: char| c.is_whitespace() || c == ';');
        let is_block_comment = line.starts_with("/*") && line.find("*/") == Some(line.trim_end().len() - 2);
        line.is_empty() || line.starts_with('#') || line.starts_with("//") || is_block_comment
    };
    String::from_utf8_lossy(template).lines().all(is_blank)
}

impl Parser<'_> {
    pub(super) fn at_assembly(&self) -> bool {
        let opens = matches!(self.ahead(1).sym, sym::LPAREN | sym::VOLATILE | sym::INLINE | sym::GOTO);
        let undeclared = self.scopes.get(self.peek()).is_none();
        self.peek() == sym::ASM
            || (opens && undeclared && self.diag.source_map.symbols.bytes(self.peek()) == b"asm")
    }

    /// `"asm" "(" string ")" ";"`
    pub(super) fn assembly_outside_functions(&mut self) -> Result<()> {
        let loc = self.bump().loc;
        let template = self.quoted_name()?;
        if !is_empty(self.diag.source_map.symbols.bytes(template)) {
            return Err(self.error(loc, "inline assembly is not supported"));
        }
        self.expect(sym::SEMI)
    }

    /// `"asm" "(" string ")" attributes`, after a declarator: the name by which the linker knows it.
    pub(super) fn assembly_name(&mut self, declared: Token, attributes: &mut Attributes) -> Result<()> {
        self.bump();
        let name = self.quoted_name()?;
        if name != declared.sym {
            attributes.alias_of = Some(name);
        }
        self.attributes(attributes)
    }

    /// `"asm" qualifier* "(" string ( ":" operand,* ( ":" operand,* ( ":" string,* ( ":" name,* )? )? )? )? ")"`
    pub(super) fn assembly(&mut self) -> Result<ExprId> {
        let loc = self.bump().loc;
        while self.eat(sym::VOLATILE) || self.eat(sym::INLINE) || self.eat(sym::GOTO) {}
        self.expect(sym::LPAREN)?;
        let template = self.string_bytes()?;
        let (outputs, inputs) = (self.section(Self::operand)?, self.section(Self::operand)?);
        let clobbers = self.section(Self::string_bytes)?;
        self.section(Self::identifier)?;
        self.expect(sym::RPAREN)?;
        if !is_empty(&template) {
            return self.add(Node::Assembly, Kind::Void, loc);
        }
        let mut effects = self.operand_effects(&outputs, &inputs, loc)?;
        if clobbers.iter().any(|clobber| clobber == b"memory") {
            effects.push(self.fence(None, None, loc)?);
        }
        let nothing = self.nothing(loc);
        self.sequence(&effects, nothing)
    }

    /// `( ":" item,* )?`
    fn section<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        if self.eat(sym::COLON) && !matches!(self.peek(), sym::COLON | sym::RPAREN) {
            items.push(item(self)?);
            while self.eat(sym::COMMA) {
                items.push(item(self)?);
            }
        }
        Ok(items)
    }

    fn operand(&mut self) -> Result<Operand> {
        let mut name = None;
        if self.eat(sym::LBRACKET) {
            name = Some(self.identifier()?.sym);
            self.expect(sym::RBRACKET)?;
        }
        let constraint = String::from_utf8_lossy(&self.string_bytes()?).into_owned();
        self.expect(sym::LPAREN)?;
        let value = self.nested(Self::expression)?;
        self.expect(sym::RPAREN)?;
        Ok(Operand { name, constraint, value })
    }

    /// Every operand is evaluated, and an output gets the value of the input that shares its register.
    fn operand_effects(&mut self, outputs: &[Operand], inputs: &[Operand], loc: Loc) -> Result<Exprs> {
        let (mut effects, mut shared) = (Exprs::new(), vec![None; outputs.len()]);
        let name = |operand: &Operand| Some(format!("[{}]", self.name(operand.name?)));
        let by_name: FxHashMap<String, usize> =
            outputs.iter().zip(0..).filter_map(|(output, index)| Some((name(output)?, index))).collect();
        for input in inputs {
            let tied = input.constraint.parse().ok().or(by_name.get(&input.constraint).copied());
            match tied.and_then(|index| shared.get_mut(index)) {
                Some(slot) => {
                    let (evaluation, value) = self.used_twice(input.value)?;
                    effects.push(evaluation);
                    *slot = Some(value);
                }
                None => effects.push(input.value),
            }
        }
        for (output, value) in outputs.iter().zip(shared) {
            // Programs hide a float in this way so that the arithmetic around it is not rearranged.
            if self.kind(output.value).element().is_some_and(Scalar::is_float) {
                self.keep_precise();
            }
            effects.push(match value {
                Some(value) => {
                    let value = self.register_as(value, self.kind(output.value), loc)?;
                    self.assign(output.value, value, loc)?
                }
                None => output.value,
            });
        }
        Ok(effects)
    }

    /// A register's content, read as another type.
    fn register_as(&mut self, value: ExprId, to: Kind, loc: Loc) -> Result<ExprId> {
        let is_word = |kind: Kind| kind.is_integer() || kind.is_pointer();
        if self.kind(value) == to || (is_word(self.kind(value)) && is_word(to)) {
            self.cast(value, to, loc)
        } else {
            self.reinterpret(value, to, loc)
        }
    }
}
