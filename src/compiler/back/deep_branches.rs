//! Works around [`Quirks::IGNORES_DEEP_BRANCHES`]: a kernel that may nest too deeply gets a flat structure.

use super::depth::{Costs, nested_depth};
use super::structure::{Breaks, Structure, flat_structure, structure};
use crate::compiler::Quirks;
use crate::compiler::analysis::subroutine_switch;
use crate::compiler::ir::Function;

/// Of its 80 levels, the driver takes a few inside operations.
const LEVELS: u32 = 72;
/// It takes up to 32 more where it unrolls a loop that has two exits.
const LEVELS_BEFORE_UNROLLING: u32 = 40;

/// The driver has one stack for loops and another for branches.
const LOOPS: Costs = Costs { branch: 0, repetition: 1, switch: 1, exit: 0 };
const BRANCHES: Costs = Costs { branch: 1, repetition: 0, switch: 1, exit: 1 };
/// Every loop is behind a branch. Its only exits are breaks, and with no count of trips the driver leaves them so.
const FLAT_BRANCHES: Costs = Costs { exit: 0, ..BRANCHES };

pub fn choose_structure(func: &Function, quirks: Quirks) -> Result<Structure<'_>, String> {
    let nested = structure(func, quirks, Breaks::PastSwitches)?;
    let nested_fits = |branches| fits(&nested, &LOOPS, LEVELS) && fits(&nested, &BRANCHES, branches);
    if !quirks.contains(Quirks::IGNORES_DEEP_BRANCHES) || nested_fits(LEVELS_BEFORE_UNROLLING) {
        return Ok(nested);
    }
    // Each subroutine must stay an arm of their switch.
    if subroutine_switch(func).is_none() {
        let flat = flat_structure(func, quirks)?;
        if fits(&flat, &FLAT_BRANCHES, LEVELS) {
            return Ok(flat);
        }
    } else if nested_fits(LEVELS) {
        return Ok(nested);
    }
    Err(format!("'{}' nests control flow past this driver's limit of {LEVELS} levels", func.name))
}

fn fits(structure: &Structure, costs: &Costs, levels: u32) -> bool {
    nested_depth(structure, costs, levels + 1) <= levels
}
