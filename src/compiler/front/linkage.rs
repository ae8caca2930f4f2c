//! What a unit of either language tells the linker of its functions and variables.

use super::Loc;
use super::ast::Linkage;
use crate::compiler::ir::{Space, Ty};

/// A function or a variable.
pub struct Symbol {
    /// What other units know it by.
    pub name: String,
    pub loc: Loc,
    pub linkage: Linkage,
    pub is_defined: bool,
}

/// What must agree between a function's declaration and its definition in another unit.
#[derive(PartialEq)]
pub struct IrSignature {
    pub params: Vec<Ty>,
    pub results: Vec<Ty>,
    /// Of each parameter, and then of the result.
    pub sizes: Vec<u64>,
}

#[derive(Clone, Copy)]
pub struct VariableLayout {
    pub space: Space,
    pub size: u64,
    pub align: u32,
}
