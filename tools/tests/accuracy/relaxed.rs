//! The specification's looser bounds for `-cl-unsafe-math-optimizations`, each over its domain.

use std::f64::consts::PI;

use core_math as cr;
use fastrand::Rng;
use libtest_mimic::{Failed, Trial};

use super::evaluate;
use super::format::FLOAT;
use super::functions::Args;

#[derive(Clone, Copy)]
enum Domain {
    /// Evenly between two numbers.
    Between(f64, f64),
    /// Positive, and evenly in the exponent up to this one and down to its negative.
    Exponents(f64),
}

#[derive(Clone, Copy)]
enum Bound {
    Ulps(f64),
    Absolute(f64),
}

struct Relaxed {
    call: &'static str,
    x: Domain,
    y: Domain,
    reference: fn(Args) -> f64,
    /// At an `x`.
    bound: fn(f64) -> Bound,
}

const fn unary(
    call: &'static str,
    x: Domain,
    reference: fn(Args) -> f64,
    bound: fn(f64) -> Bound,
) -> Relaxed {
    Relaxed { call, x, y: x, reference, bound }
}

fn logarithm(x: f64) -> Bound {
    if (0.5..=2.0).contains(&x) { Bound::Absolute(2f64.powi(-21)) } else { Bound::Ulps(3.0) }
}

fn exponential(x: f64) -> Bound {
    Bound::Ulps(3.0 + (2.0 * x).abs().floor())
}

fn sine(_: f64) -> Bound {
    Bound::Absolute(2f64.powi(-11))
}

/// For a function that may be derived from others. Its domain here is one where that too stays within the bound.
fn loose(_: f64) -> Bound {
    Bound::Ulps(8192.0)
}

const FUNCTIONS: &[Relaxed] = {
    use Domain::{Between, Exponents};
    const EXPONENT: Domain = Between(-8.0, 8.0);
    &[
        unary("1 / x", Exponents(126.0), |a| 1.0 / a.x, |_| Bound::Ulps(2.5)),
        unary("x / y", Exponents(62.0), |a| a.x / a.y, |_| Bound::Ulps(2.5)),
        unary("sqrt(x)", Exponents(126.0), |a| a.x.sqrt(), |_| Bound::Ulps(3.0)),
        unary("rsqrt(x)", Exponents(126.0), |a| cr::rsqrt(a.x), |_| Bound::Ulps(2.0)),
        unary("sin(x)", Between(-PI, PI), |a| cr::sin(a.x), sine),
        unary("cos(x)", Between(-PI, PI), |a| cr::cos(a.x), sine),
        unary("(sincos(x, &t), t)", Between(-PI, PI), |a| cr::cos(a.x), sine),
        unary("tan(x)", Between(-1.0, 1.0), |a| cr::tan(a.x), |_| Bound::Absolute(2f64.powi(-8))),
        unary("exp(x)", Between(-87.0, 88.0), |a| cr::exp(a.x), exponential),
        unary("exp(x / 64)", Between(-64.0, 64.0), |a| cr::exp(a.x / 64.0), |x| exponential(x / 64.0)),
        unary("exp2(x)", Between(-125.0, 127.0), |a| cr::exp2(a.x), exponential),
        unary("exp10(x)", Between(-37.0, 38.0), |a| cr::exp10(a.x), loose),
        unary("log(x)", Exponents(126.0), |a| cr::log(a.x), logarithm),
        unary("log(x * 4)", Between(0.0625, 1.0), |a| cr::log(a.x * 4.0), |x| logarithm(x * 4.0)),
        unary("log2(x)", Exponents(126.0), |a| cr::log2(a.x), logarithm),
        unary("log10(x)", Exponents(126.0), |a| cr::log10(a.x), logarithm),
        Relaxed { y: EXPONENT, ..unary("pow(x, y)", Exponents(14.0), |a| cr::pow(a.x, a.y), loose) },
        Relaxed { y: EXPONENT, ..unary("powr(x, y)", Exponents(14.0), |a| cr::pow(a.x, a.y), loose) },
        unary("pow(-x, (T)n)", Exponents(14.0), |a| cr::pow(-a.x, a.n.into()), loose),
        unary("pown(-x, n)", Exponents(14.0), |a| cr::pow(-a.x, a.n.into()), loose),
        unary("rootn(x, n | 1)", Exponents(100.0), |a| cr::pow(a.x, 1.0 / f64::from(a.n | 1)), loose),
    ]
};

fn draw(rng: &mut Rng, domain: Domain) -> f64 {
    FLOAT.round(match domain {
        Domain::Between(low, high) => low + rng.f64() * (high - low),
        Domain::Exponents(most) => ((2.0 * rng.f64() - 1.0) * most).exp2(),
    })
}

fn check(function: &Relaxed, options: &str, count: usize) -> Result<(), Failed> {
    let mut rng = Rng::with_seed(1);
    let sample = |_| {
        let (x, y) = (draw(&mut rng, function.x), draw(&mut rng, function.y));
        Args { x, y, z: 0.0, n: rng.i32(-8..=8), format: FLOAT }
    };
    let samples: Vec<Args> = (0..count).map(sample).collect();
    let results = evaluate(function.call, options, &samples).map_err(|error| format!("{error:#}"))?;
    for (args, result) in samples.into_iter().zip(results) {
        let exact = (function.reference)(args);
        let is_close = match (function.bound)(args.x) {
            Bound::Ulps(most) => FLOAT.ulps(result, exact, exact) <= most,
            Bound::Absolute(most) => (result - exact).abs() <= most,
        };
        if !is_close {
            let Args { x, y, n, .. } = args;
            return Err(format!("at x = {x:e}, y = {y:e}, n = {n}: {result:e}, expected {exact:e}").into());
        }
    }
    Ok(())
}

pub fn trials(count: usize) -> Vec<Trial> {
    let mut trials = Vec::new();
    for options in ["-cl-unsafe-math-optimizations", "-cl-fast-relaxed-math"] {
        for function in FUNCTIONS {
            let name = format!("relaxed/{} {options}", function.call);
            trials.push(Trial::test(name, move || check(function, options, count)));
        }
    }
    trials
}
