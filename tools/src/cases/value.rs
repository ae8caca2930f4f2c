//! OpenCL's scalar and vector types as a case's data: encoding and comparison.

use super::expr::Number;
use anyhow::{Context, Result};
use rustc_apfloat::{Float, FloatConvert, ieee};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    kind: Kind,
    pub size: usize,
}

fn resize<From: FloatConvert<To>, To: Float>(bits: u64) -> u64 {
    From::from_bits(bits.into()).convert(&mut false).value.to_bits() as u64
}

impl Scalar {
    pub fn from_name(name: &str) -> Option<Self> {
        let (kind, size) = match name {
            "char" => (Kind::Signed, 1),
            "uchar" => (Kind::Unsigned, 1),
            "short" => (Kind::Signed, 2),
            "ushort" => (Kind::Unsigned, 2),
            "int" => (Kind::Signed, 4),
            "uint" => (Kind::Unsigned, 4),
            "long" => (Kind::Signed, 8),
            "ulong" => (Kind::Unsigned, 8),
            "half" => (Kind::Float, 2),
            "float" => (Kind::Float, 4),
            "double" => (Kind::Float, 8),
            _ => return None,
        };
        Some(Self { kind, size })
    }

    /// Integers wrap, and floats round to nearest.
    pub fn encode(self, number: Number) -> Result<u64> {
        Ok(match (self.kind, self.size) {
            (Kind::Float, 2) => resize::<ieee::Double, ieee::Half>(number.float()?.to_bits()),
            (Kind::Float, 4) => (number.float()? as f32).to_bits().into(),
            (Kind::Float, _) => number.float()?.to_bits(),
            _ => number.int()? as u64 & (u64::MAX >> (64 - 8 * self.size)),
        })
    }

    pub fn decode(self, bits: u64) -> Number {
        let unused = 64 - 8 * self.size;
        match (self.kind, self.size) {
            (Kind::Unsigned, _) => Number::Int(bits.into()),
            (Kind::Signed, _) => Number::Int(((bits << unused) as i64 >> unused).into()),
            (Kind::Float, 2) => Number::Float(f64::from_bits(resize::<ieee::Half, ieee::Double>(bits))),
            (Kind::Float, 4) => Number::Float(f32::from_bits(bits as u32).into()),
            (Kind::Float, _) => Number::Float(f64::from_bits(bits)),
        }
    }

    /// C's cast.
    pub fn convert(self, number: Number) -> Result<Number> {
        let number = match number {
            Number::Float(value) if self.kind != Kind::Float => Number::Int(value as i128),
            other => other,
        };
        Ok(self.decode(self.encode(number)?))
    }

    /// Whether two values are the same, or floats of one sign at most `ulps` apart. All NaNs are the same.
    pub fn matches(self, a: u64, b: u64, ulps: u64) -> bool {
        match (self.decode(a), self.decode(b)) {
            (Number::Float(x), Number::Float(y)) if x.is_nan() => y.is_nan(),
            (Number::Float(x), Number::Float(y)) if x.is_finite() && y.is_finite() => {
                x.is_sign_negative() == y.is_sign_negative() && a.abs_diff(b) <= ulps
            }
            _ => a == b,
        }
    }

    pub fn show(self, bits: u64) -> String {
        match self.decode(bits) {
            Number::Int(value) => format!("{value} ({bits:#x})"),
            Number::Float(value) => format!("{value:?} ({bits:#x})"),
            Number::Any => unreachable!("bits have a value"),
        }
    }
}

/// A scalar or vector type.
#[derive(Clone, Copy, Debug)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: usize,
}

impl Type {
    pub fn parse(name: &str) -> Result<Self> {
        let (base, lanes) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
        let lanes = if lanes.is_empty() {
            Some(1)
        } else {
            lanes.parse().ok().filter(|n| [2, 3, 4, 8, 16].contains(n))
        };
        let (scalar, lanes) = Scalar::from_name(base)
            .zip(lanes)
            .with_context(|| format!("`{name}` is no type or directive"))?;
        Ok(Self { scalar, lanes })
    }

    /// Also its alignment.
    pub fn size(self) -> usize {
        self.scalar.size * self.lanes.next_power_of_two()
    }

    /// Where scalar `index` of an array lies. The padding of 3-vectors has no index.
    pub fn offset(self, index: usize) -> usize {
        index / self.lanes * self.size() + index % self.lanes * self.scalar.size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_match_within_the_tolerance_only() {
        let float = Scalar::from_name("float").unwrap();
        let matches = |a: f32, b: f32, ulps| float.matches(a.to_bits().into(), b.to_bits().into(), ulps);
        assert!(matches(1.0, 1f32.next_up(), 1) && matches(f32::NAN, -f32::NAN, 0));
        assert!(!matches(1.0, 1f32.next_up(), 0) && !matches(0.0, -0.0, 4));
        assert!(!matches(f32::MAX, f32::INFINITY, 4) && !matches(1.0, f32::NAN, 4));
    }

    #[test]
    fn half_rounds_once() {
        let half = Scalar::from_name("half").unwrap();
        assert_eq!(half.encode(Number::Float(1.0 + 2f64.powi(-11) + 2f64.powi(-40))).unwrap(), 0x3c01);
    }
}
