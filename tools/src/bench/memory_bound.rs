//! The kernels whose speed is set by how they move data.

use anyhow::Result;

use super::rig::{Launches, Rig, Trial, check_close, check_equal, floats, value, words};
use crate::client::Arg::{Buffer, Local};
use crate::client::Object;

const GROUP: usize = 256;
const SAMPLES: usize = 100_000;

/// `shortfall` takes that many work-items off a round range.
pub fn triad<'a>(rig: &'a Rig, shortfall: usize, local: &[usize]) -> Result<Trial<'a>> {
    let (s, count) = (&rig.session, rig.size(1 << 26, 1 << 14) - shortfall);
    let (b, c) = (floats(1, count, -1.0, 1.0), floats(2, count, -1.0, 1.0));
    let (out, inputs) = (rig.poisoned::<f32>(count)?, [s.buffer(&b)?, s.buffer(&c)?]);
    let options = if local.first().is_some_and(|size| count % size != 0) { "-cl-std=CL3.0" } else { "" };
    let program = s.build(include_str!("kernels/triad.cl"), options)?;
    let mut launches = rig.launches();
    launches.add(
        &program,
        "triad",
        &[Buffer(&out), Buffer(&inputs[0]), Buffer(&inputs[1]), value(&3f32)],
        &[count],
        local,
    )?;
    launches.keep(inputs);
    launches.trial(20, move |_| {
        check_close(&s.read::<f32>(&out, count)?, SAMPLES, 1e-6, |i| f64::from(b[i]) + 3.0 * f64::from(c[i]))
    })
}

pub fn reduction(rig: &Rig) -> Result<Trial<'_>> {
    let (s, count, groups) = (&rig.session, rig.size(1 << 26, 1 << 14), rig.size(1024, 8));
    let data = floats(3, count, 0.0, 1.0);
    let (input, partial, out) = (s.buffer(&data)?, rig.poisoned::<f32>(groups)?, rig.poisoned::<f32>(1)?);
    let program = s.build(include_str!("kernels/reduction.cl"), "")?;
    let mut launches = rig.launches();
    for (from, to, count, groups) in [(&input, &partial, count, groups), (&partial, &out, groups, 1)] {
        let count = count as i32;
        launches.add(
            &program,
            "sum",
            &[Buffer(from), Buffer(to), Local(GROUP * 4), value(&count)],
            &[groups * GROUP],
            &[GROUP],
        )?;
    }
    launches.keep([input, partial]);
    launches.trial(40, move |_| {
        check_close(&s.read::<f32>(&out, 1)?, 1, 1e-5, |_| data.iter().map(|&x| f64::from(x)).sum())
    })
}

/// Adds the launches of an exclusive prefix sum.
fn add_scan(
    rig: &Rig,
    launches: &mut Launches,
    program: &Object,
    from: &Object,
    to: &Object,
    count: usize,
) -> Result<()> {
    let (groups, limit) = (count.div_ceil(GROUP), count as u32);
    let [totals, offsets] = [rig.poisoned::<u32>(groups)?, rig.poisoned::<u32>(groups)?];
    launches.add(
        program,
        "scan_groups",
        &[Buffer(from), Buffer(to), Buffer(&totals), value(&limit)],
        &[groups * GROUP],
        &[GROUP],
    )?;
    if groups > 1 {
        add_scan(rig, launches, program, &totals, &offsets, groups)?;
        launches.add(
            program,
            "add_offsets",
            &[Buffer(to), Buffer(&offsets), value(&limit)],
            &[groups * GROUP],
            &[GROUP],
        )?;
    }
    launches.keep([totals, offsets]);
    Ok(())
}

pub fn scan(rig: &Rig) -> Result<Trial<'_>> {
    let (s, count) = (&rig.session, rig.size(1 << 25, 1 << 12));
    let data = words(4, count);
    let (input, out) = (s.buffer(&data)?, rig.poisoned::<u32>(count)?);
    let mut launches = rig.launches();
    add_scan(rig, &mut launches, &s.build(include_str!("kernels/scan.cl"), "")?, &input, &out, count)?;
    launches.keep([input]);
    launches.trial(10, move |_| {
        let sums = data.iter().scan(0u32, |sum, &x| Some(std::mem::replace(sum, sum.wrapping_add(x))));
        check_equal(&s.read(&out, count)?, sums)
    })
}

pub fn histogram(rig: &Rig) -> Result<Trial<'_>> {
    let (s, count) = (&rig.session, rig.size(1 << 26, 1 << 14));
    let data = words(5, count);
    let (input, bins, limit) = (s.buffer(&data)?, rig.poisoned::<u32>(256)?, count as u32);
    let program = s.build(include_str!("kernels/histogram.cl"), "")?;
    let mut launches = rig.launches();
    launches.add(&program, "clear", &[Buffer(&bins)], &[256], &[])?;
    launches.add(
        &program,
        "histogram",
        &[Buffer(&input), Buffer(&bins), value(&limit)],
        &[rig.size(1024, 8) * GROUP],
        &[GROUP],
    )?;
    launches.keep([input]);
    launches.trial(20, move |_| {
        let mut expected = [0; 256];
        data.iter().flat_map(|word| word.to_le_bytes()).for_each(|byte| expected[usize::from(byte)] += 1);
        check_equal(&s.read(&bins, 256)?, expected)
    })
}

pub fn radix_sort(rig: &Rig) -> Result<Trial<'_>> {
    let (s, count) = (&rig.session, rig.size(1 << 23, 1 << 13));
    let (mut keys, runs) = (words(6, count), count / 32);
    let (input, odd, even) = (s.buffer(&keys)?, rig.poisoned::<u32>(count)?, rig.poisoned::<u32>(count)?);
    let [counts, places] = [rig.poisoned::<u32>(runs * 16)?, rig.poisoned::<u32>(runs * 16)?];
    let program = s.build(concat!(include_str!("kernels/scan.cl"), include_str!("kernels/sort.cl")), "")?;
    let mut launches = rig.launches();
    let mut from = &input;
    for (shift, to) in (0..32u32).step_by(4).zip([&odd, &even].into_iter().cycle()) {
        launches.add(
            &program,
            "count_digits",
            &[Buffer(from), Buffer(&counts), value(&shift)],
            &[runs],
            &[GROUP],
        )?;
        add_scan(rig, &mut launches, &program, &counts, &places, runs * 16)?;
        launches.add(
            &program,
            "scatter",
            &[Buffer(from), Buffer(to), Buffer(&places), value(&shift)],
            &[runs],
            &[GROUP],
        )?;
        from = to;
    }
    launches.keep([input, odd, counts, places]);
    launches.trial(2, move |_| {
        keys.sort_unstable();
        check_equal(&s.read(&even, count)?, keys)
    })
}

pub fn transpose(rig: &Rig) -> Result<Trial<'_>> {
    let (s, size) = (&rig.session, rig.size(8192, 128));
    let data = floats(7, size * size, -1.0, 1.0);
    let (input, out) = (s.buffer(&data)?, rig.poisoned::<f32>(data.len())?);
    let mut launches = rig.launches();
    let program = s.build(include_str!("kernels/transpose.cl"), "")?;
    launches.add(
        &program,
        "transpose",
        &[Buffer(&input), Buffer(&out), value(&(size as i32))],
        &[size, size],
        &[16, 16],
    )?;
    launches.keep([input]);
    launches.trial(20, move |_| {
        check_close(&s.read::<f32>(&out, data.len())?, SAMPLES, 0.0, |i| {
            data[i % size * size + i / size].into()
        })
    })
}

pub fn stencil(rig: &Rig) -> Result<Trial<'_>> {
    let (s, size) = (&rig.session, rig.size(384, 32));
    let data = floats(8, size.pow(3), -1.0, 1.0);
    let (input, out) = (s.buffer(&data)?, rig.poisoned::<f32>(data.len())?);
    let mut launches = rig.launches();
    let program = s.build(include_str!("kernels/stencil.cl"), "")?;
    launches.add(
        &program,
        "stencil",
        &[Buffer(&input), Buffer(&out), value(&(size as i32))],
        &[size; 3],
        &[32, 4, 2],
    )?;
    launches.keep([input]);
    launches.trial(20, move |_| {
        check_close(&s.read::<f32>(&out, data.len())?, SAMPLES, 1e-6, |i| {
            let strides = [1, size, size * size];
            if strides.iter().any(|stride| [0, size - 1].contains(&(i / stride % size))) {
                return data[i].into();
            }
            let around: f64 =
                strides.iter().map(|stride| f64::from(data[i - stride]) + f64::from(data[i + stride])).sum();
            0.4 * f64::from(data[i]) + 0.1 * around
        })
    })
}

pub fn spmv(rig: &Rig) -> Result<Trial<'_>> {
    let (s, rows) = (&rig.session, rig.size(1 << 21, 1 << 10));
    let mut starts = vec![0u32];
    let mut columns = Vec::new();
    // From 4 to 19 entries a row, in a band around the diagonal.
    for (row, word) in words(9, rows).into_iter().enumerate() {
        columns.extend(
            (0..4 + word % 16).map(|entry| ((row + (word.rotate_left(entry) % 1024) as usize) % rows) as u32),
        );
        starts.push(columns.len() as u32);
    }
    let (values, x) = (floats(10, columns.len(), -1.0, 1.0), floats(11, rows, -1.0, 1.0));
    let inputs = [s.buffer(&starts)?, s.buffer(&columns)?, s.buffer(&values)?, s.buffer(&x)?];
    let out = rig.poisoned::<f32>(rows)?;
    let args: Vec<_> = inputs.iter().chain([&out]).map(Buffer).collect();
    let mut launches = rig.launches();
    launches.add(&s.build(include_str!("kernels/spmv.cl"), "")?, "spmv", &args, &[rows], &[GROUP])?;
    launches.keep(inputs);
    launches.trial(20, move |_| {
        let term = |i: u32| f64::from(values[i as usize]) * f64::from(x[columns[i as usize] as usize]);
        check_close(&s.read::<f32>(&out, rows)?, SAMPLES, 1e-5, |row| {
            (starts[row]..starts[row + 1]).map(term).sum()
        })
    })
}
