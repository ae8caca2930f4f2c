//! `_Generic`, and those of Clang's `__builtin_*` that are not ordinary functions.

use super::*;

const FORMS: &str = "offsetof types_compatible_p choose_expr constant_p astype convertvector shufflevector \
    expect assume_aligned assume unreachable prefetch inf inff huge_val huge_valf nan nanf";

pub fn is_special_form(name: &str) -> bool {
    name.strip_prefix("__builtin_").is_some_and(|name| FORMS.split(' ').any(|form| form == name))
}

impl Parser<'_> {
    /// `"_Generic" "(" assignment ( "," ( type-name | "default" ) ":" assignment )+ ")"`
    pub(super) fn generic_selection(&mut self) -> Result<ExprId> {
        let loc = self.bump().loc;
        self.expect(sym::LPAREN)?;
        let control = self.assignment().and_then(|expr| self.rvalue(expr))?;
        let (mut chosen, mut fallback) = (None, None);
        while self.eat(sym::COMMA) {
            let ty = if self.eat(sym::DEFAULT) { None } else { Some(self.type_name()?) };
            self.expect(sym::COLON)?;
            let value = Some(self.assignment()?);
            match ty {
                None => fallback = value,
                Some(ty) if ty.kind == self.kind(control) && ty.qualifiers.is_empty() => chosen = value,
                Some(_) => {}
            }
        }
        self.expect(sym::RPAREN)?;
        let ty = self.show(self.kind(control));
        chosen.or(fallback).ok_or_else(|| self.error(loc, format_args!("no association matches {ty}")))
    }

    /// What follows `__builtin_NAME`.
    pub(super) fn special_form(&mut self, name: &str, loc: Loc) -> Result<ExprId> {
        if matches!(name, "offsetof" | "types_compatible_p" | "astype" | "convertvector") {
            self.expect(sym::LPAREN)?;
            let result = self.form_with_type(name, loc)?;
            self.expect(sym::RPAREN)?;
            return Ok(result);
        }
        let args = self.arguments()?;
        match (name, &args[..]) {
            ("choose_expr", &[condition, a, b]) => {
                Ok(if self.required_integer(condition)? != 0 { a } else { b })
            }
            ("constant_p", &[operand]) => {
                let operand = self.rvalue(operand)?;
                Ok(self.constant(Kind::INT, self.tree.constant(operand).is_some().into(), loc))
            }
            ("expect", &[value, _]) => self.assigned(value, Kind::LONG),
            ("assume_aligned", &[pointer, _, ..]) => self.rvalue(pointer),
            ("assume", [_]) | ("unreachable", []) => Ok(self.nothing(loc)),
            ("prefetch", &[pointer, ..]) => self.cast(pointer, Kind::Void, loc),
            ("shufflevector", &[a, b, ref picks @ ..]) => self.shuffle_vector(a, b, picks, loc),
            ("inf" | "inff" | "huge_val" | "huge_valf", []) | ("nan" | "nanf", [_]) => {
                let single = matches!(name, "inff" | "huge_valf" | "nanf") || !self.dialect.double;
                let ty = if single { Scalar::Float } else { Scalar::Double };
                let value = if args.is_empty() { f64::INFINITY } else { f64::NAN };
                Ok(self.constant(Kind::Num(ty, 1), fold::convert(Scalar::Double, ty, value.to_bits()), loc))
            }
            _ => Err(self.error(loc, format_args!("wrong number of arguments for '__builtin_{name}'"))),
        }
    }

    fn form_with_type(&mut self, name: &str, loc: Loc) -> Result<ExprId> {
        if name == "astype" || name == "convertvector" {
            let value = self.assignment().and_then(|value| self.rvalue(value))?;
            self.expect(sym::COMMA)?;
            return match (self.kind(value), self.type_name()?.kind) {
                (_, to) if name == "astype" => self.reinterpret(value, to, loc),
                (Kind::Num(_, m), to @ Kind::Num(_, n)) if m == n => self.convert(value, to),
                _ => Err(self.error(loc, "__builtin_convertvector needs two vectors of one length")),
            };
        }
        let mut ty = self.type_name()?;
        self.expect(sym::COMMA)?;
        if name == "types_compatible_p" {
            let other = self.type_name()?;
            return Ok(self.constant(Kind::INT, self.compatible(ty.kind, other.kind).into(), loc));
        }
        let mut offset = 0u64;
        loop {
            let member = self.identifier()?;
            for (_, field) in self.member_path(ty.kind, member)? {
                (ty, offset) = (field.ty, offset.wrapping_add(field.offset));
            }
            while self.peek() == sym::LBRACKET
                && let Some((element, _)) = self.tree.types.elements(ty)
            {
                self.bump();
                let index = self.integer_constant()? as u64;
                self.expect(sym::RBRACKET)?;
                (ty, offset) =
                    (element, offset.wrapping_add(index.wrapping_mul(self.tree.types.size(element))));
            }
            if !self.eat(sym::DOT) {
                return Ok(self.constant(Kind::SIZE, offset, loc));
            }
        }
    }

    /// Becomes a call of `shuffle2` with a constant mask.
    fn shuffle_vector(&mut self, a: ExprId, b: ExprId, picks: &[ExprId], loc: Loc) -> Result<ExprId> {
        let (a, b) = (self.rvalue(a)?, self.rvalue(b)?);
        let (Kind::Num(element, lanes @ 2..), true, 1..=16) =
            (self.kind(a), self.kind(a) == self.kind(b), picks.len())
        else {
            return Err(
                self.error(loc, "__builtin_shufflevector needs two vectors of one type, and 1 to 16 indices")
            );
        };
        let mut mask = Exprs::new();
        for &pick in picks {
            let lane = self.required_integer(pick)?.max(0);
            if lane >= 2 * i128::from(lanes) {
                return Err(self.error(self.loc_of(pick), "this index is past both vectors"));
            }
            mask.push(self.constant(Kind::INT, lane as u64, loc));
        }
        let mask = self.vector(Kind::Num(Scalar::Int, picks.len() as u8), &mask, false, loc)?;
        let builtin =
            builtins::Builtin { name: "shuffle2", strategy: builtins::Strategy::Shuffle, element, lanes };
        self.builtin_node(builtin, &[a, b, mask], Kind::Num(element, picks.len() as u8), loc)
    }
}
