//! The kernels whose speed is set by their arithmetic.

use std::f64::consts::TAU;

use anyhow::Result;
use bytemuck::Pod;
use sha2::{Digest, Sha256};

use super::rig::{Rig, Trial, check_close, floats, value};
use crate::client::Arg::{Buffer, Local};

const GROUP: usize = 256;

/// `float` or `double`.
pub trait Real: Pod + From<f32> + Into<f64> {
    const NAME: &str;
    /// For a long sum.
    const TOLERANCE: f64;

    fn random(seed: u64, count: usize, low: f32, high: f32) -> Vec<Self> {
        floats(seed, count, low, high).into_iter().map(Self::from).collect()
    }
}

impl Real for f32 {
    const NAME: &str = "float";
    const TOLERANCE: f64 = 2e-4;
}

impl Real for f64 {
    const NAME: &str = "double";
    const TOLERANCE: f64 = 1e-12;
}

pub fn gemm<T: Real>(rig: &Rig) -> Result<Trial<'_>> {
    let (s, size) = (&rig.session, rig.size(4096, 64));
    let (a, b) = (T::random(12, size * size, -1.0, 1.0), T::random(13, size * size, -1.0, 1.0));
    let (inputs, out) = ([s.buffer(&a)?, s.buffer(&b)?], rig.poisoned::<T>(size * size)?);
    let program = s.build(include_str!("kernels/gemm.cl"), &format!("-D REAL={}", T::NAME))?;
    let mut launches = rig.launches();
    launches.add(
        &program,
        "gemm",
        &[Buffer(&inputs[0]), Buffer(&inputs[1]), Buffer(&out), value(&(size as i32))],
        &[size / 4; 2],
        &[16, 16],
    )?;
    launches.keep(inputs);
    launches.trial(2, move |_| {
        let element =
            |i: usize| (0..size).map(|k| a[i / size * size + k].into() * b[k * size + i % size].into()).sum();
        check_close(&s.read::<T>(&out, size * size)?, 999, T::TOLERANCE, element)
    })
}

pub fn nbody(rig: &Rig) -> Result<Trial<'_>> {
    let (s, count) = (&rig.session, rig.size(1 << 17, 512));
    let bodies = floats(14, count * 4, 0.0, 1.0);
    let (input, out) = (s.buffer(&bodies)?, rig.poisoned::<f32>(count * 4)?);
    let program = s.build(include_str!("kernels/nbody.cl"), "")?;
    let mut launches = rig.launches();
    launches.add(
        &program,
        "accelerate",
        &[Buffer(&input), Buffer(&out), Local(GROUP * 16), value(&(count as i32))],
        &[count],
        &[GROUP],
    )?;
    launches.keep([input]);
    launches.trial(1, move |_| {
        // Per body, since the pulls from all sides nearly cancel and only their sum's absolute error is small.
        let results: Vec<f32> =
            s.read::<f32>(&out, count * 4)?.iter().map(|total| total / count as f32).collect();
        check_close(&results, 200, 1e-4, |i| {
            let pull = |other: &[f32]| {
                let d = [0, 1, 2, 3].map(|axis| {
                    if axis < 3 { f64::from(other[axis] - bodies[i / 4 * 4 + axis]) } else { 0.0 }
                });
                d[i % 4] * f64::from(other[3]) / (d.iter().map(|x| x * x).sum::<f64>() + 0.01).powf(1.5)
            };
            bodies.chunks(4).map(pull).sum::<f64>() / count as f64
        })
    })
}

pub fn fft(rig: &Rig) -> Result<Trial<'_>> {
    const N: usize = 512;
    let (s, count) = (&rig.session, rig.size(1 << 15, 8) * N);
    let data = floats(15, count * 2, -1.0, 1.0);
    let (input, out) = (s.buffer(&data)?, rig.poisoned::<f32>(count * 2)?);
    let mut launches = rig.launches();
    launches.add(
        &s.build(include_str!("kernels/fft.cl"), "")?,
        "fft",
        &[Buffer(&input), Buffer(&out)],
        &[count / 2],
        &[N / 2],
    )?;
    launches.keep([input]);
    launches.trial(10, move |_| {
        check_close(&s.read::<f32>(&out, count * 2)?, 999, 1e-4, |i| {
            let term = |(n, z): (usize, &[f32])| {
                let (sin, cos) = (-TAU * (n * (i / 2 % N)) as f64 / N as f64).sin_cos();
                let (re, im) = (f64::from(z[0]), f64::from(z[1]));
                [re * cos - im * sin, re * sin + im * cos][i % 2]
            };
            data[i / (2 * N) * 2 * N..][..2 * N].chunks(2).enumerate().map(term).sum()
        })
    })
}

pub fn black_scholes(rig: &Rig) -> Result<Trial<'_>> {
    const RATE: f32 = 0.02;
    const VOLATILITY: f32 = 0.3;
    let (s, count) = (&rig.session, rig.size(1 << 24, 1 << 12));
    let data = [floats(16, count, 5.0, 30.0), floats(17, count, 1.0, 100.0), floats(18, count, 0.25, 10.0)];
    let inputs = [s.buffer(&data[0])?, s.buffer(&data[1])?, s.buffer(&data[2])?];
    let out = rig.poisoned::<f32>(count * 2)?;
    let args: Vec<_> =
        inputs.iter().chain([&out]).map(Buffer).chain([value(&RATE), value(&VOLATILITY)]).collect();
    let mut launches = rig.launches();
    launches.add(
        &s.build(include_str!("kernels/black_scholes.cl"), "")?,
        "price",
        &args,
        &[count],
        &[GROUP],
    )?;
    launches.keep(inputs);
    launches.trial(40, move |_| {
        // The distribution by the midpoint rule, which shares nothing with the kernel's formula.
        let normal = |x: f64| {
            let density =
                |step: u32| (-0.5 * (x * (f64::from(step) + 0.5) / 2000.0).powi(2)).exp() / TAU.sqrt();
            0.5 + (0..2000).map(density).sum::<f64>() * x / 2000.0
        };
        check_close(&s.read::<f32>(&out, count * 2)?, 999, 1e-4, |i| {
            let [spot, strike, time] = [0, 1, 2].map(|input| f64::from(data[input][i / 2]));
            let (spread, discounted) =
                (f64::from(VOLATILITY) * time.sqrt(), strike * (-f64::from(RATE) * time).exp());
            let d1 = (spot / discounted).ln() / spread + spread / 2.0;
            spot * normal(d1) - discounted * normal(d1 - spread) + [0.0, discounted - spot][i % 2]
        })
    })
}

pub fn sha256(rig: &Rig) -> Result<Trial<'_>> {
    let (s, count) = (&rig.session, rig.size(1 << 24, 1 << 10));
    let out = rig.poisoned::<u32>(count)?;
    let mut launches = rig.launches();
    launches.add(
        &s.build(include_str!("kernels/sha256.cl"), "")?,
        "sha256",
        &[Buffer(&out)],
        &[count],
        &[GROUP],
    )?;
    launches.trial(5, move |_| {
        check_close(&s.read::<u32>(&out, count)?, 100_000, 0.0, |i| {
            let digest = Sha256::digest((i as u32).to_be_bytes());
            digest.as_chunks::<4>().0.iter().fold(0, |folded, &word| folded ^ u32::from_be_bytes(word)).into()
        })
    })
}

/// The throughput of one expression in `x` and `y`, which `reference` computes too.
pub fn math<'a, T: Real>(
    rig: &'a Rig,
    expression: &str,
    reference: fn(f64, f64) -> f64,
) -> Result<Trial<'a>> {
    const STEPS: u32 = 256;
    const Y: f32 = 1.7;
    let (s, count) = (&rig.session, rig.size(1 << 22, 1 << 8));
    let data = T::random(19, count, 0.1, 4.0);
    let (input, out) = (s.buffer(&data)?, rig.poisoned::<T>(count)?);
    let source = format!("#define F {expression}\n{}", include_str!("kernels/math.cl"));
    let program = s.build(&source, &format!("-D REAL={} -D STEPS={STEPS}", T::NAME))?;
    let mut launches = rig.launches();
    launches.add(
        &program,
        "apply",
        &[Buffer(&input), Buffer(&out), value(&T::from(Y))],
        &[count],
        &[GROUP],
    )?;
    launches.keep([input]);
    launches.trial(2, move |_| {
        let sum = |i: usize| {
            (0..STEPS).map(|step| reference(data[i].into() + f64::from(step) / 32.0, Y.into())).sum()
        };
        check_close(&s.read::<T>(&out, count)?, 999, T::TOLERANCE, sum)
    })
}
