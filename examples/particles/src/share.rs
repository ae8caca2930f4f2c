//! One Vulkan device and one queue, for both wgpu and vulcl.

use std::sync::{Arc, Mutex};

use vulcl::{HostAdapter, vk};
use wgpu::hal::api::Vulkan;

use crate::Result;

/// The family of the queue that wgpu takes.
const FAMILY: u32 = 0;

pub struct Shared {
    pub opencl: vulcl::Device,
    pub device: wgpu::Device,
    pub raw: ash::Device,
    queue: wgpu::Queue,
    lock: Arc<Mutex<()>>,
}

impl Shared {
    pub fn new() -> Result<Self> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        descriptor.flags = wgpu::InstanceFlags::empty();
        let power_preference = wgpu::PowerPreference::HighPerformance;
        let options = wgpu::RequestAdapterOptions { power_preference, ..Default::default() };
        let adapter = pollster::block_on(wgpu::Instance::new(descriptor).request_adapter(&options))?;
        let wanted = wgpu::DeviceDescriptor::default();
        let lock = Arc::new(Mutex::new(()));

        // SAFETY: the device is made with what both want. wgpu owns it, and vulcl is shut down before wgpu is dropped.
        unsafe {
            let hal = adapter.as_hal::<Vulkan>().ok_or("the backend is not Vulkan")?;
            let (instance, physical) = (hal.shared_instance(), hal.raw_physical_device());
            let find = instance.entry().static_fn().get_instance_proc_addr;
            let mut host = HostAdapter::new(
                find,
                instance.raw_instance().handle(),
                instance.instance_api_version(),
                physical,
            )?;

            let extensions = hal.required_device_extensions(wanted.required_features);
            let mut features = hal.physical_device_features(&extensions, wanted.required_features);
            let names: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
            let queues =
                [vk::DeviceQueueCreateInfo::default().queue_family_index(FAMILY).queue_priorities(&[1.0])];
            let info =
                vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&names);
            let mut info = features.add_to_device_create(info);
            host.amend(&mut info);
            let raw = instance.raw_instance().create_device(physical, &info, None)?;

            let ours = lock.clone();
            let opencl =
                host.adopt(raw.handle(), FAMILY, raw.get_device_queue(FAMILY, 0), move |submit| {
                    let _held = ours.lock().unwrap();
                    submit();
                })?;
            let wgpu::DeviceDescriptor { required_features, required_limits, memory_hints, .. } = &wanted;
            let open = hal.device_from_raw(
                raw.clone(),
                None,
                &extensions,
                *required_features,
                required_limits,
                memory_hints,
                FAMILY,
                0,
            )?;
            let (device, queue) = adapter.create_device_from_hal(open, &wanted)?;
            Ok(Self { opencl, device, raw, queue, lock })
        }
    }

    /// Uses wgpu's queue while vulcl does not.
    pub fn with_queue(&self, work: impl FnOnce(&wgpu::Queue)) {
        let _held = self.lock.lock().unwrap();
        work(&self.queue);
    }
}
