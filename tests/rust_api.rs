//! The public Rust API, and what a launch costs in allocations.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::{null, null_mut};

use vulcl::*;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it is the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const ADD: &std::ffi::CStr =
    c"kernel void add(global uchar *v, uchar amount) { v[get_global_id(0)] += amount; }";

#[test]
fn a_kernel_runs_on_a_ragged_range() -> Result<()> {
    let device = Platform::get().devices().first().expect("a device is needed");
    let context = Context::new(std::slice::from_ref(device))?;
    let queue = Queue::new(&context, device, QueueOptions::default())?;
    let program = Program::from_source(&context, ADD.to_bytes());
    program.build("-cl-std=CL3.0")?;
    let (kernel, buffer) = (Kernel::new(&program, "add")?, Memory::buffer(&context, 6)?);
    queue.write(&buffer, 0, &[1, 2, 3, 4, 5, 6])?;
    kernel.set_memory(0, Some(&buffer))?;
    assert!(matches!(kernel.set_value(1, &[1, 2]), Err(Error::ArgSize { index: 1, size: 2, .. })));
    kernel.set_value(1, &[10])?;
    let gate = Event::user(&context);
    // SAFETY: the range lies inside the buffer.
    let launch = unsafe {
        queue.launch(&kernel, &NdRange::new(&[5], Some(&[2]), None)?, std::slice::from_ref(&gate))
    }?;
    assert!(matches!(launch.status(), Status::Queued));
    gate.complete()?;
    let mut found = [0; 6];
    queue.read(&buffer, 0, &mut found)?;
    assert_eq!(found, [11, 12, 13, 14, 15, 6]);
    Ok(())
}

/// Runs a future on this thread, and counts its polls.
fn block_on<T>(future: impl IntoFuture<Output = T>) -> (T, u32) {
    struct Unpark(std::thread::Thread);
    impl std::task::Wake for Unpark {
        fn wake(self: std::sync::Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = std::sync::Arc::new(Unpark(std::thread::current())).into();
    let (mut future, mut polls) = (std::pin::pin!(future.into_future()), 0);
    loop {
        polls += 1;
        match future.as_mut().poll(&mut std::task::Context::from_waker(&waker)) {
            std::task::Poll::Ready(value) => return (value, polls),
            std::task::Poll::Pending => std::thread::park(),
        }
    }
}

#[test]
fn typed_arguments_and_awaited_events() -> Result<()> {
    let queue = Queue::on_best_device()?;
    let source = "kernel void k(global float *v, read_only image2d_t image, local float *row, float factor) {
        int i = get_local_id(0);
        row[i] = read_imagef(image, (int2)(i, 0)).x * factor;
        barrier(CLK_LOCAL_MEM_FENCE);
        v[i] = row[2 - i];
    }";
    let program = Program::from_source(queue.context(), source);
    program.build("")?;
    let (kernel, values) = (Kernel::new(&program, "k")?, Buffer::<f32>::new(queue.context(), 3)?);
    let image = Image::new(queue.context(), ImageSize::D2(3, 1), ChannelOrder::R, ChannelType::Float)?;
    assert!(matches!(image.write(&queue, &[1.0f32]), Err(Error::Value { .. })));
    image.write(&queue, &[1.0f32, 2.0, 3.0])?;
    assert!(matches!(kernel.set_args(&[&image]), Err(Error::MemoryKind { .. })));
    kernel.set_args(&[&values, &image, &Local::of::<f32>(3), &0.5f32])?;

    let gate = [Event::user(queue.context())];
    // SAFETY: the range lies inside every argument.
    let launch = unsafe { queue.launch(&kernel, &NdRange::new(&[3], Some(&[3]), None)?, &gate) }?;
    let opener = std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(50));
        gate[0].complete()
    });
    let (result, polls) = block_on(launch);
    result.and(opener.join().unwrap())?;
    assert!(polls < 5, "the future was polled {polls} times");
    assert_eq!(values.to_vec(&queue)?, [1.5, 1.0, 0.5]);

    let cancelled = values.fill(&queue, 9.0, &[Event::user(queue.context())])?;
    queue.cancel();
    assert!(matches!(block_on(cancelled).0, Err(Error::Cancelled)));
    assert_eq!(values.to_vec(&queue)?, [1.5, 1.0, 0.5]);
    Ok(())
}

#[test]
fn launching_allocates_nothing() {
    const LAUNCHES: u64 = 2000;
    macro_rules! cl {
        ($name:ident($($arg:expr),*)) => {
            // SAFETY: the arguments are live handles, nulls and this function's variables.
            unsafe { dispatch_table().$name.unwrap()($($arg),*) }
        };
    }
    let mut device = null_mut();
    assert_eq!(
        cl!(clGetDeviceIDs(null_mut(), opencl_sys::CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())),
        0
    );
    let context = cl!(clCreateContext(null(), 1, &device, None, null_mut(), null_mut()));
    let queue = cl!(clCreateCommandQueue(context, device, 0, null_mut()));
    let buffer = cl!(clCreateBuffer(context, 0, 64, null_mut(), null_mut()));
    let program = cl!(clCreateProgramWithSource(context, 1, &mut ADD.as_ptr(), null(), null_mut()));
    assert_eq!(cl!(clBuildProgram(program, 0, null(), null(), None, null_mut())), 0);
    let kernel = cl!(clCreateKernel(program, c"add".as_ptr(), null_mut()));
    let round = || {
        let before = ALLOCATIONS.get();
        for amount in 0..LAUNCHES {
            assert_eq!(cl!(clSetKernelArg(kernel, 0, size_of_val(&buffer), (&raw const buffer).cast())), 0);
            assert_eq!(cl!(clSetKernelArg(kernel, 1, 1, (&raw const amount).cast())), 0);
            // Some launches repeat the last one's range, and some do not.
            let items = if amount % 3 == 0 { 63 } else { 64 };
            assert_eq!(
                cl!(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &items, null(), 0, null(), null_mut())),
                0
            );
        }
        assert_eq!(cl!(clFinish(queue)), 0);
        ALLOCATIONS.get() - before
    };
    // Batches are made and grown while they are first needed, and how many are needed depends on timing.
    let counts: Vec<_> = (0..200).map(|_| round()).take_while(|&count| count > 0).collect();
    assert!(counts.len() < 200, "each round of {LAUNCHES} launches allocated: {counts:?}");
}
