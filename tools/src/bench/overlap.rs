//! The workloads that gain if a device does several things at once: copies beside kernels, and one queue beside another.

use std::ptr::{null, null_mut};
use std::rc::Rc;

use anyhow::Result;
use opencl_sys::*;

use super::host::{Allocation, Direction, HostMemory};
use super::rig::{Rig, Trial, check_equal, value, words};
use crate::cl;
use crate::client::Arg::Buffer;
use crate::client::{Handle, Object, Range, Session, check};

const SPIN: &str = include_str!("kernels/spin.cl");
const GROUP: usize = 256;
const CHUNKS: usize = 8;

fn spun(word: u32, turns: u32) -> u32 {
    (0..turns).fold(word, |x, _| x.wrapping_mul(x << 1 | 1).wrapping_add(1))
}

/// An in-order queue whose calls do not block. Each takes an event to wait for, and gives its own.
struct Stream<'a> {
    session: &'a Session,
    queue: Object,
}

impl<'a> Stream<'a> {
    fn new(session: &'a Session) -> Result<Self> {
        Ok(Self { session, queue: session.new_queue()? })
    }

    /// `call` gets the queue, the length of the wait list, the list, and the place for the event.
    fn enqueue(
        &self,
        name: &'static str,
        after: Option<&Object>,
        call: impl FnOnce(Handle, u32, *const Handle, *mut Handle) -> i32,
    ) -> Result<Object> {
        let (api, awaited) = (self.session.api, after.map(Object::raw));
        let list = awaited.as_ref().map_or(null(), std::ptr::from_ref);
        // SAFETY: the handle is an event, `create` passes a valid place for the status, and the queue is live.
        unsafe {
            let event = Object::create(name, api.clReleaseEvent, |status| {
                let mut event = null_mut();
                *status = call(self.queue.raw(), after.is_some().into(), list, &mut event);
                event
            })?;
            check("clFlush", cl!(api, clFlush(self.queue.raw())))?;
            Ok(event)
        }
    }

    /// # Safety
    /// The host's words are left to the transfer until it has ended.
    unsafe fn transfer(
        &self,
        direction: Direction,
        buffer: &Object,
        host: *mut [u32],
        after: Option<&Object>,
    ) -> Result<Object> {
        let (api, buffer, size, host) = (self.session.api, buffer.raw(), host.len() * 4, host.cast());
        // SAFETY: the caller vouches for the words.
        unsafe {
            match direction {
                Direction::Write => {
                    self.enqueue("clEnqueueWriteBuffer", after, |queue, count, list, event| {
                        cl!(
                            api,
                            clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, size, host, count, list, event)
                        )
                    })
                }
                Direction::Read => self.enqueue("clEnqueueReadBuffer", after, |queue, count, list, event| {
                    cl!(api, clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, size, host, count, list, event))
                }),
            }
        }
    }

    fn launch(&self, kernel: &Object, items: usize, after: Option<&Object>) -> Result<Object> {
        let (api, kernel) = (self.session.api, kernel.raw());
        // SAFETY: each list of sizes has one entry.
        self.enqueue("clEnqueueNDRangeKernel", after, |queue, count, list, event| unsafe {
            cl!(api, clEnqueueNDRangeKernel(queue, kernel, 1, null(), &items, &GROUP, count, list, event))
        })
    }
}

/// No transfer outlives its memory, even if a call fails halfway.
impl Drop for Stream<'_> {
    fn drop(&mut self) {
        // SAFETY: the queue is live.
        unsafe { cl!(self.session.api, clFinish(self.queue.raw())) };
    }
}

struct Pipeline<'a> {
    /// First, so that they finish before the memory goes.
    streams: Vec<Stream<'a>>,
    source: HostMemory<'a>,
    results: HostMemory<'a>,
    buffers: Vec<Object>,
    kernel: Object,
}

/// Uploads, runs and downloads chunks of pinned memory, on one queue or on one for each step.
pub fn pipeline(rig: &Rig, queues: usize) -> Result<Trial<'_>> {
    let (s, count, turns) = (&rig.session, rig.size(1 << 24, 1 << 10), rig.size(800, 10) as u32);
    let data = words(25, count);
    let pipeline = Rc::new(Pipeline {
        streams: (0..queues).map(|_| Stream::new(s)).collect::<Result<_>>()?,
        source: HostMemory::new(s, &data, Allocation::Mapped)?,
        results: HostMemory::new(s, &vec![0; count], Allocation::Mapped)?,
        buffers: (0..CHUNKS).map(|_| rig.poisoned::<u32>(count)).collect::<Result<_>>()?,
        kernel: s.kernel(&s.build(SPIN, "")?, "spin")?,
    });
    let used = pipeline.clone();
    let run = move || {
        let Pipeline { streams, source, results, buffers, kernel } = &*used;
        let [up, run, down] = [0, 1, 2].map(|step| &streams[step % queues]);
        let mut downloads = Vec::new();
        for buffer in buffers {
            s.set_args(kernel, &[Buffer(buffer), value(&turns)])?;
            // SAFETY: the streams finish before the memory is freed, and it is read only after the last wait.
            unsafe {
                let uploaded = up.transfer(Direction::Write, buffer, source.words, None)?;
                let computed = run.launch(kernel, count, Some(&uploaded))?;
                downloads.push(down.transfer(Direction::Read, buffer, results.words, Some(&computed))?);
            }
        }
        Ok(downloads.iter().try_for_each(|download| s.wait(download))?)
    };
    let check = move |_| {
        let sample = |all: &[u32]| Vec::from_iter(all.iter().copied().step_by(count / 256 + 1));
        let expected = Vec::from_iter(sample(&data).into_iter().map(|word| spun(word, turns)));
        for buffer in &pipeline.buffers {
            check_equal(&sample(&s.read(buffer, count)?), expected.clone())?;
        }
        check_equal(&sample(pipeline.results.words()), expected)
    };
    Ok(Trial { run: Box::new(run), check: Box::new(check) })
}

/// Keeps the session's own queue busy with one work-group.
struct LongKernel<'a> {
    session: &'a Session,
    kernel: Object,
    _buffer: Object,
}

impl<'a> LongKernel<'a> {
    fn new(rig: &'a Rig) -> Result<Self> {
        let s = &rig.session;
        let (kernel, buffer) = (s.kernel(&s.build(SPIN, "")?, "spin")?, s.buffer(&words(26, GROUP))?);
        s.set_args(&kernel, &[Buffer(&buffer), value(&(rig.size(10_000_000, 1000) as u32))])?;
        Ok(Self { session: s, kernel, _buffer: buffer })
    }

    fn beside<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let s = self.session;
        s.enqueue(&self.kernel, &Range::new(&[GROUP], &[GROUP]))?;
        // SAFETY: the queue is live.
        check("clFlush", unsafe { cl!(s.api, clFlush(s.queue.raw())) })?;
        let result = work();
        s.finish()?;
        result
    }
}

/// The call of a non-blocking write of 1 MiB.
pub fn write_call(rig: &Rig) -> Result<Trial<'_>> {
    let (s, long, count) = (&rig.session, LongKernel::new(rig)?, 1 << 18);
    let mut data = words(27, count);
    let buffer = Rc::new(rig.poisoned::<u32>(count)?);
    let (stream, target) = (Stream::new(s)?, buffer.clone());
    let run = move || {
        long.beside(|| {
            // SAFETY: the write is waited for before `data` is used again.
            let write = || unsafe { stream.transfer(Direction::Write, &target, &raw mut data[..], None) };
            Ok(s.wait(&rig.time_only(write)?)?)
        })
    };
    let check = move |_| check_equal(&s.read(&buffer, count)?, words(27, count));
    Ok(Trial { run: Box::new(run), check: Box::new(check) })
}

/// Making a buffer of 1 MiB from host memory.
pub fn create_buffer(rig: &Rig) -> Result<Trial<'_>> {
    let (s, long, data) = (&rig.session, LongKernel::new(rig)?, words(28, 1 << 18));
    let run = move || {
        let buffer = long.beside(|| Ok(rig.time_only(|| s.buffer(&data))?))?;
        check_equal(&s.read(&buffer, data.len())?, data.iter().copied())
    };
    Ok(Trial { run: Box::new(run), check: Box::new(|_| Ok(())) })
}

/// A short kernel and the wait for it.
pub fn short_kernel(rig: &Rig) -> Result<Trial<'_>> {
    let (s, long, data) = (&rig.session, LongKernel::new(rig)?, words(29, GROUP));
    let (stream, kernel, buffer) =
        (Stream::new(s)?, s.kernel(&s.build(SPIN, "")?, "spin")?, s.buffer(&data)?);
    s.set_args(&kernel, &[Buffer(&buffer), value(&1u32)])?;
    let run = move || long.beside(|| rig.time_only(|| Ok(s.wait(&stream.launch(&kernel, GROUP, None)?)?)));
    let check = move |runs| check_equal(&s.read(&buffer, GROUP)?, data.iter().map(|&word| spun(word, runs)));
    Ok(Trial { run: Box::new(run), check: Box::new(check) })
}
