//! Statements. Blocks leave no trace in the tree, since names are resolved here.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::functions::{LabelName, NamedLabel};
use super::*;

/// A range with more values than this is tested as a whole, and not made into so many cases.
const MOST_CASES_OF_A_RANGE: i128 = 64;

/// The labels of the innermost `switch`.
pub struct Cases {
    ty: Scalar,
    cases: Vec<(u64, u32)>,
    wide_ranges: Vec<(u64, u64)>,
    /// The first and the last value of each label.
    seen: BTreeMap<i128, i128>,
    default: Option<u32>,
}

impl Cases {
    /// Gives false if another label has one of the values.
    fn add(&mut self, values: RangeInclusive<i128>, label: u32) -> bool {
        let bits = |value: i128| value as u64 & self.ty.ir().mask();
        let [first, last] = [values.start(), values.end()].map(|&value| self.ty.value(bits(value)));
        if first > last {
            return true;
        }
        if self.seen.range(..=last).next_back().is_some_and(|(_, &end)| end >= first) {
            return false;
        }
        self.seen.insert(first, last);
        if last - first < MOST_CASES_OF_A_RANGE {
            self.cases.extend((first..=last).map(|value| (bits(value), label)));
        } else {
            self.cases.push((bits(first), label));
            self.wide_ranges.push((bits(first), bits(last)));
        }
        true
    }
}

impl Parser<'_> {
    /// `"{" ( declaration | statement )* "}"`, in the scope that is open.
    pub(super) fn block_items(&mut self, out: &mut Vec<Stmt>) -> Result<()> {
        self.items_and_value(out).map(drop)
    }

    /// The same, saying whether the last item is an expression statement.
    fn items_and_value(&mut self, out: &mut Vec<Stmt>) -> Result<bool> {
        let opening = self.loc();
        self.expect(sym::LBRACE)?;
        let mut has_value = false;
        while !self.eat(sym::RBRACE) {
            if self.at_end() {
                self.missing(sym::RBRACE);
                self.diag.note(opening, "to match this '{'");
                return Err(self.diag.stop());
            }
            // As in Clang, empty statements at the end do not take the value away.
            if self.eat(sym::SEMI) {
                self.unroll = Unroll::Unspecified;
                continue;
            }
            let start = self.at;
            match self.item(out) {
                Ok(is_expression) => has_value = is_expression,
                Err(_) => self.recover(start),
            }
        }
        Ok(has_value)
    }

    fn starts_declaration(&self) -> bool {
        let (token, next) = (self.token(), self.ahead(1));
        // Two names in a row can only be an unknown type and its variable.
        let unknown =
            Self::is_identifier(token) && Self::is_identifier(next) && self.scopes.get(token.sym).is_none();
        self.starts_type(token) || self.at_attributes() || token.sym == sym::STATIC_ASSERT || unknown
    }

    /// A declaration or statement with its labels. Says whether it is an expression statement.
    fn item(&mut self, out: &mut Vec<Stmt>) -> Result<bool> {
        self.prefixes(out)?;
        if self.peek() == sym::RBRACE {
            return Ok(false);
        }
        if self.starts_declaration() {
            self.unroll = Unroll::Unspecified;
            self.nested(|this| this.declaration(out))?;
            return Ok(false);
        }
        let is_expression = !matches!(self.peek(), sym::LBRACE | sym::SEMI | sym::FOR);
        let before = out.len();
        self.statement(out)?;
        Ok(is_expression && matches!(out[before..], [Stmt::Expr(_)]))
    }

    /// Labels, pragmas, and attributes that belong to no declaration.
    fn prefixes(&mut self, out: &mut Vec<Stmt>) -> Result<()> {
        loop {
            match self.peek() {
                sym::PRAGMA_MARK => self.pragma()?,
                sym::EXTENSION => self.at += 1,
                sym::CASE | sym::DEFAULT => self.case_label(out)?,
                sym::LABEL => self.local_labels()?,
                _ if self.at_attributes() => {
                    let start = self.at;
                    self.skip_attributes()?;
                    let declares = self.starts_declaration();
                    self.at = start;
                    if declares {
                        return Ok(());
                    }
                    self.attributes(&mut Attributes::default())?;
                }
                _ if self.ahead(1).sym == sym::COLON && Self::is_identifier(self.token()) => {
                    let name = self.token();
                    self.at += 2;
                    let enclosure = self.open().enclosure;
                    let label = self.named_label(name.sym);
                    label.enclosure = enclosure;
                    out.push(Stmt::Label(label.number));
                    if std::mem::replace(&mut label.is_placed, true) {
                        self.error(name.loc, format_args!("redefinition of label '{}'", self.name(name.sym)));
                    }
                    self.open().placed += 1;
                }
                _ => return Ok(()),
            }
        }
    }

    /// `"__label__" name,+ ";"`
    fn local_labels(&mut self) -> Result<()> {
        self.bump();
        loop {
            let name = self.identifier()?;
            self.scopes.bind_label(name.sym, self.at as u32);
            if !self.eat(sym::COMMA) {
                return self.expect(sym::SEMI);
            }
        }
    }

    fn label_name(&self, name: Sym) -> LabelName {
        (name, self.scopes.label_scope(name))
    }

    fn named_label(&mut self, name: Sym) -> &mut NamedLabel {
        let name = self.label_name(name);
        let open = self.open();
        open.labels.entry(name).or_insert_with(|| {
            open.label_count += 1;
            NamedLabel { number: open.label_count - 1, is_placed: false, enclosure: None }
        })
    }

    /// `( "case" constant ( "..." constant )? | "default" ) ":"`
    fn case_label(&mut self, out: &mut Vec<Stmt>) -> Result<()> {
        let (keyword, loc) = (self.bump(), self.loc());
        let values = if keyword.sym == sym::CASE { Some(self.constant_range()?) } else { None };
        self.expect(sym::COLON)?;
        let open = self.open();
        let label = open.label_count;
        let Some(switch) = &mut open.switch else {
            return Err(self.error(keyword.loc, "this label is not inside a switch"));
        };
        let earlier = switch.cases.len();
        let repeated = match values {
            Some(values) => !switch.add(values, label),
            None => switch.default.replace(label).is_some(),
        };
        let added = (switch.cases.len() - earlier) as u64;
        open.label_count += 1;
        open.placed += 1;
        out.push(Stmt::Label(label));
        if repeated {
            self.error(loc, "duplicate case in this switch");
        }
        self.charge_range(added.saturating_sub(1), loc)
    }

    /// The statement that another one governs.
    fn substatement(&mut self) -> Result<Vec<Stmt>> {
        let mut out = Vec::new();
        self.prefixes(&mut out)?;
        self.statement(&mut out)?;
        Ok(out)
    }

    fn statement(&mut self, out: &mut Vec<Stmt>) -> Result<()> {
        let unroll = std::mem::take(&mut self.unroll);
        let keyword = self.token();
        let statement = match keyword.sym {
            sym::LBRACE => return self.nested(|this| this.scoped(|this| this.block_items(out))),
            sym::IF => self.nested(|this| this.scoped(Self::if_statement))?,
            sym::SWITCH => self.nested(|this| this.scoped(Self::switch_statement))?,
            sym::WHILE | sym::DO | sym::FOR => {
                self.nested(|this| this.scoped(|this| this.loop_statement(unroll, out)))?
            }
            sym::SEMI => return self.expect(sym::SEMI),
            _ => {
                let statement = self.simple_statement(keyword)?;
                // A `;` missing at the end of a line need not cost the next statement.
                if let Err(reported) = self.expect(sym::SEMI)
                    && self.token().kind != TokenKind::Word
                {
                    return Err(reported);
                }
                statement
            }
        };
        out.push(statement);
        Ok(())
    }

    /// `";"* "}" ")"`
    fn at_end_of_statement_expression(&self) -> bool {
        let semicolons = (0..).take_while(|&distance| self.ahead(distance).sym == sym::SEMI).count();
        self.ahead(semicolons).sym == sym::RBRACE && self.ahead(semicolons + 1).sym == sym::RPAREN
    }

    fn simple_statement(&mut self, first: Token) -> Result<Stmt> {
        if self.at_assembly() {
            return self.assembly().map(Stmt::Expr);
        }
        if !matches!(first.sym, sym::GOTO | sym::BREAK | sym::CONTINUE | sym::RETURN) {
            let expr = self.expression()?;
            let expr =
                if self.at_end_of_statement_expression() { self.rvalue(expr) } else { self.discarded(expr) };
            return expr.map(Stmt::Expr);
        }
        self.bump();
        match first.sym {
            sym::GOTO => {
                let (position, name) = (self.at, self.identifier()?);
                let label = self.label_name(name.sym);
                self.open().gotos.push((label, position));
                Ok(Stmt::Goto(self.named_label(name.sym).number))
            }
            sym::BREAK if self.open().can_break => Ok(Stmt::Break),
            sym::BREAK => Err(self.error(first.loc, "'break' is not inside a loop or switch")),
            sym::CONTINUE if self.open().in_loop => Ok(Stmt::Continue),
            sym::CONTINUE => Err(self.error(first.loc, "'continue' is not inside a loop")),
            _ => {
                let mut value = if self.peek() == sym::SEMI { None } else { Some(self.expression()?) };
                if std::mem::take(&mut self.open().infers_result) {
                    value = value.map(|value| self.rvalue(value)).transpose()?;
                    let inferred = value.map_or(Kind::Void, |value| self.kind(value));
                    self.check_result(inferred, first.loc)?;
                    self.open().result = inferred;
                }
                let result = self.open().result;
                match (value, value.is_some_and(|value| self.kind(value) != Kind::Void)) {
                    (_, true) if result == Kind::Void => {
                        Err(self.error(first.loc, "a void function cannot return a value"))
                    }
                    (Some(value), true) => Ok(Stmt::Return(Some(self.assigned(value, result)?))),
                    _ if result == Kind::Void => Ok(Stmt::Return(value)),
                    _ => Err(self
                        .error(first.loc, format_args!("this function must return {}", self.show(result)))),
                }
            }
        }
    }

    /// `"(" expression ")"`, as a `bool`. An error in it does not hide those in the statement after it.
    fn condition(&mut self) -> Result<ExprId> {
        let (start, loc) = (self.at, self.loc());
        self.expect(sym::LPAREN)?;
        let condition = self.expression().and_then(|expr| self.truth(expr));
        let Ok(condition) = condition else {
            self.at = start;
            self.skip_parentheses()?;
            return Ok(self.constant(Kind::BOOL, 0, loc));
        };
        self.expect(sym::RPAREN)?;
        Ok(condition)
    }

    /// `"if" condition statement ( "else" "if" condition statement )* ( "else" statement )?`
    fn if_statement(&mut self) -> Result<Stmt> {
        let placed = self.open().placed;
        let (mut arms, mut otherwise) = (Vec::new(), Vec::new());
        while self.eat(sym::IF) {
            arms.push((self.condition()?, self.substatement()?));
            if !self.eat(sym::ELSE) {
                break;
            }
            if self.peek() != sym::IF {
                otherwise = self.substatement()?;
                break;
            }
        }
        Ok(Stmt::If { arms, otherwise, has_labels: self.open().placed != placed })
    }

    /// `"switch" "(" expression ")" statement`
    fn switch_statement(&mut self) -> Result<Stmt> {
        let loc = self.bump().loc;
        self.expect(sym::LPAREN)?;
        let value = self.expression().and_then(|expr| self.rvalue(expr))?;
        self.expect(sym::RPAREN)?;
        let Some(ty) = self.kind(value).scalar().filter(|ty| !ty.is_float()).map(Scalar::promoted) else {
            return Err(self
                .error(loc, format_args!("a switch needs an integer, not {}", self.show(self.kind(value)))));
        };
        let value = self.convert(value, Kind::Num(ty, 1))?;
        let open = self.open();
        let cases =
            Cases { ty, cases: Vec::new(), wide_ranges: Vec::new(), seen: BTreeMap::new(), default: None };
        let outer = (open.switch.replace(cases), std::mem::replace(&mut open.can_break, true));
        let body = self.substatement();
        let open = self.open();
        let Cases { cases, wide_ranges, default, .. } = open.switch.take().expect("it was set above");
        (open.switch, open.can_break) = outer;
        Ok(Stmt::Switch(Box::new(Switch { value, cases, wide_ranges, default, body: body? })))
    }

    /// Reads a part of a loop. As in Clang, a `break` in its condition or its step belongs to it too.
    fn in_loop<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let open = self.open();
        let outer = (open.in_loop, open.can_break);
        (open.in_loop, open.can_break) = (true, true);
        let part = rule(self);
        let open = self.open();
        (open.in_loop, open.can_break) = outer;
        part
    }

    /// `while`, `do` or `for`. The first clause of a `for` goes to `out`.
    fn loop_statement(&mut self, unroll: Unroll, out: &mut Vec<Stmt>) -> Result<Stmt> {
        let keyword = self.bump().sym;
        let (mut condition, mut step) = (None, None);
        if keyword == sym::WHILE {
            condition = Some(self.in_loop(Self::condition)?);
        } else if keyword == sym::FOR {
            self.expect(sym::LPAREN)?;
            if self.starts_declaration() {
                self.declaration(out)?;
            } else {
                out.extend(self.clause(sym::SEMI, Self::discarded)?.map(Stmt::Expr));
            }
            condition = self.in_loop(|this| this.clause(sym::SEMI, Self::truth))?;
            step = self.in_loop(|this| this.clause(sym::RPAREN, Self::discarded))?;
        }
        let body = self.in_loop(Self::substatement)?;
        if keyword == sym::DO {
            self.expect(sym::WHILE)?;
            condition = Some(self.in_loop(Self::condition)?);
            self.expect(sym::SEMI)?;
        }
        Ok(Stmt::Loop(Box::new(Loop { condition, tests_first: keyword != sym::DO, step, body, unroll })))
    }

    /// `expression? end`
    fn clause(
        &mut self,
        end: Sym,
        finish: fn(&mut Self, ExprId) -> Result<ExprId>,
    ) -> Result<Option<ExprId>> {
        let expr = if self.peek() == end {
            None
        } else {
            Some(self.expression().and_then(|expr| finish(self, expr))?)
        };
        self.expect(end)?;
        Ok(expr)
    }

    /// `"{" item* "}"` inside parentheses, whose value is that of its last statement.
    pub(super) fn statement_expression(&mut self) -> Result<ExprId> {
        let (loc, start) = (self.loc(), self.at);
        let Some(open) = &mut self.function else {
            return Err(self.error(loc, "a statement expression must be inside a function"));
        };
        let index = open.enclosures.len();
        open.enclosures.push(start..start);
        let outer = (open.switch.take(), open.enclosure.replace(index));
        let deepest = std::mem::replace(&mut self.deepest, self.nesting);
        let mut statements = Vec::new();
        let has_value = self.scoped(|this| this.items_and_value(&mut statements));
        let (end, depth) = (self.at, self.deepest - self.nesting);
        self.deepest = self.deepest.max(deepest);
        let open = self.open();
        (open.switch, open.enclosure) = outer;
        open.enclosures[index].end = end;
        let value = match statements.pop_if(|_| matches!(has_value, Ok(true))) {
            Some(Stmt::Expr(value)) => self.rvalue(value)?,
            _ => has_value.map(|_| self.nothing(loc))?,
        };
        self.tree.blocks.push(statements);
        let node = Node::Statements(self.tree.blocks.len() as u32 - 1, value);
        self.add_with_depth(node, self.kind(value).into(), loc, depth)
    }
}
