//! Tells the driver what it may do with floats.
//!
//! With float controls 2, a module's default is that it may do nothing, and fast operations are decorated. Without
//! them the default allows reordering, and strict operations are decorated. The two ways must not be mixed.

use spirv::{Capability, Decoration, ExecutionMode, FPFastMathMode as Allowed, Op as Opcode};

use super::writer::{Id, Section, Writer};
use crate::compiler::Features;
use crate::compiler::ir::{FloatMode, Ty};

const REORDERING: Allowed = Allowed::ALLOW_RECIP
    .union(Allowed::ALLOW_CONTRACT)
    .union(Allowed::ALLOW_REASSOC)
    .union(Allowed::ALLOW_TRANSFORM);

/// Each mode, with the features that offer it for 16, 32 and 64 bits.
const MODES: [(ExecutionMode, Capability, [Features; 3]); 3] = [
    (
        ExecutionMode::SignedZeroInfNanPreserve,
        Capability::SignedZeroInfNanPreserve,
        [Features::INF_NAN16, Features::INF_NAN32, Features::INF_NAN64],
    ),
    (
        ExecutionMode::RoundingModeRTE,
        Capability::RoundingModeRTE,
        [Features::ROUND_EVEN16, Features::ROUND_EVEN32, Features::ROUND_EVEN64],
    ),
    (
        ExecutionMode::DenormPreserve,
        Capability::DenormPreserve,
        [Features::DENORM16, Features::DENORM32, Features::DENORM64],
    ),
];

const FLOATS: [Ty; 3] = [Ty::F16, Ty::F32, Ty::F64];

fn has_defaults(w: &Writer) -> bool {
    w.features.contains(Features::FLOAT_CONTROLS2)
}

/// What must be allowed on a type, because the device cannot do without it.
fn unavoidable(w: &Writer, ty: Ty) -> Allowed {
    if w.features.contains(Features::inf_nan(ty)) {
        return Allowed::NONE;
    }
    Allowed::NSZ | Allowed::NOT_INF | Allowed::NOT_NAN
}

/// Keeps an instruction from being reordered or contracted.
pub fn make_strict(w: &mut Writer, id: Id) {
    if !has_defaults(w) {
        w.decorate(id, Decoration::NoContraction, &[]);
    }
}

/// Gives an operation on `ty` its mode.
pub fn set_mode(w: &mut Writer, id: Id, ty: Ty, mode: FloatMode) {
    if mode == FloatMode::Strict {
        make_strict(w, id);
    } else if has_defaults(w) {
        let allowed = REORDERING | unavoidable(w, ty);
        w.decorate(id, Decoration::FPFastMathMode, &[allowed.bits()]);
    }
}

/// Adds the execution modes of the float types that the module has.
pub fn declare(w: &mut Writer, main: Id, modes: &mut Section) {
    for (mode, capability, features) in MODES {
        if mode == ExecutionMode::SignedZeroInfNanPreserve && has_defaults(w) {
            declare_defaults(w, main, modes);
            continue;
        }
        for (ty, feature) in FLOATS.into_iter().zip(features) {
            if w.has_float(ty) && w.features.contains(feature) {
                w.require(capability);
                modes.push(Opcode::ExecutionMode, &[main, mode as u32, ty.bits()]);
            }
        }
    }
}

fn declare_defaults(w: &mut Writer, main: Id, modes: &mut Section) {
    for ty in FLOATS {
        if w.has_float(ty) {
            w.require(Capability::FloatControls2);
            let allowed = unavoidable(w, ty).bits();
            let operands = [main, ExecutionMode::FPFastMathDefault as u32, w.scalar(ty), w.word(allowed)];
            modes.push(Opcode::ExecutionModeId, &operands);
        }
    }
}
