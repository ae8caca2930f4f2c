//! An application of release 0.1.0's Rust API. It must go on compiling and passing as it stands.

use std::time::Duration;

use vulcl::*;

const SOURCE: &str = "kernel void scale(global int *v, local int *spare, int factor) {
    spare[get_local_id(0)] = v[get_global_id(0)] * factor;
    v[get_global_id(0)] = spare[get_local_id(0)];
}";

pub fn main() -> Result<()> {
    compute()?;
    report_a_stray_access()?;
    compile_alone()
}

fn compute() -> Result<()> {
    let device = &Platform::get().devices()[0];
    let context = Context::new(std::slice::from_ref(device))?;
    let mut options = QueueOptions::default();
    options.profiling = true;
    options.out_of_order = false;
    let queue = Queue::new(&context, device, options)?;
    let program = Program::from_source(&context, SOURCE);
    program.build("-cl-std=CL3.0")?;
    assert_eq!(program.kernel_names()?, ["scale"]);

    let values = Buffer::from_slice(&context, &[1, 2, 3, 4, 5])?;
    let kernel = Kernel::new(&program, "scale")?;
    kernel.set_args(&[&values, &Local::of::<i32>(2), &10])?;
    let gate = Event::user(&context);
    let range = NdRange::new(&[3], Some(&[2]), Some(&[1]))?;
    // SAFETY: the range lies inside the buffer.
    let launch = unsafe { queue.launch(&kernel, &range, std::slice::from_ref(&gate)) }?;
    assert!(matches!(launch.status(), Status::Queued));
    gate.complete()?;
    launch.wait()?;
    assert!(launch.duration()? < Duration::from_secs(600));

    let copy = Buffer::<i32>::new(&context, values.len())?;
    values.copy_to(&queue, &copy, &[])?;
    copy.write(&queue, 4, &[-5])?;
    assert_eq!(copy.to_vec(&queue)?, [1, 20, 30, 40, -5]);

    let image = Image::new(&context, ImageSize::D2(2, 1), ChannelOrder::R, ChannelType::Uint16)?;
    image.write(&queue, &[7u16, 8])?;
    assert_eq!(image.to_vec::<u16>(&queue)?, [7, 8]);

    let refused = Event::user(&context);
    let fill = copy.fill(&queue, 0, std::slice::from_ref(&refused))?;
    refused.abort(-3)?;
    assert!(matches!(refused.status(), Status::Failed(Failure::Aborted(-3))));
    assert!(matches!(fill.wait(), Err(Error::DependencyFailed)));
    queue.finish()
}

fn report_a_stray_access() -> Result<()> {
    let device = &Platform::get().devices()[0];
    let context = Context::with_options(std::slice::from_ref(device), ContextOptions::UNTRUSTED)?;
    assert!(context.options().checked && context.options().no_file_access);
    let queue = Queue::new(&context, device, QueueOptions::default())?;
    let program = Program::from_source(&context, "kernel void k(global int *v) { v[get_global_id(0)] = 1; }");
    program.build("")?;
    let (kernel, memory) = (Kernel::new(&program, "k")?, Memory::buffer(&context, 8)?);
    kernel.set_memory(0, Some(&memory))?;
    let launch = queue.launch_checked(&kernel, &NdRange::new(&[3], None, None)?, &[])?;
    let Err(Error::Stray(stray)) = launch.wait() else { panic!("the stray write was not reported") };
    assert_eq!((stray.kernel.as_str(), stray.line, stray.work_item), ("k", 1, [2, 0, 0]));
    assert_eq!((stray.is_write, stray.argument, stray.offset, stray.size), (true, Some(0), 8, 4));
    assert_eq!(stray.object_size, Some(8));
    assert!(stray.to_string().contains(&stray.file));
    Ok(())
}

fn compile_alone() -> Result<()> {
    let compiled = Compiled::new(SOURCE, "", None)?;
    assert_eq!(compiled.kernel_names().collect::<Vec<_>>(), ["scale"]);
    assert_eq!(compiled.spirv("scale")?[0], 0x0723_0203);
    assert!(compiled.log().is_empty() && compiled.binary().starts_with(b"\x7fvulcl"));
    assert!(matches!(Compiled::new("kernel void k() { missing; }", "", None), Err(Error::Build(_))));
    Ok(())
}

// The rest of the API needs only to compile.

const _: fn(&Platform) -> &[LeftOut] = Platform::left_out;
const _: fn(&LeftOut) -> [&String; 2] = |left_out| [&left_out.name, &left_out.reason];
const _: [fn(&Device) -> &str; 2] = [Device::name, Device::driver];
const _: fn(&Device) -> DeviceKind = Device::kind;
const _: fn(&Device) -> u64 = Device::memory_size;
const _: fn(&Device) -> Vec<&'static str> = Device::extensions;
const _: fn(&Device) -> Result<()> = Device::shut_down;
const _: fn(&Device, Option<u64>) -> Result<()> = Device::set_memory_budget;
const _: fn(&Device) -> Result<u64> = Device::memory_used;
const _: fn(&Device, Option<Duration>) -> Result<()> = Device::set_time_bound;
const _: fn(&Context) -> &[Device] = Context::devices;

const _: fn() -> Result<Queue> = Queue::on_best_device;
const _: fn(&Queue) -> &Context = Queue::context;
const _: fn(&Queue) -> &Device = Queue::device;
const _: fn(&Queue) -> Result<()> = Queue::flush;
const _: fn(&Queue) = Queue::cancel;
const _: fn(&Queue, &Memory, u64, &mut [u8]) -> Result<()> = Queue::read;
const _: fn(&Queue, &Memory, u64, &[u8]) -> Result<()> = Queue::write;
const _: fn(&Event) -> &Context = Event::context;
const _: fn(&Event) -> Result<()> = Event::wait_submitted;
const _: fn(Event) -> Completion = Event::into_future;

const _: fn(&Context, Vec<u8>) -> Result<Program> = Program::from_spirv;
const _: fn(&Program, u32, &[u8]) -> Result<()> = Program::specialize;
const _: fn(&Program) -> &Context = Program::context;
const _: fn(&Kernel) -> &str = Kernel::name;
const _: fn(&Kernel, usize, &[u8]) -> Result<()> = Kernel::set_value;
const _: fn(&Kernel, usize, usize) -> Result<()> = Kernel::set_local;
const _: fn(&Memory, &Kernel, usize) -> Result<()> = Argument::set_on;
const _: fn(&Image, &Kernel, usize) -> Result<()> = Argument::set_on;

const _: fn(&Memory) -> u64 = Memory::size;
const _: fn(&Memory) -> &Context = Memory::context;
const _: fn(Memory) -> Result<Buffer<f32>> = Buffer::from_memory;
const _: fn(&Buffer<f32>) -> &Memory = Buffer::memory;
const _: fn(&Buffer<f32>, &Queue, usize, &mut [f32]) -> Result<()> = Buffer::read;

#[expect(dead_code)]
unsafe fn embed(find: vk::PFN_vkGetInstanceProcAddr, info: &mut vk::DeviceCreateInfo) -> Result<Event> {
    // SAFETY: this is never called.
    unsafe {
        let mut host = HostAdapter::new(find, vk::Instance::null(), 0, vk::PhysicalDevice::null())?;
        host.amend(info);
        let device = host.adopt(vk::Device::null(), 0, vk::Queue::null(), |submit| submit())?;
        let context = Context::new(std::slice::from_ref(&device))?;
        let bytes = VulkanBuffer { buffer: vk::Buffer::null(), offset: 0, size: 4 };
        let _: VulkanBuffer = Memory::from_vulkan(&context, bytes)?.vulkan_buffer()?;
        let image = Image::from_vulkan(
            &context,
            vk::Image::null(),
            ImageSize::D1(1),
            ChannelOrder::R,
            ChannelType::Float,
        )?;
        let _: (vk::Image, vk::Format) = image.vulkan_image()?;
        let queue = Queue::new(&context, &device, QueueOptions::default())?;
        let waited = queue.wait_for(vk::Semaphore::null(), 1, &[])?;
        queue.signal(vk::Semaphore::null(), 2, &[waited])
    }
}

#[expect(dead_code)]
fn traits() {
    fn is_shared<T: Send + Sync + 'static>() {}
    fn is_cloned<T: Clone + Send + Sync + 'static>() {}
    fn is_error<T: std::error::Error>() {}
    is_shared::<(Queue, Completion, Compiled, Buffer<f32>, NdRange)>();
    is_cloned::<(Device, Context, Memory, Image, Program, Kernel, Event, Status, Error, StrayAccess)>();
    is_error::<Error>();
}

/// These two enumerations are exhaustive, so they cannot even gain a variant.
#[expect(dead_code)]
fn statuses(status: Status) {
    match status {
        Status::Queued | Status::Submitted | Status::Running | Status::Complete => {}
        Status::Failed(Failure::Aborted(_) | Failure::Error(_)) => {}
    }
}

const _: [DeviceKind; 5] = {
    use DeviceKind::*;
    [DiscreteGpu, IntegratedGpu, VirtualGpu, Other, Cpu]
};
const _: [ImageSize; 2] = [ImageSize::D2Array(1, 1, 1), ImageSize::D3(1, 1, 1)];
const _: &[ChannelOrder] = {
    use ChannelOrder::*;
    &[
        R, A, Rg, Ra, Rgb, Rgba, Bgra, Argb, Intensity, Luminance, Rx, Rgx, Rgbx, Depth, Srgb, Srgbx, Srgba,
        Sbgra, Abgr,
    ]
};
const _: &[ChannelType] = {
    use ChannelType::*;
    &[
        Snorm8,
        Snorm16,
        Unorm8,
        Unorm16,
        Unorm565,
        Unorm555,
        Unorm101010,
        Int8,
        Int16,
        Int32,
        Uint8,
        Uint16,
        Uint32,
        Half,
        Float,
        Unorm1010102,
    ]
};

#[expect(dead_code)]
fn is_of_this_release(error: Error) -> bool {
    use Error::*;
    matches!(
        error,
        Value { name: _, value: _, rule: _ }
            | Null(_)
            | Flags { name: _, value: _, rule: _ }
            | ForeignContext(_)
            | ForeignDevice { device: _, owner: _ }
            | Operation(_)
            | BufferSize { size: _, limit: _ }
            | HostPointer(_)
            | MemoryKind { name: _, expected: _ }
            | OutOfBounds { name: _, offset: _, size: _, limit: _ }
            | RegionOutOfBounds { name: _, origin: _, region: _ }
            | MisalignedSubBuffer { origin: _, alignment: _ }
            | CopyOverlap
            | HostAccess { flags: _, action: _ }
            | ImageFormat { order: _, channel_type: _ }
            | UnsupportedFormat(_)
            | FormatMismatch(_)
            | ImageSize { size: _, limit: _ }
            | ImageDescriptor { size: _, pitches: _, rule: _ }
            | BuildOptions(_)
            | CompileOptions(_)
            | LinkOptions(_)
            | Build(_)
            | Compile(_)
            | Link(_)
            | Binary(_)
            | Spirv(_)
            | NotSpirv
            | SpecId(_)
            | SpecSize { id: _, size: _, given: _ }
            | NoExecutable
            | KernelName(_)
            | KernelDefinition(_)
            | KernelLimit { kernel: _, reason: _ }
            | ArgIndex { kernel: _, index: _, count: _ }
            | ArgSize { kernel: _, index: _, size: _, expected: _ }
            | ArgValue { kernel: _, index: _, expected: _ }
            | ArgMissing { kernel: _, index: _, problem: _ }
            | WorkDimension(_)
            | GlobalOffset { offset: _, size: _ }
            | WorkGroupSize { local: _, rule: _ }
            | WorkItemSize { local: _, limit: _ }
            | SyncPoint(_)
            | DependencyFailed
            | Cancelled
            | ForeignQueue(_)
            | Descriptor(_)
            | NoProfile
            | LoopCap(_)
            | Stray(_)
            | OutOfDeviceMemory
            | OutOfHostMemory
            | DeviceLost
            | Unfit(_)
            | Driver(_)
            | Panic(_)
    )
}
