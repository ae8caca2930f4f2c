//! The kernels that work on images, in 8-bit RGBA.

use std::ptr::{null, null_mut};

use anyhow::Result;
use opencl_sys::*;

use super::rig::{Rig, Trial, check_close, floats, words};
use crate::cl;
use crate::client::Arg::Buffer;
use crate::client::{Object, Session, check};

/// A square image that starts as a copy of `pixels`.
fn image(s: &Session, flags: cl_mem_flags, size: usize, pixels: &[u32]) -> Result<Object> {
    assert_eq!(pixels.len(), size * size);
    let format = cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };
    let (flags, host) = (flags | CL_MEM_COPY_HOST_PTR, pixels.as_ptr().cast_mut().cast());
    // SAFETY: `pixels` holds the whole image, and the driver only reads it, during the call.
    Ok(unsafe {
        Object::create("clCreateImage2D", s.api.clReleaseMemObject, |status| {
            cl!(
                s.api,
                clCreateImage2D(
                    s.context.raw(),
                    flags,
                    (&raw const format).cast_mut(),
                    size,
                    size,
                    0,
                    host,
                    status
                )
            )
        })
    }?)
}

/// The channels of a square image, from 0 to 1.
fn read(s: &Session, image: &Object, size: usize) -> Result<Vec<f32>> {
    let (mut bytes, origin, region) = (vec![0u8; size * size * 4], [0; 3], [size, size, 1]);
    let (queue, host) = (s.queue.raw(), bytes.as_mut_ptr().cast());
    // SAFETY: `bytes` has room for the region, and the call blocks.
    check("clEnqueueReadImage", unsafe {
        cl!(
            s.api,
            clEnqueueReadImage(
                queue,
                image.raw(),
                CL_TRUE,
                origin.as_ptr(),
                region.as_ptr(),
                0,
                0,
                host,
                0,
                null(),
                null_mut()
            )
        )
    })?;
    Ok(bytes.into_iter().map(|byte| f32::from(byte) / 255.0).collect())
}

/// A channel of the pixel nearest to (x, y), from 0 to 1.
fn channel(pixels: &[u32], size: usize, x: i64, y: i64, channel: usize) -> f64 {
    let [x, y] = [x, y].map(|at| at.clamp(0, size as i64 - 1) as usize);
    f64::from(pixels[y * size + x].to_le_bytes()[channel]) / 255.0
}

pub fn convolution(rig: &Rig) -> Result<Trial<'_>> {
    let (s, size) = (&rig.session, rig.size(4096, 64));
    let (pixels, weights) = (words(20, size * size), floats(21, 25, 0.02, 0.04));
    let inputs = [image(s, CL_MEM_READ_ONLY, size, &pixels)?, s.buffer(&weights)?];
    let out = image(s, CL_MEM_WRITE_ONLY, size, &vec![u32::MAX; size * size])?;
    let mut launches = rig.launches();
    let program = s.build(include_str!("kernels/image.cl"), "")?;
    launches.add(
        &program,
        "convolve",
        &[Buffer(&inputs[0]), Buffer(&out), Buffer(&inputs[1])],
        &[size, size],
        &[16, 16],
    )?;
    launches.keep(inputs);
    launches.trial(10, move |_| {
        check_close(&read(s, &out, size)?, 100_000, 1.0 / 255.0, |i| {
            let (x, y) = ((i / 4 % size) as i64, (i / 4 / size) as i64);
            let tap = |(k, &weight)| {
                f64::from(weight) * channel(&pixels, size, x + k % 5 - 2, y + k / 5 - 2, i % 4)
            };
            (0i64..).zip(&weights).map(tap).sum()
        })
    })
}

pub fn resize(rig: &Rig) -> Result<Trial<'_>> {
    let (s, size) = (&rig.session, rig.size(4096, 64));
    let (pixels, new_size) = (words(22, size * size), size * 3 / 4);
    let input = image(s, CL_MEM_READ_ONLY, size, &pixels)?;
    let out = image(s, CL_MEM_WRITE_ONLY, new_size, &vec![u32::MAX; new_size * new_size])?;
    let mut launches = rig.launches();
    let program = s.build(include_str!("kernels/image.cl"), "")?;
    launches.add(&program, "resize", &[Buffer(&input), Buffer(&out)], &[new_size, new_size], &[16, 16])?;
    launches.keep([input]);
    // Hardware filters weigh in steps of 1/256 on each axis, and the result is rounded to 8 bits.
    launches.trial(100, move |_| {
        check_close(&read(s, &out, new_size)?, 100_000, 2.5 / 255.0, |i| {
            let [x, y] = [i / 4 % new_size, i / 4 / new_size]
                .map(|at| (at as f64 + 0.5) * size as f64 / new_size as f64 - 0.5);
            let tap = |(dx, dy): (f64, f64)| {
                let (px, py) = (x.floor() + dx, y.floor() + dy);
                (1.0 - (x - px).abs())
                    * (1.0 - (y - py).abs())
                    * channel(&pixels, size, px as i64, py as i64, i % 4)
            };
            [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)].map(tap).iter().sum()
        })
    })
}
