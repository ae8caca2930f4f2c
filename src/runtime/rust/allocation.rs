//! Shared virtual memory and unified shared memory: arrays whose addresses can be kept in other memory.

use std::ops::Deref;
use std::ptr::NonNull;

use bytemuck::Pod;

use super::typed::{Argument, Buffer, bytes};
use crate::runtime::error::Result;
use crate::runtime::memory::Sharing;
use crate::runtime::object::{Context, Device, Indirect, Kernel, MemFlags, Memory, Reach};

/// An array with an address that never changes, so that kernels can follow pointers into it. Its values start unknown,
/// and it has the methods of a [`Buffer`]. After a drop it lasts for as long as an enqueued command can reach it.
///
/// A device that lacks a kind of allocation refuses it with [`Error::Operation`](crate::Error::Operation).
pub struct Allocation<T: Pod> {
    buffer: Buffer<T>,
    reach: Reach,
}

impl<T: Pod> Allocation<T> {
    fn unified(context: &Context, device: &Device, reach: Reach, len: usize) -> Result<Self> {
        let memory = Memory::unified(context, Some(device), reach, bytes::<T>(len), align_of::<T>() as u64)?;
        Ok(Self { buffer: Buffer::from_memory(memory)?, reach })
    }

    /// Coarse-grained shared virtual memory, which the host uses through commands and [maps](Buffer::map_mut).
    ///
    /// ```
    /// # use vulcl::*;
    /// # let queue = Queue::on_best_device()?;
    /// # let context = queue.context();
    /// let source = "kernel void follow(global int *global *link) { **link += 1; }";
    /// let program = Program::from_source(context, source);
    /// program.build("-cl-std=CL2.0")?;
    /// let (value, link) = (Allocation::<i32>::svm(context, 1)?, Allocation::<u64>::svm(context, 1)?);
    /// value.write(&queue, 0, &[41])?;
    /// link.write(&queue, 0, &[value.address()])?;
    ///
    /// let kernel = Kernel::new(&program, "follow")?;
    /// kernel.set_args(&[&link])?;
    /// kernel.set_reachable(&[value.address()]);
    /// // SAFETY: the link leads to the value.
    /// unsafe { queue.launch(&kernel, &NdRange::new(&[1], None, None)?, &[]) }?;
    /// assert_eq!(value.to_vec(&queue)?, [42]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn svm(context: &Context, len: usize) -> Result<Self> {
        let (size, alignment) = (bytes::<T>(len), align_of::<T>() as u64);
        let memory = Memory::shared(context, MemFlags::READ_WRITE, Sharing::Coarse, size, alignment)?;
        Ok(Self { buffer: Buffer::from_memory(memory)?, reach: Reach::Device })
    }

    /// Unified shared memory that lies on one device, and that only it can use.
    pub fn on_device(context: &Context, device: &Device, len: usize) -> Result<Self> {
        Self::unified(context, device, Reach::Device, len)
    }

    /// Unified shared memory that the device and the host both use at one address, with no map.
    ///
    /// ```
    /// # use vulcl::*;
    /// # let queue = Queue::on_best_device()?;
    /// # let context = queue.context();
    /// let source = "kernel void add(global int *a, global int *b) { a[get_global_id(0)] += b[get_global_id(0)]; }";
    /// let program = Program::from_source(context, source);
    /// program.build("")?;
    /// let sums = Allocation::<i32>::shared(context, queue.device(), 3)?;
    /// let terms = Allocation::<i32>::on_device(context, queue.device(), 3)?;
    /// terms.fill(&queue, 10, &[])?;
    /// let mut on_host = sums.host_pointer().unwrap();
    /// // SAFETY: no command uses the sums yet.
    /// unsafe { on_host.as_mut() }.copy_from_slice(&[1, 2, 3]);
    ///
    /// let kernel = Kernel::new(&program, "add")?;
    /// kernel.set_args(&[&sums, &terms])?;
    /// // SAFETY: the range lies inside both.
    /// unsafe { queue.launch(&kernel, &NdRange::new(&[3], None, None)?, &[]) }?.wait()?;
    /// // SAFETY: the launch has ended.
    /// assert_eq!(unsafe { on_host.as_ref() }, [11, 12, 13]);
    /// assert!(terms.host_pointer().is_none());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn shared(context: &Context, device: &Device, len: usize) -> Result<Self> {
        Self::unified(context, device, Reach::HostAndDevice, len)
    }

    /// The value of a `global` pointer to the first element.
    pub fn address(&self) -> u64 {
        let memory = self.buffer.memory();
        memory.address(memory.home())
    }

    /// The elements, if the allocation is [shared](Self::shared). The host may use them while no command does.
    pub fn host_pointer(&self) -> Option<NonNull<[T]>> {
        if self.reach != Reach::HostAndDevice {
            return None;
        }
        let first = NonNull::new(self.address() as *mut T)?;
        Some(NonNull::slice_from_raw_parts(first, self.buffer.len()))
    }
}

impl<T: Pod> Deref for Allocation<T> {
    type Target = Buffer<T>;

    fn deref(&self) -> &Buffer<T> {
        &self.buffer
    }
}

impl<T: Pod> Drop for Allocation<T> {
    fn drop(&mut self) {
        self.buffer.memory().clone().free();
    }
}

impl<T: Pod> Argument for Allocation<T> {
    fn set_on(&self, kernel: &Kernel, index: usize) -> Result<()> {
        kernel.program().context().check_owns(self.buffer.memory().context(), "the allocation")?;
        kernel.set_pointer(index, self.address())
    }
}

impl Kernel {
    /// Names, by their [addresses](Allocation::address), the allocations that the kernel reaches through pointers in
    /// memory. In checked mode it can reach no others.
    pub fn set_reachable(&self, addresses: &[u64]) {
        self.set_indirect(Indirect::Shared, addresses.to_vec());
    }
}
