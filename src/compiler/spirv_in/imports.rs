//! Built-in functions that a module imports by their mangled names, as a producer does for those that it has not
//! turned into instructions.

use spirv::{BuiltIn, OpenclStd100Op};

use super::constants::query;
use super::translator::{Instruction, Translator};
use super::types::Shape;
use super::*;
use crate::compiler::front::lower::Operand;
use crate::compiler::front::types::{Kind, Scalar, lanes_of};
use crate::compiler::ir::Values;

/// What a mangled name says of a parameter, or of what it points to. A module's own types have no signs, and LLVM's
/// back end makes a pointer to bytes of a pointer whose target it cannot tell.
#[derive(Clone, Copy, Default)]
struct Parameter {
    /// `None` unless it is a number or a vector.
    number: Option<Kind>,
    is_atomic: bool,
}

impl Parameter {
    fn is_signed(self) -> bool {
        self.number.is_some_and(|kind| kind.lane_scalar().is_signed())
    }

    fn pointee(self) -> Option<Kind> {
        self.number.map(|kind| if self.is_atomic { Kind::Atomic(kind.lane_scalar()) } else { kind })
    }
}

#[rustfmt::skip]
const SCALARS: [(&str, Scalar); 15] = {
    use Scalar::*;
    [
        ("a", Char), ("c", Char), ("h", UChar), ("s", Short), ("t", UShort), ("i", Int), ("j", UInt), ("l", Long),
        ("m", ULong), ("x", Long), ("y", ULong), ("Dh", Half), ("DF16_", Half), ("f", Float), ("d", Double),
    ]
};

/// Splits `length name rest`.
fn source_name(text: &str) -> Option<(&str, &str)> {
    let (length, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// Reads one type in the Itanium ABI's form, and gives the text after it. In the built-ins' names, a substitution
/// stands for the numbers of the parameter before.
fn parameter(mut text: &str, previous: Parameter) -> Option<(Parameter, &str)> {
    let (mut is_atomic, mut lanes) = (false, 1);
    let (number, rest) = loop {
        if let Some((scalar, rest)) =
            SCALARS.iter().find_map(|&(code, scalar)| Some((scalar, text.strip_prefix(code)?)))
        {
            break (Some(Kind::Num(scalar, lanes)), rest);
        }
        text = match text.split_at_checked(1)? {
            ("P" | "K" | "V" | "r", rest) => rest,
            ("U", rest) => {
                let (qualifier, rest) = source_name(rest)?;
                is_atomic |= qualifier == "_Atomic";
                rest
            }
            ("D", rest) => {
                let (digits, rest) = rest.strip_prefix('v')?.split_once('_')?;
                lanes = lanes_of(digits)?;
                rest
            }
            ("S", rest) => break (previous.number, rest.split_once('_')?.1),
            ("v" | "b" | "z", rest) => break (None, rest),
            _ => break (None, source_name(text)?.1),
        };
    };
    Some((Parameter { number, is_atomic }, rest))
}

fn demangle(symbol: &str) -> Option<(&str, Vec<Parameter>)> {
    // These take any pointer, so Clang does not mangle them.
    if let "__to_global" | "__to_local" | "__to_private" = symbol {
        return Some((&symbol[2..], Vec::new()));
    }
    let (name, mut types) = source_name(symbol.strip_prefix("_Z")?)?;
    let mut parameters: Vec<Parameter> = Vec::new();
    while !types.is_empty() {
        let (next, rest) = parameter(types, parameters.last().copied().unwrap_or_default())?;
        parameters.push(next);
        types = rest;
    }
    Some((name, parameters))
}

/// The enumerant with this name among the first few hundred, which hold all of OpenCL's.
fn enumerant<T: std::fmt::Debug>(name: &str, from_number: fn(u32) -> Option<T>) -> Option<T> {
    (0..256).filter_map(from_number).find(|enumerant| format!("{enumerant:?}") == name)
}

impl Translator<'_> {
    /// Translates a call, if it is of a built-in that no unit defines.
    pub fn imported_built_in(&mut self, inst: Instruction) -> Result<Option<Values>> {
        let (callee, args) = (inst.args.get(0)?, inst.args.from(1));
        if self.unit.function(callee)?.entry.is_some() || self.resolver.is_defined(callee) {
            return Ok(None);
        }
        let symbol = self.unit.symbol(callee).name;
        let Some((mut name, parameters)) = demangle(&symbol) else { return Ok(None) };
        if let Some(op) =
            name.strip_prefix("__spirv_ocl_").and_then(|op| enumerant(op, OpenclStd100Op::from_u32))
        {
            return self.standard(op, inst.ty, args).map(Some);
        }
        if let Some(variable) = name.strip_prefix("__spirv_BuiltIn") {
            let Some((function, _)) = enumerant(variable, BuiltIn::from_u32).and_then(query) else {
                return Ok(None);
            };
            name = function;
        }
        if !self.external.knows(name) {
            return Ok(None);
        }
        let mut operands = Vec::new();
        for (index, &arg) in args.0.iter().enumerate() {
            let parameter = parameters.get(index).copied().unwrap_or_default();
            operands.push(match self.operand(arg, parameter.is_signed())? {
                Operand::Pointer(own, pointer) => {
                    Operand::Pointer(parameter.pointee().unwrap_or(own), pointer)
                }
                value => value,
            });
        }
        let lanes = self.built_in(name, &operands)?;
        let is_number = matches!(self.unit.ty(inst.ty)?.shape, Shape::Number { .. });
        Ok(Some(if is_number { self.fit(lanes, inst.ty)? } else { lanes }))
    }
}
