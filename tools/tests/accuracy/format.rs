//! The three float formats, with values held as doubles.

use libm::{ilogb, ldexp};
use rustc_apfloat::{Float, FloatConvert, ieee};

#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    pub name: &'static str,
    pub bits: u32,
    precision: i32,
}

pub const HALF: Format = Format { name: "half", bits: 16, precision: 11 };
pub const FLOAT: Format = Format { name: "float", bits: 32, precision: 24 };
pub const DOUBLE: Format = Format { name: "double", bits: 64, precision: 53 };

fn convert<From: FloatConvert<To>, To: Float>(bits: u64) -> u64 {
    From::from_bits(bits.into()).convert(&mut false).value.to_bits() as u64
}

impl Format {
    pub fn max_exponent(self) -> i32 {
        (1 << (self.bits as i32 - self.precision - 1)) - 1
    }

    pub fn encode(self, x: f64) -> u64 {
        match self.bits {
            16 => convert::<ieee::Double, ieee::Half>(x.to_bits()),
            32 => (x as f32).to_bits().into(),
            _ => x.to_bits(),
        }
    }

    /// Ignores the bits past the format's own, and makes every NaN quiet.
    pub fn decode(self, bits: u64) -> f64 {
        let value = match self.bits {
            16 => f64::from_bits(convert::<ieee::Half, ieee::Double>(bits & 0xffff)),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        };
        if value.is_nan() { f64::NAN.copysign(value) } else { value }
    }

    pub fn round(self, x: f64) -> f64 {
        self.decode(self.encode(x))
    }

    /// The value so many places further from zero.
    pub fn step(self, x: f64, places: i64) -> f64 {
        self.decode(self.encode(x).wrapping_add_signed(places))
    }

    pub fn min_normal(self) -> f64 {
        ldexp(1.0, 1 - self.max_exponent())
    }

    pub fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        let half = |x| ieee::Half::from_bits(self.encode(x).into());
        match self.bits {
            16 => self.decode(half(a).mul_add(half(b), half(c)).value.to_bits() as u64),
            32 => (a as f32).mul_add(b as f32, c as f32).into(),
            _ => a.mul_add(b, c),
        }
    }

    /// How far `result` is from `exact`, in this format's ulps at `scale`. A zero, infinity or NaN must
    /// be met exactly, except that an overflow counts as the power of two after the largest value.
    pub fn ulps(self, result: f64, exact: f64, scale: f64) -> f64 {
        let rounded = self.round(exact);
        if (result.is_nan() && exact.is_nan())
            || (result.to_bits() == rounded.to_bits() && !rounded.is_normal())
        {
            return 0.0;
        }
        if result.is_nan() || !exact.is_finite() || (scale == 0.0 && (result == 0.0 || self != DOUBLE)) {
            return f64::INFINITY;
        }
        let unit = ilogb(scale.abs().max(self.min_normal())).min(self.max_exponent()) + 1 - self.precision;
        let most = ldexp(1.0, self.max_exponent() + 1 - unit);
        (ldexp(result, -unit).clamp(-most, most) - ldexp(exact, -unit)).abs()
    }
}
