//! Built-in functions that a module imports by their mangled names, as a producer does for those that it has not
//! turned into instructions.

use spirv::{BuiltIn, OpenclStd100Op};

use super::constants::query;
use super::translator::{Instruction, Translator};
use super::types::Shape;
use super::*;
use crate::compiler::front::lower::Operand;
use crate::compiler::front::types::Kind;
use crate::compiler::ir::Values;

/// What a mangled name says of a parameter, and its type in the module does not.
#[derive(Clone, Copy, Default)]
struct Parameter {
    is_signed: bool,
    /// It points to an atomic object.
    is_atomic: bool,
}

/// Splits `length name rest`.
fn source_name(text: &str) -> Option<(&str, &str)> {
    let (length, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

/// Reads one type in the Itanium ABI's form, and gives the text after it. In the built-ins' names, a substitution
/// stands for a type with the sign of the one before.
fn parameter(mut text: &str, previous: Parameter) -> Option<(Parameter, &str)> {
    let mut parameter = Parameter::default();
    loop {
        let (letter, rest) = text.split_at_checked(1)?;
        text = match letter {
            "P" | "K" | "V" | "r" => rest,
            "U" => {
                let (qualifier, rest) = source_name(rest)?;
                parameter.is_atomic |= qualifier == "_Atomic";
                rest
            }
            "D" if rest.starts_with('v') => rest.split_once('_')?.1,
            "D" => return Some((parameter, rest.strip_prefix('h').or(rest.strip_prefix("F16_"))?)),
            "S" => {
                return Some((
                    Parameter { is_signed: previous.is_signed, ..parameter },
                    rest.split_once('_')?.1,
                ));
            }
            _ if letter.starts_with(|c: char| c.is_ascii_digit()) => {
                return Some((parameter, source_name(text)?.1));
            }
            _ => return Some((Parameter { is_signed: "acsilx".contains(letter), ..parameter }, rest)),
        };
    }
}

fn demangle(symbol: &str) -> Option<(&str, Vec<Parameter>)> {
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
            let Parameter { is_signed, is_atomic } = parameters.get(index).copied().unwrap_or_default();
            operands.push(match self.operand(arg, is_signed)? {
                Operand::Pointer(Kind::Num(ty, 1), pointer) if is_atomic => {
                    Operand::Pointer(Kind::Atomic(ty), pointer)
                }
                operand => operand,
            });
        }
        let lanes = self.built_in(name, &operands)?;
        let is_number = matches!(self.unit.ty(inst.ty)?.shape, Shape::Number { .. });
        Ok(Some(if is_number { self.fit(lanes, inst.ty)? } else { lanes }))
    }
}
