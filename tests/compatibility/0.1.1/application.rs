//! An application of what release 0.1.1 added to the Rust API. It must go on compiling and passing as it stands.

use vulcl::*;

const SOURCE: &str = "
kernel void follow(global int *global *link) { **link += 1; }
kernel void sample(image2d_t image, sampler_t sampler, global float *red) {
    *red = read_imagef(image, sampler, (float2)(1.25f, 0.5f)).x;
}
kernel void produce(write_only pipe int numbers) { int n = get_global_id(0); write_pipe(numbers, &n); }
kernel void consume(read_only pipe int numbers, global int *sum) { for (int n; !read_pipe(numbers, &n);) *sum += n; }
kernel void parent(queue_t queue, global int *v) {
    enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(2), ^{ v[get_global_id(0)] = 9; });
}
kernel void increment(global int *v) { v[get_global_id(0)] += 1; }";

pub fn main() -> Result<()> {
    let device = &Platform::get().devices()[0];
    let context = Context::new(std::slice::from_ref(device))?;
    let mut options = QueueOptions::default();
    options.priority = Priority::High;
    let queue = Queue::new(&context, device, options)?;
    let program = Program::from_source(&context, SOURCE);
    program.build("-cl-std=CL2.0")?;
    map(&queue)?;
    follow_a_pointer(&queue, &program)?;
    sample(&queue, &program)?;
    pass_through_a_pipe(&queue, &program)?;
    enqueue_a_child(&queue, device, &program)?;
    replay(&queue, &program)?;
    plan_for_webgpu();
    Ok(())
}

fn run(queue: &Queue, kernel: &Kernel, size: u64, arguments: &[&dyn Argument]) -> Result<()> {
    kernel.set_args(arguments)?;
    // SAFETY: each caller gives its kernel the room that it uses.
    unsafe { queue.launch(kernel, &NdRange::new(&[size], None, None)?, &[]) }?.wait()
}

fn map(queue: &Queue) -> Result<()> {
    let values = Buffer::from_slice(queue.context(), &[1, 2, 3, 4])?;
    let middle = values.slice(0..3)?;
    // SAFETY: no command uses the buffer meanwhile.
    let mut mapped: MappedMut<i32> = unsafe { middle.map_mut(queue, 1..3) }?;
    mapped.copy_from_slice(&[20, 30]);
    mapped.unmap()?;
    // SAFETY: likewise.
    let mapped: Mapped<i32> = unsafe { values.map(queue, 0..4) }?;
    assert_eq!(*mapped, [1, 20, 30, 4]);
    Ok(())
}

fn follow_a_pointer(queue: &Queue, program: &Program) -> Result<()> {
    let value = Allocation::<i32>::svm(queue.context(), 1)?;
    let link = Allocation::<u64>::svm(queue.context(), 1)?;
    value.write(queue, 0, &[41])?;
    link.write(queue, 0, &[value.address()])?;
    let kernel = Kernel::new(program, "follow")?;
    kernel.set_reachable(&[value.address()]);
    run(queue, &kernel, 1, &[&link])?;
    assert_eq!(value.to_vec(queue)?, [42]);
    Ok(())
}

fn sample(queue: &Queue, program: &Program) -> Result<()> {
    let image = Image::new(queue.context(), ImageSize::D2(2, 1), ChannelOrder::R, ChannelType::Float)?;
    image.write(queue, &[10.0f32, 20.0])?;
    let (kernel, red) = (Kernel::new(program, "sample")?, Buffer::<f32>::new(queue.context(), 1)?);
    let repeating = Sampler::nearest(Addressing::Repeat).normalized();
    for (sampler, expected) in [(repeating, 10.0), (Sampler::linear(Addressing::ClampToEdge), 17.5)] {
        run(queue, &kernel, 1, &[&image, &sampler, &red])?;
        assert_eq!(red.to_vec(queue)?, [expected]);
    }
    Ok(())
}

fn pass_through_a_pipe(queue: &Queue, program: &Program) -> Result<()> {
    let (pipe, sum) = (Pipe::<i32>::new(queue.context(), 10)?, Buffer::from_slice(queue.context(), &[0])?);
    run(queue, &Kernel::new(program, "produce")?, 10, &[&pipe])?;
    run(queue, &Kernel::new(program, "consume")?, 1, &[&pipe, &sum])?;
    assert_eq!(sum.to_vec(queue)?, [45]);
    Ok(())
}

fn enqueue_a_child(queue: &Queue, device: &Device, program: &Program) -> Result<()> {
    let mut options = DeviceQueueOptions::default();
    options.size = Some(1 << 16);
    options.profiling = false;
    let device_queue = DeviceQueue::new(queue.context(), device, options)?;
    let values = Buffer::from_slice(queue.context(), &[0, 0, 0])?;
    run(queue, &Kernel::new(program, "parent")?, 1, &[&device_queue, &values])?;
    assert_eq!(values.to_vec(queue)?, [9, 9, 0]);
    Ok(())
}

fn replay(queue: &Queue, program: &Program) -> Result<()> {
    let (values, copy) = (Buffer::<i32>::new(queue.context(), 2)?, Buffer::<i32>::new(queue.context(), 2)?);
    let kernel = Kernel::new(program, "increment")?;
    kernel.set_args(&[&values])?;
    let mut recorder = Recorder::new(queue)?;
    recorder.fill(&values, 6)?;
    // SAFETY: the range lies inside the buffer.
    unsafe { recorder.launch(&kernel, &NdRange::new(&[2], None, None)?) }?;
    recorder.copy(&values, &copy)?;
    let commands: CommandBuffer = recorder.finish()?;
    commands.enqueue(queue, &[])?.wait()?;
    assert_eq!(copy.to_vec(queue)?, [7, 7]);
    Ok(())
}

fn plan_for_webgpu() {
    use vulcl_wgsl::{Argument, ENTRY_POINT, Limits, Program, Range};
    let source = "kernel void scale(global float *v, float factor) { v[get_global_id(0)] *= factor; }";
    let program = Program::build(source, "", Limits::default()).unwrap();
    assert_eq!(program.kernels()[0].parameters[1].name, "factor");
    let arguments = [Argument::Buffer { id: 0, size: 512 }, Argument::Value(&10f32.to_le_bytes())];
    let launch =
        program.launch("scale", &arguments, Range { global: &[128], local: None, offset: None }).unwrap();
    assert_eq!(launch.dispatches.iter().map(|dispatch| dispatch.size[0]).sum::<u32>(), 128);
    assert!(launch.dispatches[0].shader.code.contains(ENTRY_POINT));
}
