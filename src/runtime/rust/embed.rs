//! Living on the Vulkan device of a host application, such as a graphics engine.

use std::sync::Arc;
use std::time::Duration;

use crate::compiler::{Access, ImageShape};
use crate::runtime::enqueue::{EnqueueOptions, SemaphoreAction, SemaphoreCommand, event_of};
use crate::runtime::error::{Error, Result};
use crate::runtime::memory::Storage;
use crate::runtime::object::{
    self, Context, Device, Event, ImageInfo, ImageRequest, MemFlags, Memory, MemoryState, Queue,
};
use crate::runtime::schedule::{Batch, Fence, Recordable};
use crate::settings::{self, Abilities};
use crate::vulkan::{self, Adapter, Allocation, Point, Use, Wants, vk};

/// No access of a kernel, and no fill, needs more.
const WRAPPED_ALIGNMENT: u64 = 16;

/// A physical device of the host application's own Vulkan instance, from which it will make a device to share.
///
/// ```no_run
/// # use vulcl::*;
/// # unsafe fn share(entry: &ash::Entry, instance: &ash::Instance, physical: vk::PhysicalDevice) -> Result<()> { unsafe {
/// let find = entry.static_fn().get_instance_proc_addr;
/// let mut host = HostAdapter::new(find, instance.handle(), vk::API_VERSION_1_3, physical)?;
/// let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(0).queue_priorities(&[1.0])];
/// let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
/// host.amend(&mut info);
/// let raw = instance.create_device(physical, &info, None).unwrap();
///
/// let device = host.adopt(raw.handle(), 0, raw.get_device_queue(0, 0), |submit| submit())?;
/// // ... contexts, kernels, frames ...
/// device.shut_down()?;
/// raw.destroy_device(None);
/// # Ok(()) } }
/// ```
pub struct HostAdapter {
    adapter: Adapter,
    #[expect(clippy::vec_box, reason = "the host's structures point into them")]
    wants: Vec<Box<Wants>>,
}

impl HostAdapter {
    /// Inspects `physical`. `api_version` is the one that the instance was created with.
    ///
    /// # Errors
    /// If the instance is older than Vulkan 1.1, the device has no compute queue, or a setting is wrong.
    ///
    /// # Safety
    /// The function and the handles are valid, and stay so until every device adopted from this has been shut down.
    pub unsafe fn new(
        get_instance_proc_addr: vk::PFN_vkGetInstanceProcAddr,
        instance: vk::Instance,
        api_version: u32,
        physical: vk::PhysicalDevice,
    ) -> Result<Self> {
        object::initialize();
        if !settings::complaints().is_empty() {
            return Err(Error::Unfit(settings::complaints().join("; ")));
        }
        if api_version < vk::API_VERSION_1_1 {
            return Err(Error::Unfit("its instance is older than Vulkan 1.1".into()));
        }
        // SAFETY: the caller's promise is passed on.
        let adapter = unsafe { Adapter::of_host(get_instance_proc_addr, instance, api_version, physical) };
        Ok(Self { adapter: adapter.map_err(|left_out| Error::Unfit(left_out.reason))?, wants: Vec::new() })
    }

    /// Adds the extensions and features that vulcl wants to the host's own. A feature is turned on in a structure
    /// that the chain has for it, `VkPhysicalDeviceVulkan12Features` and its like included, or else in one that is
    /// added. To learn what is wanted, amend an empty `info` and read it.
    ///
    /// # Safety
    /// `info` is valid, and the feature structures in its chain may be written. Afterwards it points into `self`,
    /// and must not be used once that is dropped.
    pub unsafe fn amend(&mut self, info: &mut vk::DeviceCreateInfo) {
        // SAFETY: the caller's promise is passed on.
        self.wants.push(unsafe { self.adapter.amend(info) });
    }

    /// Makes the host's device an OpenCL device, whose work goes to `queue`.
    ///
    /// `with_queue` must call its argument once, while nobody else uses the queue: with the host's lock held if
    /// the queue is shared. Any thread may call it, so the host must not call vulcl while it holds that lock.
    ///
    /// # Safety
    /// `device` was created from an [amended](Self::amend) info, and `queue` is one of its queues, of this family.
    /// Both stay valid until [`Device::shut_down`] has succeeded.
    pub unsafe fn adopt(
        &self,
        device: vk::Device,
        family: u32,
        queue: vk::Queue,
        with_queue: impl Fn(&mut dyn FnMut()) + Send + Sync + 'static,
    ) -> Result<Device> {
        let adapter = self.adapter.with_family(family);
        let adapter = adapter
            .ok_or_else(|| Error::value("the queue family", family, "it must be one that can compute"))?;
        Device::hosted(adapter, |adapter| {
            // SAFETY: the caller's promise is passed on.
            Ok(unsafe { vulkan::Device::adopt(adapter, device, queue, Box::new(with_queue)) }?)
        })
    }
}

impl Device {
    /// Limits the bytes of device memory that buffers, images and programs may hold together, in all contexts.
    /// Beyond it, allocating fails with [`Error::OutOfDeviceMemory`]. Nothing that exists is taken away.
    pub fn set_memory_budget(&self, bytes: Option<u64>) -> Result<()> {
        self.scheduler().map(|scheduler| scheduler.device.set_budget(bytes.unwrap_or(u64::MAX)))
    }

    /// The bytes that count against the budget.
    pub fn memory_used(&self) -> Result<u64> {
        Ok(self.scheduler()?.device.memory_used())
    }

    /// Limits the time of the kernels that are on the Vulkan queue at once, and so of any one submission. Longer
    /// launches are cut into slices, between which the host's own submissions run.
    ///
    /// Slices are sized by the time that the kernel's last ones took, so the bound can be passed when a kernel
    /// suddenly has more work for each work-item. No slice is less than one work-group for each compute unit.
    pub fn set_time_bound(&self, bound: Option<Duration>) -> Result<()> {
        let nanoseconds = bound.map_or(0, |bound| bound.as_nanos().clamp(1, (u64::MAX / 2).into()) as u64);
        self.scheduler().map(|scheduler| scheduler.pace.set_bound(nanoseconds))
    }
}

/// Some bytes of a Vulkan buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VulkanBuffer {
    /// The buffer, which may hold other objects too.
    pub buffer: vk::Buffer,
    /// Where the bytes start.
    pub offset: u64,
    /// How many there are.
    pub size: u64,
}

impl Context {
    /// The Vulkan device of a context that has only an adopted one.
    fn hosts_device(&self) -> Result<&Arc<vulkan::Device>> {
        let device = &self.scheduler(0).device;
        if !self.has_one_device() || !device.adapter.is_hosted {
            return Err(Error::Operation(
                "Vulkan objects can be shared only in a context of one adopted device",
            ));
        }
        Ok(device)
    }
}

impl Memory {
    /// Wraps bytes of the host's buffer, with no copy. Their offset and their device address are multiples of 16.
    ///
    /// # Safety
    /// The buffer is one of the context's device, has memory, holds these bytes, and has the uses
    /// `SHADER_DEVICE_ADDRESS`, `TRANSFER_SRC` and `TRANSFER_DST`, with `STORAGE_BUFFER` for the first on a device
    /// that has no addresses. It outlives the result and the commands on that, and no other
    /// memory object has the same bytes.
    pub unsafe fn from_vulkan(context: &Context, bytes: VulkanBuffer) -> Result<Self> {
        // SAFETY: the caller's promise is passed on.
        unsafe { Self::wrap_buffer(context, MemFlags::READ_WRITE, bytes) }
    }

    /// # Safety
    /// As for [`Self::from_vulkan`].
    pub(crate) unsafe fn wrap_buffer(
        context: &Context,
        flags: MemFlags,
        bytes: VulkanBuffer,
    ) -> Result<Self> {
        let (device, VulkanBuffer { buffer, offset, size }) = (context.hosts_device()?, bytes);
        flags.check_foreign()?;
        if buffer == vk::Buffer::null() {
            return Err(Error::Null("the Vulkan buffer"));
        }
        let limit = device.adapter.limits.allocation_size;
        if !(1..=limit).contains(&size) {
            return Err(Error::BufferSize { size, limit });
        }
        if !device.adapter.can_bind(offset, size) {
            let rule = "a device with no addresses needs a multiple of 16 that one storage buffer can hold";
            return Err(Error::value("size", size, rule));
        }
        // SAFETY: the caller vouches for the buffer.
        let allocation = unsafe { Allocation::borrow_buffer(device, buffer, offset, size) };
        if !(offset | allocation.address()).is_multiple_of(WRAPPED_ALIGNMENT) {
            return Err(Error::value(
                "offset",
                offset,
                "it and the device address there must be multiples of 16",
            ));
        }
        let mut storage = Storage::new(context.memory(), [size, 1, 1]);
        storage.is_foreign = true;
        storage.adopt(0, allocation);
        Ok(Self(Arc::new(MemoryState::new(context, flags, Arc::new(storage)))))
    }

    /// # Safety
    /// As for [`super::Image::from_vulkan`].
    pub(crate) unsafe fn wrap_image(
        context: &Context,
        flags: MemFlags,
        request: &ImageRequest,
        raw: vk::Image,
    ) -> Result<Self> {
        let device = context.hosts_device()?;
        context.check_images()?;
        flags.check_foreign()?;
        request.check(context)?;
        if raw == vk::Image::null() {
            return Err(Error::Null("the Vulkan image"));
        }
        let ImageRequest { shape, format, size, row_pitch, slice_pitch, parent } = *request;
        if !matches!(shape, ImageShape::D2 | ImageShape::D2Array | ImageShape::D3)
            || (row_pitch, slice_pitch, parent.is_some()) != (0, 0, false)
        {
            let rule = "a wrapped image is 2D, a 2D array or 3D, with no pitches and no parent";
            return Err(Error::ImageDescriptor { size, pitches: (row_pitch, slice_pitch), rule });
        }
        let mut storage = Storage::of_image(context.memory(), request.spec());
        // SAFETY: the caller vouches for the image.
        storage.adopt(0, unsafe { Allocation::borrow_image(device, raw, &request.spec()) });
        let layout = storage.layout();
        let image = Some(Box::new(ImageInfo { shape, format, size, layout, host_layout: layout }));
        Ok(Self(Arc::new(MemoryState { image, ..MemoryState::new(context, flags, Arc::new(storage)) })))
    }

    /// Where a buffer's bytes are on an adopted device, for as long as the object lives. The host may use them
    /// for storage, uniforms, vertices, indices, indirect commands and copies.
    pub fn vulkan_buffer(&self) -> Result<VulkanBuffer> {
        self.context().hosts_device()?;
        let found = self.storage().on(0).buffer_handle();
        let (buffer, start) =
            found.ok_or(Error::MemoryKind { name: "the object", expected: "in a buffer" })?;
        Ok(VulkanBuffer { buffer, offset: start + self.offset(), size: self.size() })
    }

    pub(crate) fn vulkan_image(&self) -> Result<(vk::Image, vk::Format)> {
        self.context().hosts_device()?;
        let (allocation, scheduler) = (self.storage().on(0), self.context().scheduler(0));
        let found = allocation.image_handle();
        let found = found
            .ok_or(Error::MemoryKind { name: "the object", expected: "an image with its own memory" })?;
        scheduler.submit_now(&FirstUse(allocation))?;
        Ok(found)
    }
}

/// An image's first use, which gives it the general layout.
struct FirstUse<'a>(&'a Arc<Allocation>);

impl Recordable for FirstUse<'_> {
    type Prepared = ();

    fn prepare(&self, _: &mut Batch) -> vulkan::Result<()> {
        Ok(())
    }

    fn record(&self, (): (), batch: &mut Batch) {
        batch.list.declare([Use::whole(self.0, Access::READ)].into_iter());
    }
}

impl Queue {
    /// Makes later commands wait, on the device, until the host's timeline semaphore has reached `value`.
    ///
    /// All of vulcl's later work on the device waits, that of other queues too. If the signal is to come from the
    /// Vulkan queue that vulcl has, it must have been submitted before this call, or that queue hangs.
    ///
    /// # Safety
    /// The semaphore is a timeline of the adopted device, and outlives the command.
    pub unsafe fn wait_for(&self, semaphore: vk::Semaphore, value: u64, after: &[Event]) -> Result<Event> {
        // SAFETY: the caller's promise is passed on.
        event_of(unsafe {
            self.timeline(SemaphoreAction::Wait, semaphore, value, EnqueueOptions::after(after))
        })
    }

    /// Sets the host's timeline semaphore to `value` once the earlier commands have run.
    ///
    /// Before it submits a wait for that to the Vulkan queue that vulcl has, the host must call
    /// [`Event::wait_submitted`], or that queue may hang. If the event fails, there is no signal.
    ///
    /// # Safety
    /// As for [`Self::wait_for`], and the semaphore's values rise.
    pub unsafe fn signal(&self, semaphore: vk::Semaphore, value: u64, after: &[Event]) -> Result<Event> {
        // SAFETY: the caller's promise is passed on.
        event_of(unsafe {
            self.timeline(SemaphoreAction::Signal, semaphore, value, EnqueueOptions::after(after))
        })
    }

    /// # Safety
    /// As for [`Self::signal`].
    pub(crate) unsafe fn timeline(
        &self,
        action: SemaphoreAction,
        semaphore: vk::Semaphore,
        value: u64,
        options: EnqueueOptions,
    ) -> Result<Option<Event>> {
        if !self.context().hosts_device()?.adapter.can(Abilities::TIMELINE_SEMAPHORE) {
            return Err(Error::Operation("the device has no timeline semaphores"));
        }
        if semaphore == vk::Semaphore::null() {
            return Err(Error::Null("the Vulkan semaphore"));
        }
        // SAFETY: the caller vouches for the semaphore.
        let points = vec![unsafe { Point::on_timeline(semaphore, value) }];
        // Out of order too, a signal follows all earlier commands, and a wait precedes all later ones.
        let fence = match action {
            SemaphoreAction::Signal => Fence { follows_all: true, precedes_all: false },
            SemaphoreAction::Wait => Fence { follows_all: false, precedes_all: true },
        };
        self.enqueue_on_device_fenced(SemaphoreCommand { action, points }, options, fence)
    }
}
