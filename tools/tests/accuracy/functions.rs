//! Each function's bounds, from the OpenCL C specification's full profile, and its reference.

use super::format::Format;
use core_math as cr;
use libm::{ilogb as exponent, ldexp};

/// One sample. Every function gets all of it, and uses what it needs.
#[derive(Clone, Copy)]
pub struct Args {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub n: i32,
    pub format: Format,
}

pub struct Function {
    pub name: &'static str,
    /// OpenCL C in `x`, `y`, `z` and `n`, with a `T t` and an `int k` for second results.
    pub call: &'static str,
    /// In ulps, for half, float and double. Zero asks for the correctly rounded value.
    pub bounds: [f64; 3],
    pub reference: fn(Args) -> f64,
}

/// The specification has no bound for `lgamma`. This is ours, in ulps of at least 16, since the function
/// has zeros that its terms' errors do not shrink with.
const LGAMMA: f64 = 8.0;

/// The type has no such function.
pub const NONE: f64 = f64::NAN;
const EXACT: [f64; 3] = [0.0; 3];
const ROUGH: [f64; 3] = [NONE, 8192.0, NONE];

/// Integer results are clamped to this, so that a half can hold them.
pub const INTEGER_LIMIT: f64 = 2000.0;

fn ordinary(x: f64) -> bool {
    x.is_finite() && x != 0.0
}

fn powr(Args { x, y, .. }: Args) -> f64 {
    let undefined = (y == 0.0 && !ordinary(x)) || (x == 1.0 && !y.is_finite());
    if x < 0.0 || undefined { f64::NAN } else { cr::pow(x.abs(), y) }
}

fn rootn(Args { x, n, .. }: Args) -> f64 {
    if n == 0 || (x < 0.0 && n % 2 == 0) {
        return f64::NAN;
    }
    let (y, n_real) = (1.0 / f64::from(n), f64::from(n));
    let mut root = cr::pow(x.abs(), y);
    if ordinary(root) {
        // Makes up for the rounding of `y`.
        root = root.mul_add(cr::log(x.abs()) * y.mul_add(-n_real, 1.0) * y, root);
    }
    if n % 2 == 0 { root } else { root.copysign(x) }
}

/// The remainder, and the low seven bits of the quotient. Every step is exact.
fn remquo(Args { x, y, .. }: Args) -> (f64, f64) {
    if (x % y).is_nan() {
        return (f64::NAN, 0.0);
    }
    let (divisor, mut rest, mut quotient) = (y.abs(), x.abs() % (y.abs() * 128.0), 0);
    for bit in [64, 32, 16, 8, 4, 2, 1] {
        if rest >= divisor * f64::from(bit) {
            (rest, quotient) = (rest - divisor * f64::from(bit), quotient + bit);
        }
    }
    if rest > divisor - rest || (rest == divisor - rest && quotient % 2 == 1) {
        (rest, quotient) = (rest - divisor, (quotient + 1) % 128);
    }
    (rest * x.signum(), f64::from(quotient) * x.signum() * y.signum() + 0.0)
}

fn fract(Args { x, format, .. }: Args) -> f64 {
    match x {
        _ if x.is_infinite() => 0f64.copysign(x),
        _ if !ordinary(x) => x,
        _ => (x - x.floor()).min(format.step(1.0, -1)),
    }
}

fn nextafter(Args { x, y, format, .. }: Args) -> f64 {
    match x {
        _ if x.is_nan() || y.is_nan() => f64::NAN,
        _ if x == y => y,
        0.0 => format.decode(1).copysign(y),
        _ => format.step(x, if (x < y) == (x > 0.0) { 1 } else { -1 }),
    }
}

fn logb(x: f64) -> f64 {
    if ordinary(x) { exponent(x).into() } else { cr::log(x.abs()) }
}

fn ilogb(Args { x, .. }: Args) -> f64 {
    if x.is_nan() { INTEGER_LIMIT } else { logb(x).clamp(-INTEGER_LIMIT, INTEGER_LIMIT) }
}

fn gamma_sign(x: f64) -> f64 {
    match x {
        _ if x <= 0.0 && x.floor() == x => 0.0,
        _ if x < 0.0 && x.floor() % 2.0 != 0.0 => -1.0,
        _ => 1.0,
    }
}

/// Adding zero hides the sign of a zero, which `maxmag` and `minmag` may choose.
fn by_magnitude(Args { x, y, .. }: Args, choose: fn(f64, f64) -> f64) -> f64 {
    let magnitude = choose(x.abs(), y.abs());
    let [x, y] = [x, y].map(|value| if value.abs() == magnitude { value } else { f64::NAN });
    choose(x, y) + 0.0
}

macro_rules! functions {
    ($($name:literal, $call:literal, $bounds:expr, $reference:expr;)*) => {
        &[$(Function { name: $name, call: $call, bounds: $bounds, reference: $reference }),*]
    };
}

pub const FUNCTIONS: &[Function] = functions! {
    "divide", "x / y", [1.0, 2.5, 0.0], |a| a.x / a.y;
    "acos", "acos(x)", [2.0, 4.0, 4.0], |a| cr::acos(a.x);
    "acosh", "acosh(x)", [2.0, 4.0, 4.0], |a| cr::acosh(a.x);
    "acospi", "acospi(x)", [2.0, 5.0, 5.0], |a| cr::acospi(a.x);
    "asin", "asin(x)", [2.0, 4.0, 4.0], |a| cr::asin(a.x);
    "asinh", "asinh(x)", [2.0, 4.0, 4.0], |a| cr::asinh(a.x);
    "asinpi", "asinpi(x)", [2.0, 5.0, 5.0], |a| cr::asinpi(a.x);
    "atan", "atan(x)", [2.0, 5.0, 5.0], |a| cr::atan(a.x);
    "atan2", "atan2(x, y)", [2.0, 6.0, 6.0], |a| cr::atan2(a.x, a.y);
    "atan2pi", "atan2pi(x, y)", [2.0, 6.0, 6.0], |a| cr::atan2pi(a.x, a.y);
    "atanh", "atanh(x)", [2.0, 5.0, 5.0], |a| cr::atanh(a.x);
    "atanpi", "atanpi(x)", [2.0, 5.0, 5.0], |a| cr::atanpi(a.x);
    "cbrt", "cbrt(x)", [2.0, 2.0, 2.0], |a| cr::cbrt(a.x);
    "cos", "cos(x)", [2.0, 4.0, 4.0], |a| cr::cos(a.x);
    "cosh", "cosh(x)", [2.0, 4.0, 4.0], |a| cr::cosh(a.x);
    "cospi", "cospi(x)", [2.0, 4.0, 4.0], |a| cr::cospi(a.x);
    "degrees", "degrees(x)", [2.0, 2.0, 2.0], |a| a.x.to_degrees();
    "erf", "erf(x)", [4.0, 16.0, 16.0], |a| cr::erf(a.x);
    "erfc", "erfc(x)", [4.0, 16.0, 16.0], |a| cr::erfc(a.x);
    "exp", "exp(x)", [2.0, 3.0, 3.0], |a| cr::exp(a.x);
    "exp2", "exp2(x)", [2.0, 3.0, 3.0], |a| cr::exp2(a.x);
    "exp10", "exp10(x)", [2.0, 3.0, 3.0], |a| cr::exp10(a.x);
    "expm1", "expm1(x)", [2.0, 3.0, 3.0], |a| cr::expm1(a.x);
    "hypot", "hypot(x, y)", [2.0, 4.0, 4.0], |a| cr::hypot(a.x, a.y);
    "lgamma", "lgamma(x)", [LGAMMA; 3], |a| cr::lgamma(a.x);
    "log", "log(x)", [2.0, 3.0, 3.0], |a| cr::log(a.x);
    "log2", "log2(x)", [2.0, 3.0, 3.0], |a| cr::log2(a.x);
    "log10", "log10(x)", [2.0, 3.0, 3.0], |a| cr::log10(a.x);
    "log1p", "log1p(x)", [2.0, 2.0, 2.0], |a| cr::log1p(a.x);
    "pow", "pow(x, y)", [4.0, 16.0, 16.0], |a| cr::pow(a.x, a.y);
    "pown", "pown(x, n)", [4.0, 16.0, 16.0], |a| cr::pow(a.x, a.n.into());
    "powr", "powr(x, y)", [4.0, 16.0, 16.0], powr;
    "radians", "radians(x)", [2.0, 2.0, 2.0], |a| a.x.to_radians();
    "rootn", "rootn(x, n)", [4.0, 16.0, 16.0], rootn;
    "rsqrt", "rsqrt(x)", [1.0, 2.0, 2.0], |a| cr::rsqrt(a.x);
    "sin", "sin(x)", [2.0, 4.0, 4.0], |a| cr::sin(a.x);
    "sincos", "sincos(x, &t)", [2.0, 4.0, 4.0], |a| cr::sin(a.x);
    "sincos.second", "(sincos(x, &t), t)", [2.0, 4.0, 4.0], |a| cr::cos(a.x);
    "sinh", "sinh(x)", [2.0, 4.0, 4.0], |a| cr::sinh(a.x);
    "sinpi", "sinpi(x)", [2.0, 4.0, 4.0], |a| cr::sinpi(a.x);
    "sqrt", "sqrt(x)", [1.5, 3.0, 0.0], |a| a.x.sqrt();
    "tan", "tan(x)", [2.0, 5.0, 5.0], |a| cr::tan(a.x);
    "tanh", "tanh(x)", [2.0, 5.0, 5.0], |a| cr::tanh(a.x);
    "tanpi", "tanpi(x)", [2.0, 6.0, 6.0], |a| cr::tanpi(a.x);
    "tgamma", "tgamma(x)", [4.0, 16.0, 16.0], |a| cr::tgamma(a.x);

    "half_cos", "half_cos(x)", ROUGH, |a| cr::cos(a.x);
    "half_divide", "half_divide(x, y)", ROUGH, |a| a.x / a.y;
    "half_exp", "half_exp(x)", ROUGH, |a| cr::exp(a.x);
    "half_exp2", "half_exp2(x)", ROUGH, |a| cr::exp2(a.x);
    "half_exp10", "half_exp10(x)", ROUGH, |a| cr::exp10(a.x);
    "half_log", "half_log(x)", ROUGH, |a| cr::log(a.x);
    "half_log2", "half_log2(x)", ROUGH, |a| cr::log2(a.x);
    "half_log10", "half_log10(x)", ROUGH, |a| cr::log10(a.x);
    "half_powr", "half_powr(x, y)", ROUGH, powr;
    "half_recip", "half_recip(x)", ROUGH, |a| 1.0 / a.x;
    "half_rsqrt", "half_rsqrt(x)", ROUGH, |a| cr::rsqrt(a.x);
    "half_sin", "half_sin(x)", ROUGH, |a| cr::sin(a.x);
    "half_sqrt", "half_sqrt(x)", ROUGH, |a| a.x.sqrt();
    "half_tan", "half_tan(x)", ROUGH, |a| cr::tan(a.x);

    "ceil", "ceil(x)", EXACT, |a| a.x.ceil();
    "copysign", "copysign(x, y)", EXACT, |a| a.x.copysign(a.y);
    "fabs", "fabs(x)", EXACT, |a| a.x.abs();
    "fdim", "fdim(x, y)", EXACT, |a| if a.x <= a.y { 0.0 } else { a.x - a.y };
    "floor", "floor(x)", EXACT, |a| a.x.floor();
    "fma", "fma(x, y, z)", EXACT, |a| a.format.fma(a.x, a.y, a.z);
    "fmax", "any_zero(fmax(x, y))", EXACT, |a| a.x.max(a.y) + 0.0;
    "fmin", "any_zero(fmin(x, y))", EXACT, |a| a.x.min(a.y) + 0.0;
    "fmod", "fmod(x, y)", EXACT, |a| a.x % a.y;
    "fract", "fract(x, &t)", EXACT, fract;
    "fract.second", "(fract(x, &t), t)", EXACT, |a| a.x.floor();
    "frexp", "frexp(x, &k)", EXACT, |a| if ordinary(a.x) { ldexp(a.x, -1 - exponent(a.x)) } else { a.x };
    "frexp.second", "(frexp(x, &k), k)", EXACT, |a| if ordinary(a.x) { logb(a.x) + 1.0 } else { 0.0 };
    "ilogb", "clamp(ilogb(x), -LIMIT, LIMIT)", EXACT, ilogb;
    "ldexp", "ldexp(x, n)", EXACT, |a| ldexp(a.x, a.n);
    "lgamma_r.second", "(lgamma_r(x, &k), isnan(x) ? 1 : k)", EXACT, |a| gamma_sign(a.x);
    "logb", "logb(x)", EXACT, |a| logb(a.x);
    "maxmag", "any_zero(maxmag(x, y))", EXACT, |a| by_magnitude(a, f64::max);
    "minmag", "any_zero(minmag(x, y))", EXACT, |a| by_magnitude(a, f64::min);
    "modf", "modf(x, &t)", EXACT, |a| (if a.x.is_infinite() { 0.0 } else { a.x.fract() }).copysign(a.x);
    "modf.second", "(modf(x, &t), t)", EXACT, |a| a.x.trunc();
    "nan", "nan((U)n)", EXACT, |_| f64::NAN;
    "nextafter", "nextafter(x, y)", EXACT, nextafter;
    "remainder", "remainder(x, y)", EXACT, |a| remquo(a).0;
    "remquo", "remquo(x, y, &k)", EXACT, |a| remquo(a).0;
    "remquo.second", "(remquo(x, y, &k), k)", EXACT, |a| remquo(a).1;
    "rint", "rint(x)", EXACT, |a| a.x.round_ties_even();
    "round", "round(x)", EXACT, |a| a.x.round();
    "sign", "sign(x)", EXACT, |a| if a.x.is_nan() { 0.0 } else if a.x == 0.0 { a.x } else { a.x.signum() };
    "trunc", "trunc(x)", EXACT, |a| a.x.trunc();
};
