//! Runs an OpenCL kernel on plain wgpu, whatever its back end, and checks the result.
//!
//! `cargo run --manifest-path examples/wgpu/Cargo.toml`

use std::collections::HashMap;
use std::error::Error;

use vulcl_wgsl::{Argument, Dispatch, Limits, Program, Range, Resource};
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{Buffer, BufferUsages as Usages};

const SOURCE: &str = r#"
    // Each work-group counts in local memory, and then adds its counts to everyone's.
    kernel void histogram(global const uchar *bytes, global uint *counts, local uint *own, uint bins) {
        for (uint i = get_local_id(0); i < bins; i += get_local_size(0)) own[i] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(own + bytes[get_global_id(0)] % bins);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint i = get_local_id(0); i < bins; i += get_local_size(0)) atomic_add(counts + i, own[i]);
        if (get_global_id(0) == get_global_size(0) - 1) printf("The last group has %d.\n", (int)get_local_size(0));
    }
"#;
const BINS: u32 = 10;
/// No multiple of the work-group's size, so the range takes two dispatches.
const ITEMS: u64 = 100_004;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Gpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

impl Gpu {
    async fn open() -> Result<Self> {
        let adapter = wgpu::Instance::default().request_adapter(&Default::default()).await?;
        let (device, queue) = adapter.request_device(&Default::default()).await?;
        Ok(Self { device, queue })
    }

    /// A buffer that holds `start`, and then zeros.
    fn storage(&self, size: u64, start: &[u8]) -> Buffer {
        let usage = Usages::STORAGE | Usages::COPY_SRC | Usages::COPY_DST;
        let buffer = self.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size,
            usage,
            mapped_at_creation: false,
        });
        self.queue.write_buffer(&buffer, 0, start);
        buffer
    }

    /// A real program would keep each pipeline, by its shader's id.
    fn record(&self, pass: &mut wgpu::ComputePass, dispatch: &Dispatch, buffers: &HashMap<Resource, Buffer>) {
        let source = wgpu::ShaderSource::Wgsl(dispatch.shader.code.as_str().into());
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: Some(vulcl_wgsl::ENTRY_POINT),
            compilation_options: Default::default(),
            cache: None,
        });
        let uniforms =
            BufferInitDescriptor { label: None, contents: &dispatch.uniforms, usage: Usages::UNIFORM };
        let uniforms = self.device.create_buffer_init(&uniforms);
        let entries = dispatch.shader.bindings.iter().map(|binding| {
            let buffer =
                if binding.resource == Resource::Uniforms { &uniforms } else { &buffers[&binding.resource] };
            wgpu::BindGroupEntry { binding: binding.binding, resource: buffer.as_entire_binding() }
        });
        let (layout, entries) = (&pipeline.get_bind_group_layout(0), &Vec::from_iter(entries));
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(
            0,
            &self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }),
            &[],
        );
        let [x, y, z] = dispatch.groups;
        pass.dispatch_workgroups(x, y, z);
    }

    fn read(&self, buffer: &Buffer) -> Result<Vec<u8>> {
        let (sender, receiver) = std::sync::mpsc::channel();
        wgpu::util::DownloadBuffer::read_buffer(&self.device, &self.queue, &buffer.slice(..), move |bytes| {
            _ = sender.send(bytes.map(|bytes| bytes.to_vec()));
        });
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(receiver.recv()??)
    }
}

/// Gives the counts, and what the kernel printed.
fn histogram(gpu: &Gpu, bytes: &[u8]) -> Result<(Vec<u32>, String)> {
    let program = Program::build(SOURCE, "-cl-std=CL3.0", Limits::default())?;
    let (input, counts) = (gpu.storage(ITEMS, bytes), gpu.storage(4 * u64::from(BINS), &[]));
    let arguments = [
        Argument::Buffer { id: 0, size: input.size() },
        Argument::Buffer { id: 1, size: counts.size() },
        Argument::Local(4 * BINS),
        Argument::Value(&BINS.to_le_bytes()),
    ];
    let launch = program.launch(
        "histogram",
        &arguments,
        Range { global: &[ITEMS], local: Some(&[64]), offset: None },
    )?;

    let data = program.data();
    let mut buffers = HashMap::from([
        (Resource::Argument(0), input),
        (Resource::Argument(1), counts),
        (Resource::ProgramData, gpu.storage(data.len() as u64, &data)),
    ]);
    for (resource, contents) in &launch.buffers {
        buffers.insert(*resource, gpu.storage(contents.size, &contents.start));
    }
    let mut encoder = gpu.device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    for dispatch in &launch.dispatches {
        gpu.record(&mut pass, dispatch, &buffers);
    }
    drop(pass);
    gpu.queue.submit([encoder.finish()]);

    let counts = gpu.read(&buffers[&Resource::Argument(1)])?;
    let (printed, _) = program.printed(&gpu.read(&buffers[&Resource::Printf])?);
    Ok((counts.chunks(4).map(bytemuck::pod_read_unaligned).collect(), printed))
}

fn main() -> Result<()> {
    let bytes: Vec<u8> = (0..ITEMS).map(|index| (index * index % 251) as u8).collect();
    let (counts, printed) = histogram(&pollster::block_on(Gpu::open())?, &bytes)?;
    println!("{printed}{counts:?}");
    let expected =
        (0..BINS).map(|bin| bytes.iter().filter(|&&byte| u32::from(byte) % BINS == bin).count() as u32);
    assert_eq!(counts, Vec::from_iter(expected));
    assert_eq!(printed, format!("The last group has {}.\n", ITEMS % 64));
    Ok(())
}

#[test]
fn the_histogram_is_right() -> Result<()> {
    main()
}
