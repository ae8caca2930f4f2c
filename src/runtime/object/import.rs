//! Memory that is imported from another device or process through a file descriptor.

use std::sync::Arc;

use super::{Context, Device, ImageInfo, ImageRequest, MemFlags, Memory, MemoryState};
use crate::compiler::ImageShape;
use crate::runtime::error::{Error, Result};
use crate::runtime::memory::Storage;
use crate::vulkan::Allocation;

impl Storage {
    /// # Safety
    /// As for [`Memory::import`].
    unsafe fn import(context: &Context, device: &Device, descriptor: i32, size: u64) -> Result<Arc<Self>> {
        let (slot, limit) = (context.slot(device)?, device.limits().allocation_size);
        if !(1..=limit).contains(&size) {
            return Err(Error::BufferSize { size, limit });
        }
        if !context.scheduler(slot).device.adapter.can_bind(0, size) {
            return Err(Error::value("size", size, "a device with no addresses needs a multiple of 16"));
        }
        // SAFETY: the caller's promise is passed on.
        let allocation =
            match unsafe { Allocation::import_descriptor(&context.scheduler(slot).device, descriptor, size) }
            {
                Err(error) if error.blames_descriptor() => {
                    return Err(Error::Descriptor("allocation of this size"));
                }
                other => other?,
            };
        let mut storage = Self::new(context.memory(), [size, 1, 1]);
        storage.importer = Some(slot);
        storage.is_foreign = true;
        storage.adopt(slot, allocation);
        Ok(Arc::new(storage))
    }
}

impl Memory {
    /// # Safety
    /// The device imports memory, and the descriptor is the object's once it has been imported.
    pub(crate) unsafe fn import(
        context: &Context,
        device: &Device,
        descriptor: i32,
        flags: MemFlags,
        size: u64,
    ) -> Result<Self> {
        flags.check_foreign()?;
        // SAFETY: the caller's promise is passed on.
        let storage = unsafe { Storage::import(context, device, descriptor, size) }?;
        Ok(Self(Arc::new(MemoryState::new(context, flags, storage))))
    }

    /// A 2D image in plain rows. A tiled one could be read only by knowing all that its maker told the driver.
    ///
    /// # Safety
    /// As for [`Self::import`].
    pub(crate) unsafe fn import_image(
        context: &Context,
        device: &Device,
        descriptor: i32,
        flags: MemFlags,
        request: &ImageRequest,
    ) -> Result<Self> {
        flags.check_foreign()?;
        let ImageRequest { shape, format, size, parent, .. } = *request;
        let (extent, layout) = request.check(context)?;
        if shape != ImageShape::D2 || parent.is_some() {
            return Err(Error::UnsupportedFormat("imported memory".into()));
        }
        // SAFETY: the caller's promise is passed on.
        let storage = unsafe { Storage::import(context, device, descriptor, layout.row_pitch * extent[1]) }?;
        let image = Some(Box::new(ImageInfo { shape, format, size, layout, host_layout: layout }));
        Ok(Self(Arc::new(MemoryState { image, ..MemoryState::new(context, flags, storage) })))
    }
}
