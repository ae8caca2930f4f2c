//! Pipes. `shaders/pipe.cl` has the layout of their memory, which only kernels use.

use std::sync::Arc;

use super::{Context, MemFlags, Memory, MemoryState};
use crate::compiler::pipe;
use crate::runtime::error::{Error, Result};
use crate::runtime::memory::{HostBox, Storage};

/// The packet size that devices allow.
pub const MAX_PACKET_SIZE: u32 = pipe::MAX_PACKET_SIZE;

#[derive(Clone, Copy)]
pub struct PipeInfo {
    pub packet_size: u32,
    pub packets: u32,
}

impl Memory {
    /// An empty pipe with room for `packets`.
    pub(crate) fn new_pipe(
        context: &Context,
        flags: MemFlags,
        packet_size: u32,
        packets: u32,
    ) -> Result<Self> {
        let own_flags = MemFlags::READ_WRITE | MemFlags::HOST_NO_ACCESS;
        if !own_flags.contains(flags) {
            let rule = "a pipe takes only READ_WRITE and HOST_NO_ACCESS";
            return Err(Error::Flags { name: "flags", value: flags.bits(), rule });
        }
        let (size, header) =
            pipe::empty(packet_size, packets).ok_or(Error::PipeSize { packet_size, packets })?;
        let home = context.devices().iter().position(|device| size <= device.limits().allocation_size);
        let home = home.ok_or(Error::OutOfDeviceMemory)?;

        let mut bytes = bytemuck::try_zeroed_vec::<u8>(size as usize).map_err(|()| Error::OutOfHostMemory)?;
        bytes[..size_of_val(&header)].copy_from_slice(bytemuck::bytes_of(&header));
        let mut storage = Storage::new(context.memory(), [size, 1, 1]);
        // SAFETY: the vector has the storage's size, and outlives the call.
        storage.initialize(home, &unsafe { HostBox::new(bytes.as_mut_ptr(), storage.layout()) })?;
        let state = MemoryState::new(context, own_flags, Arc::new(storage));
        Ok(Self(Arc::new(MemoryState { pipe: Some(PipeInfo { packet_size, packets }), ..state })))
    }

    pub(crate) fn pipe(&self) -> Option<PipeInfo> {
        self.0.pipe
    }

    pub(crate) fn as_pipe(&self, name: &'static str) -> Result<PipeInfo> {
        self.pipe().ok_or(Error::MemoryKind { name, expected: "a pipe" })
    }
}
