//! The workloads whose speed is set by the host's side of a driver: launches, transfers and start-up.

use std::hash::{BuildHasher, RandomState};
use std::process::Command;
use std::ptr::{null, null_mut};
use std::rc::Rc;

use anyhow::{Result, ensure};
use opencl_sys::*;

use super::rig::{Rig, Trial, check_equal, words};
use crate::cl;
use crate::client::Arg::{Buffer, Value};
use crate::client::{Object, Range, Session, check};

const ITEMS: usize = 256;
const INCREMENT: &str = include_str!("kernels/increment.cl");

/// Small launches that go round `buffers` buffers, with one `clFinish` after `per_finish` of them.
pub fn launches(rig: &Rig, buffers: usize, per_finish: usize) -> Result<Trial<'_>> {
    let (s, total) = (&rig.session, rig.size(2000, 20));
    let buffers: Vec<Object> =
        (0..buffers.min(total)).map(|_| s.buffer(&[0u32; ITEMS])).collect::<Result<_, _>>()?;
    let buffers = Rc::new(buffers);
    let kernel = s.kernel(&s.build(INCREMENT, "-D STEP=1")?, "increment")?;
    let (range, used) = (Range::new(&[ITEMS], &[ITEMS]), buffers.clone());
    let run = move || {
        for (done, buffer) in (1..=total).zip(used.iter().cycle()) {
            s.set_arg(&kernel, 0, Buffer(buffer))?;
            s.enqueue(&kernel, &range)?;
            if done % per_finish == 0 || done == total {
                s.finish()?;
            }
        }
        Ok(())
    };
    let check = move |runs: u32| {
        let expected = runs * (total / buffers.len()) as u32;
        buffers.iter().try_for_each(|buffer| check_equal(&s.read(buffer, ITEMS)?, [expected; ITEMS]))
    };
    Ok(Trial { run: Box::new(run), check: Box::new(check) })
}

/// As many launches as [`launches`] makes, but by the kernel with this name and its descendants.
pub fn children<'a>(rig: &'a Rig, name: &str) -> Result<Trial<'a>> {
    let (s, total) = (&rig.session, rig.size(2000, 20) as u32);
    let preferred: u32 = s.device.info(CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE)?.value();
    let (queue, buffer) = (s.default_device_queue(preferred as usize)?, Rc::new(s.buffer(&[0u32; ITEMS])?));
    let program = s.build(include_str!("kernels/children.cl"), &format!("-cl-std=CL3.0 -D ITEMS={ITEMS}"))?;
    let kernel = s.kernel(&program, name)?;
    s.set_args(&kernel, &[Buffer(&buffer), Value(&total.to_ne_bytes())])?;
    let run = move || {
        let _default = &queue;
        s.enqueue(&kernel, &Range::new(&[ITEMS], &[ITEMS]))?;
        Ok(s.finish()?)
    };
    let check = move |runs: u32| check_equal(&s.read(&buffer, ITEMS)?, [runs * total; ITEMS]);
    Ok(Trial { run: Box::new(run), check: Box::new(check) })
}

pub fn small_reads(rig: &Rig) -> Result<Trial<'_>> {
    let (s, word) = (&rig.session, words(23, 1));
    let buffer = s.buffer(&word)?;
    let run = move || (0..rig.size(2000, 20)).try_for_each(|_| check_equal(&s.read(&buffer, 1)?, [word[0]]));
    Ok(Trial { run: Box::new(run), check: Box::new(|_| Ok(())) })
}

/// Host memory for a transfer: from the allocator, or mapped from a `CL_MEM_ALLOC_HOST_PTR` buffer.
pub struct HostMemory<'a> {
    session: &'a Session,
    pub words: *mut [u32],
    owner: Owner,
}

enum Owner {
    Vector { _words: Vec<u32> },
    MappedBuffer(Object),
}

impl<'a> HostMemory<'a> {
    pub fn new(s: &'a Session, contents: &[u32], allocation: Allocation) -> Result<Self> {
        if allocation == Allocation::Malloc {
            let mut vector = contents.to_vec();
            return Ok(Self {
                session: s,
                words: vector.as_mut_slice(),
                owner: Owner::Vector { _words: vector },
            });
        }
        let (size, flags, mut status) = (size_of_val(contents), CL_MAP_READ | CL_MAP_WRITE, 0);
        // SAFETY: the buffer has `size` bytes, and the map blocks, so `contents` fits behind its pointer.
        unsafe {
            let buffer = Object::create("clCreateBuffer", s.api.clReleaseMemObject, |status| {
                cl!(s.api, clCreateBuffer(s.context.raw(), CL_MEM_ALLOC_HOST_PTR, size, null_mut(), status))
            })?;
            let (queue, raw) = (s.queue.raw(), buffer.raw());
            let pointer = cl!(
                s.api,
                clEnqueueMapBuffer(queue, raw, CL_TRUE, flags, 0, size, 0, null(), null_mut(), &mut status)
            );
            check("clEnqueueMapBuffer", status)?;
            let words = std::slice::from_raw_parts_mut(pointer.cast(), contents.len());
            words.copy_from_slice(contents);
            Ok(Self { session: s, words, owner: Owner::MappedBuffer(buffer) })
        }
    }

    pub fn words(&self) -> &[u32] {
        // SAFETY: the owner keeps the memory alive, and every transfer into it has ended.
        unsafe { &*self.words }
    }

    fn fill_from(&self, buffer: &Object) -> Result<()> {
        let (s, size) = (self.session, self.words.len() * 4);
        // SAFETY: the memory has `size` bytes, no reference to it is held, and the call blocks.
        Ok(check("clEnqueueReadBuffer", unsafe {
            cl!(
                s.api,
                clEnqueueReadBuffer(
                    s.queue.raw(),
                    buffer.raw(),
                    CL_TRUE,
                    0,
                    size,
                    self.words.cast(),
                    0,
                    null(),
                    null_mut()
                )
            )
        })?)
    }
}

impl Drop for HostMemory<'_> {
    fn drop(&mut self) {
        if let (Owner::MappedBuffer(buffer), s) = (&self.owner, self.session) {
            // SAFETY: the pointer came from mapping this buffer, and is not used again.
            unsafe {
                cl!(
                    s.api,
                    clEnqueueUnmapMemObject(
                        s.queue.raw(),
                        buffer.raw(),
                        self.words.cast(),
                        0,
                        null(),
                        null_mut()
                    )
                )
            };
        }
    }
}

#[derive(PartialEq)]
pub enum Direction {
    Write,
    Read,
}

/// Where the host's side of a transfer comes from.
#[derive(PartialEq)]
pub enum Allocation {
    Malloc,
    Mapped,
}

pub fn transfer(rig: &Rig, direction: Direction, allocation: Allocation) -> Result<Trial<'_>> {
    let writes = direction == Direction::Write;
    let (s, count) = (&rig.session, rig.size(1 << 26, 1 << 16));
    let (data, blank) = (words(24, count), vec![0; count]);
    let (on_host, on_device) = if writes { (&data, &blank) } else { (&blank, &data) };
    let ends = Rc::new((HostMemory::new(s, on_host, allocation)?, s.buffer(on_device)?));
    let used = ends.clone();
    let run = move || {
        let (host, buffer) = &*used;
        if writes {
            s.write(buffer, 0, host.words())?
        } else {
            host.fill_from(buffer)?
        }
        // A blocking write may return as soon as the driver has its own copy.
        Ok(s.finish()?)
    };
    let check = move |_| {
        if writes { check_equal(&s.read(&ends.1, count)?, data) } else { check_equal(ends.0.words(), data) }
    };
    Ok(Trial { run: Box::new(run), check: Box::new(check) })
}

/// Builds and runs a kernel. Its constant is new each time, so that no cache can have seen it.
pub fn first_result(s: &Session) -> Result<()> {
    let step = RandomState::new().hash_one(0) as u32;
    let (program, buffer) = (s.build(INCREMENT, &format!("-D STEP={step}u"))?, s.buffer(&[0u32; ITEMS])?);
    let kernel = s.kernel(&program, "increment")?;
    s.set_arg(&kernel, 0, Buffer(&buffer))?;
    s.enqueue(&kernel, &Range::new(&[ITEMS], &[ITEMS]))?;
    check_equal(&s.read(&buffer, ITEMS)?, [step; ITEMS])
}

pub fn source_to_result(rig: &Rig) -> Result<Trial<'_>> {
    Ok(Trial { run: Box::new(|| first_result(&rig.session)), check: Box::new(|_| Ok(())) })
}

/// A whole process that gets one first result. The process checks it.
pub fn process_to_result(rig: &Rig) -> Result<Trial<'_>> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["bench", "--first-result"]).args(rig.driver.arguments());
    let run = move || {
        let status = command.status()?;
        ensure!(status.success(), "the child process ended with {status}");
        Ok(())
    };
    Ok(Trial { run: Box::new(run), check: Box::new(|_| Ok(())) })
}
