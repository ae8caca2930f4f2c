//! `_Generic`, and those of Clang's `__builtin_*` that are not ordinary functions.

use super::super::literal::{self, Number};
use super::*;

/// Their operands are not all expressions.
const WITH_TYPES: &str = "astype bit_cast convertvector offsetof types_compatible_p vectorelements";

const WITH_EXPRESSIONS: &str = "FUNCTION addressof annotation assume assume_aligned \
    assume_dereferenceable assume_separate_storage choose_expr classify_type constant_p dynamic_object_size expect \
    expect_with_probability flt_rounds huge_val huge_valf huge_valf16 huge_vall inf inff inff16 infl launder load_half load_halff nan \
    nanf nanf16 nanl nans nansf nansf16 nansl nondeterministic_value nontemporal_load nontemporal_store object_size prefetch \
    printf readcyclecounter shufflevector store_half store_halff unpredictable unreachable";

pub fn is_special_form(name: &str) -> bool {
    match name.strip_prefix("__builtin_") {
        Some(name) => {
            is_among(WITH_TYPES, name) || is_among(WITH_EXPRESSIONS, name) || generic_builtins::exists(name)
        }
        None => name == "__arithmetic_fence" || atomics::exists(name),
    }
}

impl Parser<'_> {
    /// `"_Generic" "(" ( assignment | type-name ) ( "," ( type-name | "default" ) ":" assignment )+ ")"`
    pub(super) fn generic_selection(&mut self) -> Result<ExprId> {
        let loc = self.bump().loc;
        self.expect(sym::LPAREN)?;
        let control = if self.starts_type(self.token()) {
            self.type_name()?
        } else {
            self.assignment().and_then(|expr| self.rvalue(expr)).map(|value| self.kind(value).into())?
        };
        let (mut matches, mut fallback) = (Vec::new(), None);
        while self.eat(sym::COMMA) {
            let start = self.at;
            let ty = if self.eat(sym::DEFAULT) { None } else { Some(self.type_name()?) };
            let words = self.at - start;
            self.expect(sym::COLON)?;
            let value = self.assignment()?;
            match ty {
                None => fallback = Some(value),
                Some(ty) if self.compatible(ty.kind, control.kind) && ty.qualifiers == control.qualifiers => {
                    matches.push((words, value))
                }
                Some(_) => {}
            }
        }
        self.expect(sym::RPAREN)?;
        // Types that Clang tells apart can be one here. The plainer is the likelier: `char`, and not `signed char`.
        let chosen = matches.iter().min_by_key(|(words, _)| words).map(|&(_, value)| value);
        let ty = self.show(control);
        chosen.or(fallback).ok_or_else(|| self.error(loc, format_args!("no association matches {ty}")))
    }

    /// What follows a name for which [`is_special_form`] holds.
    pub(super) fn special_form(&mut self, full_name: &str, loc: Loc) -> Result<ExprId> {
        let name = full_name.strip_prefix("__builtin_").unwrap_or(full_name);
        if is_among(WITH_TYPES, name) {
            self.expect(sym::LPAREN)?;
            let result = self.form_with_type(name, loc)?;
            self.expect(sym::RPAREN)?;
            return Ok(result);
        }
        let args = self.arguments()?;
        let result = if atomics::exists(name) {
            self.clang_atomic(name, &args, loc)?
        } else if generic_builtins::exists(name) {
            self.generic_builtin(name, &args, loc)?
        } else {
            self.form_with_expressions(name, &args, loc).transpose()?
        };
        result.ok_or_else(|| self.error(loc, format_args!("wrong number of arguments for '{full_name}'")))
    }

    /// `None` for a wrong number of arguments.
    fn form_with_expressions(&mut self, name: &str, args: &[ExprId], loc: Loc) -> Option<Result<ExprId>> {
        Some(match (name, args) {
            ("choose_expr", &[condition, a, b]) => {
                self.required_integer(condition).map(|value| if value != 0 { a } else { b })
            }
            ("constant_p", &[operand]) => self
                .rvalue(operand)
                .map(|value| self.constant(Kind::INT, self.tree.constant(value).is_some().into(), loc)),
            ("classify_type", &[operand]) => self.rvalue(operand).map(|value| self.type_class(value, loc)),
            ("expect", &[value, _])
            | ("expect_with_probability", &[value, _, _])
            | ("unpredictable", &[value]) => {
                self.assigned(value, Kind::LONG).and_then(|value| self.after_effects(&args[1..], value))
            }
            ("assume_aligned", &[value, _, ..]) => self.after_effects(&args[1..], value),
            ("annotation", &[value, _]) | ("launder" | "nondeterministic_value", &[value]) => {
                self.rvalue(value)
            }
            ("__arithmetic_fence", &[value]) => {
                self.keep_precise();
                self.rvalue(value)
            }
            ("assume", [_]) | ("unreachable", []) => Ok(self.nothing(loc)),
            ("assume_dereferenceable" | "assume_separate_storage", [_, _]) => {
                let nothing = self.nothing(loc);
                self.after_effects(args, nothing)
            }
            // The answer for an object of unknown size.
            ("object_size" | "dynamic_object_size", &[_, kind]) => self
                .required_integer(kind)
                .map(|kind| self.constant(Kind::SIZE, if kind < 2 { u64::MAX } else { 0 }, loc)),
            ("flt_rounds", []) => Ok(self.constant(Kind::INT, 1, loc)),
            ("readcyclecounter", []) if self.dialect.has("cl_khr_kernel_clock") => {
                self.call_builtin("clock_read_sub_group", &[], loc)
            }
            ("readcyclecounter", []) => Ok(self.constant(Kind::SIZE, 0, loc)),
            ("prefetch", &[pointer, ..]) => self.cast(pointer, Kind::Void, loc),
            ("addressof", &[object]) => self.address_of(object, loc),
            ("nontemporal_load", &[pointer]) => {
                self.dereference(pointer, loc).and_then(|object| self.rvalue(object))
            }
            ("nontemporal_store", &[value, pointer]) => {
                self.dereference(pointer, loc).and_then(|object| self.assign(object, value, loc))
            }
            ("load_half" | "load_halff", &[pointer]) => {
                let (zero, ty) = (self.constant(Kind::SIZE, 0, loc), self.precision(name == "load_halff"));
                self.call_builtin("vload_half", &[zero, pointer], loc)
                    .and_then(|value| self.convert(value, ty))
            }
            ("store_half" | "store_halff", &[value, pointer]) => {
                let (zero, ty) = (self.constant(Kind::SIZE, 0, loc), self.precision(name == "store_halff"));
                self.assigned(value, ty)
                    .and_then(|value| self.call_builtin("vstore_half", &[value, zero, pointer], loc))
            }
            ("printf", _) => self.call_builtin("printf", args, loc),
            ("shufflevector", &[vector, mask]) => {
                let Kind::Num(element, lanes) = self.kind(mask) else { return None };
                let mask = self.reinterpret(mask, Kind::Num(element.with_sign(false), lanes), loc);
                mask.and_then(|mask| self.call_builtin("shuffle", &[vector, mask], loc))
            }
            ("shufflevector", &[a, b, ref picks @ ..]) => self.shuffle_vector(a, b, picks, loc),
            ("FUNCTION", []) => self.function_name(loc),
            (
                "inf" | "inff" | "inff16" | "infl" | "huge_vall" | "huge_val" | "huge_valf" | "huge_valf16",
                [],
            ) => self
                .type_by_suffix(name, loc)
                .map(|kind| self.constant(kind, kind.lane_scalar().ir().infinity(), loc)),
            ("nan" | "nanf" | "nanf16" | "nanl" | "nansl" | "nans" | "nansf" | "nansf16", &[payload]) => {
                self.nan(name, payload, loc)
            }
            _ => return None,
        })
    }

    /// `float`, or else `double` if the device has it.
    pub(super) fn precision(&self, is_single: bool) -> Kind {
        Kind::Num(if is_single || !self.dialect.double { Scalar::Float } else { Scalar::Double }, 1)
    }

    /// The float type that the end of a name such as `nanf` asks for.
    fn type_by_suffix(&mut self, name: &str, loc: Loc) -> Result<Kind> {
        if name.ends_with("f16") {
            self.check_half(loc)?;
            return Ok(Kind::Num(Scalar::Half, 1));
        }
        Ok(self.precision(name.ends_with('f') && name != "inf"))
    }

    /// A quiet NaN, or for `nans` a signalling one. `payload` is a string: the rest of its fraction, if it is an integer.
    fn nan(&mut self, name: &str, payload: ExprId, loc: Loc) -> Result<ExprId> {
        let (kind, text) = (self.type_by_suffix(name, loc)?, self.constant_string(payload)?);
        let payload = match literal::number(&String::from_utf8_lossy(&text)) {
            Ok(Number::Int { value, .. }) => value,
            _ => 0,
        };
        let infinity = kind.lane_scalar().ir().infinity();
        let quiet_bit = 1 << (infinity.trailing_zeros() - 1);
        let fraction = match payload % quiet_bit {
            payload if !name.starts_with("nans") => quiet_bit | payload,
            0 => quiet_bit >> 1,
            payload => payload,
        };
        Ok(self.constant(kind, infinity | fraction, loc))
    }

    /// GCC's number for the kind of a value's type.
    fn type_class(&mut self, value: ExprId, loc: Loc) -> ExprId {
        let class: i32 = match self.kind(value) {
            Kind::Void => 0,
            Kind::BOOL => 4,
            Kind::Num(scalar, 1) if scalar.is_float() => 8,
            Kind::Num(_, 1) => 1,
            Kind::Num(..) => 19,
            Kind::Pointer(_) => 5,
            Kind::Record(id) => 12 + i32::from(self.tree.types.record(id).is_union),
            _ => -1,
        };
        self.constant(Kind::INT, class.cast_unsigned().into(), loc)
    }

    /// The name of the function that is being read, as a pointer.
    fn function_name(&mut self, loc: Loc) -> Result<ExprId> {
        let name =
            self.function.as_ref().map(|open| self.name(self.tree.functions[open.index as usize].name));
        let array = self.string(name.unwrap_or_default().into_bytes(), loc)?;
        self.rvalue(array)
    }

    /// The bytes of a value as another type of its size, where either may be a struct or an array.
    fn bit_cast(&mut self, value: ExprId, to: Type, loc: Loc) -> Result<ExprId> {
        let from = self.kind(value);
        if !from.is_aggregate() && !to.kind.is_aggregate() {
            return self.reinterpret(value, to.kind, loc);
        }
        let size = self.check_complete(to, loc)?;
        if self.function.is_none() || matches!(to.kind, Kind::Array(_)) || self.tree.types.size(from) != size
        {
            return Err(
                self.error(loc, format_args!("cannot reinterpret {} as {}", self.show(from), self.show(to)))
            );
        }
        let (evaluation, source) = match from {
            Kind::Array(_) => (self.nothing(loc), value),
            _ => self.stored_in_temporary(value)?,
        };
        let result = self.temporary(to.kind, loc);
        let args = [
            self.address_of(result, loc)?,
            self.address_of(source, loc)?,
            self.constant(Kind::SIZE, size, loc),
        ];
        let copy = self.call_builtin("__builtin_memcpy", &args, loc)?;
        self.sequence(&[evaluation, copy], result)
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
        if name == "vectorelements" {
            let ty = if self.starts_type(self.token()) {
                self.type_name()?
            } else {
                self.assignment().map(|value| self.ty(value))?
            };
            return Ok(self.constant(Kind::SIZE, ty.kind.lanes().into(), loc));
        }
        let ty = self.type_name()?;
        self.expect(sym::COMMA)?;
        if name == "bit_cast" {
            return self.assignment().and_then(|value| self.bit_cast(value, ty, loc));
        }
        if name == "types_compatible_p" {
            let other = self.type_name()?;
            return Ok(self.constant(Kind::INT, self.compatible(ty.kind, other.kind).into(), loc));
        }
        self.offset_of(ty, loc)
    }

    /// `name ( "." name | "[" expression "]" )*`
    fn offset_of(&mut self, mut ty: Type, loc: Loc) -> Result<ExprId> {
        let [add, multiply] = [BinaryOp::Add, BinaryOp::Mul].map(Operator::Arithmetic);
        let mut offset = self.constant(Kind::SIZE, 0, loc);
        loop {
            let member = self.identifier()?;
            for (_, field) in self.member_path(ty.kind, member)? {
                if field.bits.is_some() {
                    return Err(self.error(member.loc, "a bit-field has no offset"));
                }
                let bytes = self.constant(Kind::SIZE, field.offset, loc);
                (ty, offset) = (field.ty, self.infix(add, offset, bytes, loc)?);
            }
            while self.peek() == sym::LBRACKET
                && let Some((element, _)) = self.tree.types.elements(ty)
            {
                self.bump();
                let index =
                    self.nested(Self::expression).and_then(|index| self.assigned(index, Kind::SIZE))?;
                self.expect(sym::RBRACKET)?;
                let stride = self.constant(Kind::SIZE, self.tree.types.size(element), loc);
                let bytes = self.infix(multiply, index, stride, loc)?;
                (ty, offset) = (element, self.infix(add, offset, bytes, loc)?);
            }
            if !self.eat(sym::DOT) {
                return Ok(offset);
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
