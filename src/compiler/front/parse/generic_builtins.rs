//! Those of Clang's `__builtin_*` functions that no signature describes. Each is rewritten into operators and
//! ordinary built-ins.

use super::*;

const NAMES: &str = "align_down align_up bcmp bcopy bzero fpclassify is_aligned memcmp memcpy memcpy_inline memmove \
    mempcpy memset memset_inline sincos sincosf strcmp strlen";
const COMPARISONS: &str = "isgreater isgreaterequal isless islessequal islessgreater isunordered";
const REDUCTIONS: &str = "add and assoc_fadd in_order_fadd max maximum min minimum mul or xor";

/// For a name such as `uaddl_overflow`: the operation, and the type that the name fixes, if it does.
fn checked_operation(name: &str) -> Option<(&str, Option<Scalar>)> {
    let name = name.strip_suffix("_overflow")?;
    if is_among("add sub mul", name) {
        return Some((name, None));
    }
    let (sign, rest) = name.split_at_checked(1)?;
    let (operation, length) = rest.split_at_checked(3)?;
    let is_valid =
        is_among("s u", sign) && is_among("add sub mul", operation) && matches!(length, "" | "l" | "ll");
    is_valid.then(|| (operation, Some(Scalar::integer(if length.is_empty() { 4 } else { 8 }, sign == "s"))))
}

/// `name` is what follows `__builtin_`.
pub fn exists(name: &str) -> bool {
    is_among(NAMES, name)
        || is_among(COMPARISONS, name)
        || checked_operation(name).is_some()
        || name.strip_prefix("reduce_").is_some_and(|operation| is_among(REDUCTIONS, operation))
}

impl Parser<'_> {
    /// `None` for a wrong number of arguments.
    pub(super) fn generic_builtin(
        &mut self,
        name: &str,
        args: &[ExprId],
        loc: Loc,
    ) -> Result<Option<ExprId>> {
        let result = match (name, args) {
            ("memcpy" | "memcpy_inline" | "memmove" | "memset" | "memset_inline", &[to, from, count]) => {
                let (evaluation, to) = self.used_twice(to)?;
                let work = format!("__builtin_{}", name.trim_end_matches("_inline"));
                let work = self.call_builtin(&work, &[to, from, count], loc)?;
                let start = self.void_pointer(to, loc)?;
                self.sequence(&[evaluation, work], start)?
            }
            ("mempcpy", &[to, from, count]) => {
                let (evaluation, count) = self.used_twice(count)?;
                let start = self.generic_builtin("memcpy", &[to, from, count], loc)?.expect("it takes three");
                let end = self.infix(Operator::Arithmetic(BinaryOp::Add), start, count, loc)?;
                self.sequence(&[evaluation], end)?
            }
            ("bcopy", &[from, to, count]) => {
                self.call_builtin("__builtin_memmove", &[to, from, count], loc)?
            }
            ("bzero", &[to, count]) => {
                let zero = self.constant(Kind::INT, 0, loc);
                self.call_builtin("__builtin_memset", &[to, zero, count], loc)?
            }
            ("memcmp" | "bcmp", [_, _, _]) => self.call_builtin("__builtin_memcmp", args, loc)?,
            ("strlen", &[text]) => {
                let length = self.constant_string(text)?.len();
                self.constant(Kind::SIZE, length as u64, loc)
            }
            ("strcmp", &[a, b]) => {
                let order = self.constant_string(a)?.cmp(&self.constant_string(b)?) as i32;
                self.constant(Kind::INT, order.cast_unsigned().into(), loc)
            }
            ("sincos" | "sincosf", &[angle, sine, cosine]) => {
                let angle = self.assigned(angle, self.precision(name == "sincosf"))?;
                let value = self.call_builtin("sincos", &[angle, cosine], loc)?;
                let sine = self.dereference(sine, loc)?;
                self.assign(sine, value, loc)?
            }
            ("fpclassify", &[nan, infinite, normal, subnormal, zero, value]) => {
                let classes = self.vector(
                    Kind::Num(Scalar::Int, 8),
                    &[nan, infinite, normal, subnormal, zero],
                    true,
                    loc,
                )?;
                let class = self.call_builtin("__float_class", &[value], loc)?;
                self.subscript(classes, class, loc)?
            }
            ("align_down" | "align_up" | "is_aligned", &[value, align]) => {
                self.alignment_builtin(name, value, align, loc)?
            }
            (_, &[a, b]) if is_among(COMPARISONS, name) => {
                let (a, b) = (self.rvalue(a)?, self.rvalue(b)?);
                let (a, b) = self.balance(a, b, loc)?;
                self.call_builtin(name, &[a, b], loc)?
            }
            ("reduce_assoc_fadd" | "reduce_in_order_fadd", &[vector, start]) => {
                self.reduction("add", vector, Some(start), loc)?
            }
            _ => match (checked_operation(name), name.strip_prefix("reduce_"), args) {
                (Some((operation, ty)), _, &[a, b, result]) => {
                    self.checked_arithmetic(operation, ty, [a, b], result, loc)?
                }
                (_, Some(operation), &[vector]) => self.reduction(operation, vector, None, loc)?,
                _ => return Ok(None),
            },
        };
        Ok(Some(result))
    }

    fn void_pointer(&mut self, pointer: ExprId, loc: Loc) -> Result<ExprId> {
        let object = self.dereference(pointer, loc)?;
        let void = self.pointer_to(Type { space: self.ty(object).space, ..Kind::Void.into() }, loc)?;
        self.cast(pointer, void, loc)
    }

    /// The bytes of a string literal or a constant array, up to the first NUL.
    pub(super) fn constant_string(&mut self, text: ExprId) -> Result<Vec<u8>> {
        let loc = self.loc_of(text);
        let first = self.dereference(text, loc)?;
        let Some((data, offset)) = self.constant_object(first) else {
            return Err(self.error(loc, "this string must be a constant"));
        };
        let text: Vec<u8> =
            data.bytes.iter().skip(offset as usize).copied().take_while(|&byte| byte != 0).collect();
        self.charge_data(text.len() as u64, loc)?;
        Ok(text)
    }

    fn alignment_builtin(&mut self, name: &str, value: ExprId, align: ExprId, loc: Loc) -> Result<ExprId> {
        let (evaluation, value) = self.used_twice(value)?;
        let (kind, one) = (self.kind(value), self.constant(Kind::SIZE, 1, loc));
        let arithmetic = |this: &mut Self, op, a, b| this.infix(Operator::Arithmetic(op), a, b, loc);
        let mask = arithmetic(self, BinaryOp::Sub, align, one)?;
        let mut bits = self.cast(value, Kind::SIZE, loc)?;
        if name == "align_up" {
            bits = self.unary_node(UnaryOp::Negate, bits, loc)?;
        }
        let distance = arithmetic(self, BinaryOp::And, bits, mask)?;
        let result = if name == "is_aligned" {
            let is_aligned = self.infix(Operator::Compare(CompareOp::Lt), distance, one, loc)?;
            self.convert(is_aligned, Kind::BOOL)?
        } else {
            // A pointer is moved and not made anew, so that it is still known to point into its object.
            let start = if kind.is_pointer() { self.void_pointer(value, loc)? } else { value };
            let moved = arithmetic(
                self,
                if name == "align_up" { BinaryOp::Add } else { BinaryOp::Sub },
                start,
                distance,
            )?;
            self.cast(moved, kind, loc)?
        };
        self.sequence(&[evaluation], result)
    }

    /// Stores the exact result, wrapped, and says whether it did not fit.
    fn checked_arithmetic(
        &mut self,
        operation: &str,
        fixed: Option<Scalar>,
        operands: [ExprId; 2],
        result: ExprId,
        loc: Loc,
    ) -> Result<ExprId> {
        let object = self.dereference(result, loc)?;
        let (mut values, ty) = (Exprs::new(), self.kind(object));
        for operand in operands {
            values.push(match fixed {
                Some(fixed) => self.assigned(operand, Kind::Num(fixed, 1))?,
                None => self.rvalue(operand)?,
            });
        }
        let is_of_its_type = fixed.is_none_or(|fixed| ty == Kind::Num(fixed, 1));
        if !ty.is_integer() || !is_of_its_type || !values.iter().all(|&value| self.kind(value).is_integer()) {
            return Err(self.error(loc, "expected two integers, and a pointer to the result's type"));
        }
        let range = ty.lane_scalar().range();
        let fits = |&value: &ExprId| {
            let own = self.kind(value).lane_scalar();
            let ends = self
                .tree
                .constant(value)
                .map_or(own.range().into_inner(), |bits| (own.value(bits), own.value(bits)));
            range.contains(&ends.0) && range.contains(&ends.1)
        };
        if values.iter().all(fits) {
            let args = [self.convert(values[0], ty)?, self.convert(values[1], ty)?, result];
            return self.call_builtin(&format!("__{operation}_overflow"), &args, loc);
        }
        let mut args = Exprs::new();
        for value in values {
            let is_signed = self.kind(value).lane_scalar().is_signed();
            args.extend([self.convert(value, Kind::SIZE)?, self.constant(Kind::INT, is_signed.into(), loc)]);
        }
        args.push(result);
        self.call_builtin(&format!("__mixed_{operation}_overflow"), &args, loc)
    }

    /// The operation that a word in the name of a reduction or of an atomic built-in stands for.
    pub(super) fn named_operation(&mut self, word: &str, a: ExprId, b: ExprId, loc: Loc) -> Result<ExprId> {
        let op = match word {
            "add" => BinaryOp::Add,
            "sub" => BinaryOp::Sub,
            "mul" => BinaryOp::Mul,
            "and" => BinaryOp::And,
            "or" => BinaryOp::Or,
            "xor" => BinaryOp::Xor,
            "nand" => {
                let both = self.named_operation("and", a, b, loc)?;
                return self.unary_node(UnaryOp::Complement, both, loc);
            }
            _ => return self.call_builtin(&format!("__builtin_elementwise_{word}"), &[a, b], loc),
        };
        self.infix(Operator::Arithmetic(op), a, b, loc)
    }

    fn reduction(
        &mut self,
        operation: &str,
        vector: ExprId,
        start: Option<ExprId>,
        loc: Loc,
    ) -> Result<ExprId> {
        let Kind::Num(element, lanes @ 2..) = self.kind(vector) else {
            return Err(self.error(loc, format_args!("{} is not a vector", self.show(self.kind(vector)))));
        };
        let (evaluation, vector) = self.used_twice(vector)?;
        let operation = if operation.ends_with("fadd") { "add" } else { operation };
        let mut result = match start {
            Some(start) => self.assigned(start, Kind::Num(element, 1))?,
            None => self.swizzle(vector, &[0], loc)?,
        };
        for lane in u8::from(start.is_none())..lanes {
            let next = self.swizzle(vector, &[lane], loc)?;
            result = self.named_operation(operation, result, next, loc)?;
        }
        let result = self.convert(result, Kind::Num(element, 1))?;
        self.sequence(&[evaluation], result)
    }
}
