//! Reads the text of a float constant, with no use of the processor's floats.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, Round};

use super::Ty;

/// The bits of the float nearest to a decimal or hexadecimal number. The time is quadratic in its digits.
pub fn parse_float(text: &str, ty: Ty) -> Option<u64> {
    match ty {
        Ty::F16 => parse::<Half>(text),
        Ty::F32 => parse_short::<Single>(text).or_else(|| parse::<Single>(text)),
        _ => parse_short::<Double>(text).or_else(|| parse::<Double>(text)),
    }
}

fn parse<F: Float>(text: &str) -> Option<u64> {
    Some(F::from_str_r(text, Round::NearestTiesToEven).ok()?.value.to_bits() as u64)
}

/// A quick way for tables, whose decimal numbers are a 64-bit integer times or over a 64-bit power of ten.
fn parse_short<F: Float>(text: &str) -> Option<u64> {
    let (mut digits, mut point, mut exponent) = (0u64, None, 0i64);
    let mut end = text.len();
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits.checked_mul(10)?.checked_add((byte - b'0').into())?,
            b'.' if point.is_none() => point = Some(at),
            b'e' | b'E' => {
                (end, exponent) = (at, text[at + 1..].parse::<i32>().ok()?.into());
                break;
            }
            _ => return None,
        }
    }
    exponent -= point.map_or(0, |at| end - at - 1) as i64;
    let power = u128::from(10u64.checked_pow(exponent.unsigned_abs().try_into().ok()?)?);
    let value = match u128::from(digits) {
        0 => return None,
        digits if exponent >= 0 => F::from_u128(digits * power).value,
        digits => {
            // The quotient has over 60 bits, and its last one tells whether there is a remainder.
            let shift = digits.leading_zeros() - 2;
            let (quotient, remainder) = ((digits << shift) / power, (digits << shift) % power);
            F::from_u128(quotient | u128::from(remainder != 0)).value.scalbn(-(shift as i32))
        }
    };
    Some(value.to_bits() as u64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(20_000))]
        #[test]
        fn decimals_agree_with_the_standard_library(text in r"[0-9]{1,11}(\.[0-9]{0,12})?([eE][-+]?[0-3]?[0-9])?") {
            prop_assert_eq!(parse_float(&text, Ty::F32), Some(text.parse::<f32>().unwrap().to_bits().into()));
            prop_assert_eq!(parse_float(&text, Ty::F64), Some(text.parse::<f64>().unwrap().to_bits()));
        }
    }
}
