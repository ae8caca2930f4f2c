//! An OpenCL kernel moves particles and wgpu draws them, on one device and from one buffer. The last frame goes to
//! a PNG, and its pixels are checked: `cargo run -- particles.png`.

mod check;
mod draw;
mod share;

use vulcl::{Buffer, Context, Kernel, NdRange, Program, Queue, VulkanBuffer, vk};
use wgpu::hal::{api::Vulkan, vulkan};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIDE: u32 = 384;
const PARTICLES: u32 = 9000;
const FRAMES: u64 = 60;
const STEP: f32 = 0.04;

/// Three straight arms, scattered by two irrational steps.
fn start() -> Vec<[f32; 2]> {
    let particle = |index: u32| {
        let [along, across] =
            [0.754_877_666, 0.569_840_291].map(|step: f64| (f64::from(index) * step).fract());
        let angle =
            f64::from(index % 3) * std::f64::consts::TAU / 3.0 + 3.5 * (across - 0.5).powi(3) + 0.3 * across;
        [angle.cos(), angle.sin()].map(|side| (side * (0.03 + 0.92 * along)) as f32)
    };
    (0..PARTICLES).map(particle).collect()
}

fn animate(shared: &share::Shared, timeline: vk::Semaphore) -> Result<Vec<u8>> {
    let context = Context::new(std::slice::from_ref(&shared.opencl))?;
    let queue = Queue::new(&context, &shared.opencl, Default::default())?;
    let program = Program::from_source(&context, include_str!("particles.cl"));
    program.build("")?;
    let (kernel, particles) = (Kernel::new(&program, "turn")?, Buffer::from_slice(&context, &start())?);
    kernel.set_args(&[&particles, &STEP])?;

    // wgpu's own buffers have no device address, so it gets ours. A clone keeps that alive for as long as wgpu needs it.
    let (VulkanBuffer { buffer, offset, size }, kept) =
        (particles.memory().vulkan_buffer()?, particles.clone());
    let usage = wgpu::BufferUsages::VERTEX;
    // SAFETY: the buffer is of this device, and has this use and at least this size.
    let vertices = unsafe {
        shared.device.create_buffer_from_hal::<Vulkan>(
            vulkan::Buffer::from_raw_externally_owned(buffer, Box::new(move || drop(kept))),
            &wgpu::BufferDescriptor { label: None, size: offset + size, usage, mapped_at_creation: false },
        )
    };
    let canvas = draw::Canvas::new(&shared.device);

    // The timeline is odd once the particles have moved, and even once they have been drawn.
    for drawn in (0..FRAMES).map(|frame| 2 * frame) {
        // SAFETY: the range is that of the buffer, and the semaphore outlives the queue's work.
        unsafe {
            queue.wait_for(timeline, drawn, &[])?;
            queue.launch(&kernel, &NdRange::new(&[PARTICLES.into()], None, None)?, &[])?;
            queue.signal(timeline, drawn + 1, &[])?.wait_submitted()?;
        }
        let commands = canvas.draw(&shared.device, vertices.slice(offset..));
        shared.with_queue(|queue| {
            // SAFETY: the queue only learns of two semaphores for its next submission.
            let hal = unsafe { queue.as_hal::<Vulkan>() }.expect("the backend is Vulkan");
            hal.add_wait_semaphore(timeline, Some(drawn + 1), vk::PipelineStageFlags::ALL_COMMANDS);
            hal.add_signal_semaphore(timeline, Some(drawn + 2));
            drop(hal);
            queue.submit([commands]);
        });
    }
    canvas.pixels(shared)
}

fn main() -> Result {
    let path = std::env::args().nth(1).unwrap_or("particles.png".into());
    let shared = share::Shared::new()?;
    let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    // SAFETY: vulcl has had timeline semaphores turned on.
    let timeline = unsafe {
        shared.raw.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None)
    }?;
    let pixels = animate(&shared, timeline)?;
    // wgpu lets go of our buffer when it is polled.
    shared.device.poll(wgpu::PollType::wait_indefinitely())?;
    shared.opencl.shut_down()?;
    // SAFETY: both users have finished.
    unsafe { shared.raw.destroy_semaphore(timeline, None) };

    let mut encoder = png::Encoder::new(std::fs::File::create(&path)?, SIDE, SIDE);
    encoder.set_color(png::ColorType::Rgba);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    let lit = check::check(&pixels)?;
    println!("{path}: {lit} pixels are lit, all as expected, on {}", shared.opencl.name());
    Ok(())
}
