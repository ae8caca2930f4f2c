//! The inputs: edge cases in every combination, and seeded random ones.

use super::format::{Format, HALF};
use super::functions::Args;
use fastrand::Rng;
use libm::ldexp;
use std::f64::consts::{FRAC_PI_2, LN_2, LOG10_2};

fn edges(format: Format) -> Vec<f64> {
    let largest = format.step(f64::INFINITY, -1);
    let mut values =
        vec![0.0, f64::INFINITY, f64::NAN, largest, largest / 2.0, format.decode(1), format.decode(3)];
    let integers_from = 1.0 / (format.step(1.0, 1) - 1.0);
    for value in
        [format.min_normal(), 0.5, 1.0, 1.5, 2.0, 3.0, 8.0, FRAC_PI_2, integers_from, 2.0 * integers_from]
    {
        values.extend([-1, 0, 1].map(|places| format.step(value, places)));
    }
    values.iter().flat_map(|&value| [value, -value]).collect()
}

fn random(rng: &mut Rng, format: Format) -> f64 {
    let range = f64::from(format.max_exponent());
    let value = match rng.u8(..10) {
        0 | 1 => format.decode(rng.u64(..)),
        2 => rng.f64() * 1.1,
        3 => rng.f64() * 12.0,
        // Up to where exponentials and gamma overflow and underflow.
        4 => rng.f64() * range * [1.25, 1.25 * LN_2, 1.25 * LOG10_2, 0.35][rng.usize(..4)],
        5 | 6 => (rng.f64() * 70.0 - 35.0).exp2(),
        7 => 1.0 + ldexp(rng.f64() - 0.5, -rng.i32(..).rem_euclid(format.bits as i32)),
        // Beside the zeros and poles of the periodic functions.
        8 => {
            format.step((rng.f64() * 34.0).exp2().floor() * [FRAC_PI_2, 0.5][rng.usize(..2)], rng.i64(-2..=2))
        }
        _ => format.decode(rng.u64(..) >> rng.u32(64 - format.bits + 3..64)),
    };
    format.round(if rng.bool() { value } else { -value })
}

pub fn samples(format: Format, count: usize) -> Vec<Args> {
    let (edges, mut rng) = (edges(format), Rng::with_seed(1));
    let integers = [0, 1, -1, 2, -2, 3, -3, 127, -150, 1024, -1075, 0x100_0001, i32::MAX, i32::MIN];
    let mut all = Vec::new();
    for &x in &edges {
        for (index, &y) in edges.iter().enumerate() {
            for z in [0.0, -0.0, -x * y, edges[rng.usize(..edges.len())]] {
                all.push(Args { x, y, z: format.round(z), n: integers[index % integers.len()], format });
            }
        }
    }
    // The float and the double that are nearest to a multiple of pi/2.
    for x in [ldexp(16_367_173.0, 72), ldexp(6_381_956_970_095_103.0, 797)] {
        all.push(Args { x: format.round(x), ..all[0] });
    }
    for index in 0..count {
        let [x, y, z] = [(); 3].map(|()| random(&mut rng, format));
        let x = if format == HALF { format.decode(index as u64) } else { x };
        // An exponent that spreads x^y over the whole range, and an addend that cancels a product.
        let spread = (rng.f64() * 2.2 - 1.1) * f64::from(format.max_exponent()) / x.abs().log2();
        let (y, n) = if rng.u8(..3) == 0 {
            (format.round(spread), spread as i32)
        } else {
            (y, rng.i32(..) >> rng.u32(18..32))
        };
        let z = if rng.bool() { format.step(-x * y, rng.i64(-2..=2)) } else { z };
        all.push(Args { x, y, z, n, format });
    }
    all
}
