//! The expressions of `#if` and `#elif`.

use super::super::ast::{BinaryOp, Operator};
use super::super::fold;
use super::super::literal::Number;
use super::super::types::Scalar;
use super::*;

/// Bits, and whether they are a `long` or a `ulong`.
type Value = (u64, Scalar);

fn truth(holds: bool) -> Value {
    (holds.into(), Scalar::Long)
}

struct Evaluator<'a> {
    diag: &'a mut Diagnostics,
    tokens: &'a [Token],
    end: Loc,
    depth: u32,
}

impl Preprocessor<'_> {
    pub(super) fn condition(&mut self, line: &[Token], end: Loc) -> Result<bool> {
        self.in_condition = true;
        let tokens = self.expand_all(line, end);
        self.in_condition = false;
        Ok(self.evaluate(&tokens?, end)? != 0)
    }

    /// The bits of an expression in which no macro is left.
    pub(super) fn evaluate(&mut self, tokens: &[Token], end: Loc) -> Result<u64> {
        let mut evaluator = Evaluator { diag: self.diag, tokens, end, depth: 0 };
        let (value, _) = evaluator.conditional(true)?;
        if !evaluator.tokens.is_empty() {
            return Err(evaluator.expected("an operator"));
        }
        Ok(value)
    }

    /// Replaces `defined NAME` or `defined(NAME)`.
    pub(super) fn defined(&mut self, operator: Token) -> Result<Token> {
        let mut name = self.unexpanded()?;
        let parenthesized = name.sym == sym::LPAREN;
        if parenthesized {
            name = self.unexpanded()?;
        }
        if name.kind != TokenKind::Word || (parenthesized && self.unexpanded()?.sym != sym::RPAREN) {
            return Err(self.diag.error(operator.loc, "expected 'defined NAME' or 'defined(NAME)'"));
        }
        let digit = if self.is_defined(name.sym) { sym::ONE } else { sym::ZERO };
        Ok(Token::new(TokenKind::Number, digit, operator.loc))
    }
}

impl Evaluator<'_> {
    fn expected(&mut self, what: &str) -> super::super::diagnostics::Reported {
        let loc = self.tokens.first().map_or(self.end, |token| token.loc);
        self.diag.error(loc, format_args!("expected {what} in a preprocessor expression"))
    }

    fn eat(&mut self, sym: Sym) -> bool {
        match self.tokens {
            [token, rest @ ..] if token.sym == sym => {
                self.tokens = rest;
                true
            }
            _ => false,
        }
    }

    fn nested(&mut self, rule: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        if self.depth == limits::NESTING {
            let limit = limits::NESTING;
            return Err(self
                .diag
                .fatal(self.end, format_args!("expression is nested past the limit of {limit}")));
        }
        self.depth += 1;
        let value = rule(self);
        self.depth -= 1;
        value
    }

    /// `live` is false inside an operand whose value is not needed, where division by zero is no error.
    fn conditional(&mut self, live: bool) -> Result<Value> {
        let condition = self.binary(1, live)?;
        if !self.eat(sym::QUESTION) {
            return Ok(condition);
        }
        let holds = condition.0 != 0;
        let then = self.nested(|this| this.conditional(live && holds))?;
        if !self.eat(sym::COLON) {
            return Err(self.expected("':'"));
        }
        let otherwise = self.nested(|this| this.conditional(live && !holds))?;
        Ok((if holds { then.0 } else { otherwise.0 }, then.1.common(otherwise.1)))
    }

    fn binary(&mut self, lowest: u8, live: bool) -> Result<Value> {
        let mut left = self.unary(live)?;
        while let [token, rest @ ..] = self.tokens
            && let Some((operator, precedence)) = Operator::of(token.sym).filter(|found| found.1 >= lowest)
        {
            self.tokens = rest;
            let decided = matches!(operator, Operator::Logical { and } if and == (left.0 == 0));
            let right = self.binary(precedence + 1, live && !decided)?;
            let common = left.1.common(right.1);
            left = match operator {
                Operator::Logical { .. } => truth(if decided { left.0 != 0 } else { right.0 != 0 }),
                Operator::Compare(op) => truth(fold::compare(op, common, left.0, right.0)),
                Operator::Arithmetic(op) => {
                    let ty = if matches!(op, BinaryOp::Shl | BinaryOp::Shr) { left.1 } else { common };
                    match fold::binary(op, ty, left.0, right.0) {
                        None if live => return Err(self.diag.error(token.loc, "division by zero")),
                        value => (value.unwrap_or(0), ty),
                    }
                }
            };
        }
        Ok(left)
    }

    fn unary(&mut self, live: bool) -> Result<Value> {
        let Some((&token, rest)) = self.tokens.split_first() else { return Err(self.expected("a value")) };
        let symbols = &self.diag.source_map.symbols;
        let value = match token.kind {
            TokenKind::Word => Ok(truth(symbols.bytes(token.sym) == b"true")),
            TokenKind::Char => literal::character(symbols.bytes(token.sym)).map(|c| (c as u64, Scalar::Long)),
            TokenKind::Number => {
                let text = symbols.text(token.sym);
                literal::number(&text).and_then(|number| match number {
                    Number::Int { value, .. } if text.contains(['u', 'U']) || value >> 63 != 0 => {
                        Ok((value, Scalar::ULong))
                    }
                    Number::Int { value, .. } => Ok((value, Scalar::Long)),
                    Number::Float { .. } => Err("a preprocessor expression cannot hold a float".into()),
                })
            }
            _ if self.eat(sym::LPAREN) => {
                let mut value = self.nested(|this| this.conditional(live))?;
                while self.eat(sym::COMMA) {
                    value = self.nested(|this| this.conditional(live))?;
                }
                return if self.eat(sym::RPAREN) { Ok(value) } else { Err(self.expected("')'")) };
            }
            _ if matches!(token.sym, sym::PLUS | sym::MINUS | sym::TILDE | sym::NOT) => {
                self.tokens = rest;
                let (bits, ty) = self.nested(|this| this.unary(live))?;
                return Ok(match token.sym {
                    sym::PLUS => (bits, ty),
                    sym::MINUS => (bits.wrapping_neg(), ty),
                    sym::TILDE => (!bits, ty),
                    _ => truth(bits == 0),
                });
            }
            _ => return Err(self.expected("a value")),
        };
        self.tokens = rest;
        value.map_err(|message| self.diag.error(token.loc, message))
    }
}
