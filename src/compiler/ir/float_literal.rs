//! Reads the text of a float constant, with no use of the processor's floats.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, Round};

use super::Ty;

/// The bits of the float nearest to a decimal or hexadecimal number. The time is quadratic in its digits.
pub fn parse_float(text: &str, ty: Ty) -> Option<u64> {
    match ty {
        Ty::F16 => parse::<Half>(text),
        Ty::F32 => parse::<Single>(text),
        _ => parse::<Double>(text),
    }
}

fn parse<F: Float>(text: &str) -> Option<u64> {
    Some(F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits() as u64)
}
