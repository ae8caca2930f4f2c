//! Command-buffers as Rust programs record them.

use bytemuck::Pod;

use super::typed::Buffer;
use crate::runtime::enqueue::{self, EnqueueOptions, RecordedLaunch, UnsetArguments, event_of};
use crate::runtime::error::Result;
use crate::runtime::launch::NdRange;
use crate::runtime::object::{Event, Kernel, Queue};

/// Commands that are validated once, and run many times in the order of their recording. It keeps their buffers alive.
///
/// ```
/// # use vulcl::*;
/// # let queue = Queue::on_best_device()?;
/// # let context = queue.context();
/// let source = "kernel void add(global int *a, global int *b) { a[get_global_id(0)] += b[get_global_id(0)]; }";
/// let program = Program::from_source(context, source);
/// program.build("")?;
/// let [sums, terms, copy] = [(); 3].map(|()| Buffer::from_slice(context, &[1i32, 2]).unwrap());
/// let kernel = Kernel::new(&program, "add")?;
/// kernel.set_args(&[&sums, &terms])?;
///
/// let mut recorder = Recorder::new(&queue)?;
/// recorder.fill(&terms, 10)?;
/// // SAFETY: the range lies inside both buffers.
/// unsafe { recorder.launch(&kernel, &NdRange::new(&[2], None, None)?) }?;
/// recorder.copy(&sums, &copy)?;
/// let step = recorder.finish()?;
/// for _ in 0..3 {
///     step.enqueue(&queue, &[])?;
/// }
/// assert_eq!(copy.to_vec(&queue)?, [31, 32]);
/// # Ok::<(), Error>(())
/// ```
pub struct CommandBuffer(enqueue::CommandBuffer);

impl CommandBuffer {
    /// Runs the commands, once the events in `after` have completed. Earlier runs need not have ended.
    pub fn enqueue(&self, queue: &Queue, after: &[Event]) -> Result<Event> {
        event_of(queue.replay(&self.0, EnqueueOptions::after(after)))
    }
}

/// A [`CommandBuffer`] that is being recorded.
pub struct Recorder(enqueue::CommandBuffer);

impl Recorder {
    /// The result will serve every queue with the context and the device of this one.
    pub fn new(queue: &Queue) -> Result<Self> {
        enqueue::CommandBuffer::new(queue).map(Self)
    }

    /// Records [`Buffer::fill`].
    pub fn fill<T: Pod>(&mut self, buffer: &Buffer<T>, value: T) -> Result<()> {
        let (memory, pattern) = (buffer.memory(), bytemuck::bytes_of(&value));
        self.0.record(&[], |queue, options| queue.fill(memory, pattern, 0, memory.size(), options)).map(drop)
    }

    /// Records [`Buffer::copy_to`].
    pub fn copy<T: Pod>(&mut self, source: &Buffer<T>, target: &Buffer<T>) -> Result<()> {
        let (source, target) = (source.memory(), target.memory());
        self.0
            .record(&[], |queue, options| queue.copy((source, 0), (target, 0), source.size(), options))
            .map(drop)
    }

    /// Records a launch with the kernel's present arguments.
    ///
    /// # Safety
    /// Every run of it must be one that [`Queue::launch`] allows.
    pub unsafe fn launch(&mut self, kernel: &Kernel, range: &NdRange) -> Result<()> {
        let launch = RecordedLaunch { kernel: kernel.clone(), range: *range };
        self.0.launch(&[], launch, UnsetArguments::Refused).map(drop)
    }

    /// Records [`Queue::launch_checked`].
    pub fn launch_checked(&mut self, kernel: &Kernel, range: &NdRange) -> Result<()> {
        self.0.context().require_checks()?;
        // SAFETY: the kernel must belong to this context, so it was compiled with checks.
        unsafe { self.launch(kernel, range) }
    }

    /// Ends the recording.
    pub fn finish(self) -> Result<CommandBuffer> {
        self.0.finalize().and(Ok(CommandBuffer(self.0)))
    }
}
