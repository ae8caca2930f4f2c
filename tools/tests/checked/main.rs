//! Checked mode, through the C API.
//!
//! `SEEDS=0..1000 cargo test -p vulcl-tools --test checked` plants more stray accesses than the default 49.

mod contained;
mod strays;

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use opencl_sys::*;
use strays::{Form, ITEMS, Plan, Route, Victim};
use vulcl_tools::cl;
use vulcl_tools::client::{Arg, Driver, Object, Range, Session};

const CL_CONTEXT_CHECKED_VULCL: cl_context_properties = 0x7663_0001;
const CL_CONTEXT_NO_FILE_ACCESS_VULCL: cl_context_properties = 0x7663_0002;
const GUARD: u32 = 0xcdcd_cdcd;

/// A session whose context has our properties, and what its callback is told.
struct Checked {
    s: Session,
    reports: Receiver<String>,
}

unsafe extern "C" fn listen(text: *const c_char, _: *const c_void, _: usize, sender: *mut c_void) {
    // SAFETY: the text is a C string, and the sender is never freed.
    unsafe { _ = (*sender.cast::<Sender<String>>()).send(CStr::from_ptr(text).to_string_lossy().into()) };
}

impl Checked {
    fn new() -> Self {
        let (device, (sender, reports)) = (Driver::default().open().unwrap(), channel::<String>());
        let (api, id, sender) = (device.api, device.id(), Box::into_raw(Box::new(sender)));
        let properties = [CL_CONTEXT_CHECKED_VULCL, 1, CL_CONTEXT_NO_FILE_ACCESS_VULCL, 1, 0];
        // SAFETY: the lists outlive the calls, and the callback's data is never freed.
        unsafe {
            let context = Object::create("clCreateContext", api.clReleaseContext, |status| {
                cl!(api, clCreateContext(properties.as_ptr(), 1, &id, Some(listen), sender.cast(), status))
            });
            let context = context.unwrap();
            let queue = Object::create("clCreateCommandQueue", api.clReleaseCommandQueue, |status| {
                cl!(api, clCreateCommandQueue(context.raw(), id, 0, status))
            });
            Self { s: Session { api, device, queue: queue.unwrap(), context }, reports }
        }
    }

    fn kernel(&self, source: &str) -> Object {
        let program =
            self.s.build(source, "-cl-std=CL3.0").unwrap_or_else(|error| panic!("{error}\n{source}"));
        self.s.kernel(&program, "k").unwrap()
    }

    /// Runs one group, and gives the report if its event failed.
    fn run(&self, kernel: &Object, items: usize) -> Option<String> {
        let event = self.s.launch(kernel, &Range::new(&[items], &[items])).unwrap();
        self.s.wait(&event).err()?;
        std::iter::repeat_with(|| self.reports.recv_timeout(Duration::from_secs(60)).unwrap())
            .find(|text| text.starts_with("kernel `"))
    }

    fn part(&self, parent: &Object, first_word: usize, words: usize) -> Object {
        let (api, region) = (self.s.api, cl_buffer_region { origin: 4 * first_word, size: 4 * words });
        // SAFETY: the region outlives the call.
        let part = unsafe {
            Object::create("clCreateSubBuffer", api.clReleaseMemObject, |status| {
                cl!(
                    api,
                    clCreateSubBuffer(
                        parent.raw(),
                        0,
                        CL_BUFFER_CREATE_TYPE_REGION,
                        (&raw const region).cast(),
                        status
                    )
                )
            })
        };
        part.unwrap()
    }
}

/// What the report must end with.
fn expected_place(plan: &Plan) -> String {
    let object = match (plan.route, plan.victim) {
        (Route::Memory | Route::Integer, _) => return "in none of the kernel's objects".into(),
        (_, Victim::Buffer) => "argument 1 `data`".into(),
        (_, Victim::ConstantBuffer) => "argument 4 `table`".into(),
        (_, Victim::LocalArgument) => "argument 7 `shared`".into(),
        (_, Victim::PrivateVariable) => "a private variable".into(),
        _ => format!("the {} variable `object`", plan.space()),
    };
    format!("offset {} of {object}, which has {} bytes", plan.index * plan.size, 4 * plan.words)
}

fn plant(c: &Checked, plan: &Plan) -> anyhow::Result<()> {
    // Six parts of one buffer, with guard words all round them.
    let starts = [1, 2, 3, 4, 5, 6].map(|part| 64 * part);
    let mut memory = vec![GUARD; 64 * 8];
    for start in starts {
        memory[start..start + plan.words].iter_mut().zip(1..).for_each(|(word, value)| *word = value);
    }
    let (source, parent, out) = (plan.source(), c.s.buffer(&memory)?, c.s.buffer(&[9u32; 4])?);
    let (kernel, parts) = (c.kernel(&source), starts.map(|start| c.part(&parent, start, plan.words)));
    let run = |index: i64| -> anyhow::Result<_> {
        let (index, locals) = (index.to_ne_bytes(), [(); 3].map(|()| Arg::Local(4 * plan.words)));
        let rest = [Arg::Buffer(&out), Arg::Value(&index), Arg::Value(&[0; 4])];
        c.s.set_args(&kernel, &parts.iter().map(Arg::Buffer).chain(locals).chain(rest).collect::<Vec<_>>())?;
        Ok((c.run(&kernel, ITEMS), c.s.read::<u32>(&out, 2)?))
    };

    let (report, results) = run(plan.index)?;
    let report = report.ok_or_else(|| anyhow::anyhow!("it was not reported"))?;
    let line = source.lines().position(|line| line.ends_with("// here")).unwrap() + 1;
    let verb = if plan.writes { "write" } else { "read" };
    let size =
        if matches!(plan.form, Form::Scalar | Form::Atomic) { plan.size.to_string() } else { String::new() };
    anyhow::ensure!(
        report.starts_with(&format!("kernel `k`, <source>:{line}, work-item ({}, 0, 0): stray ", plan.item))
            && report.contains(&format!("{size}-byte {verb} at "))
            && report.ends_with(&expected_place(plan)),
        "the report is: {report}"
    );
    anyhow::ensure!(results == [0, 0], "it read {} and changed {} words", results[0], results[1]);
    anyhow::ensure!(c.s.read::<u32>(&parent, memory.len())? == memory, "the buffer has changed");

    if plan.route != Route::ConstantIndex {
        // The same access, to the fifth word.
        let (report, results) = run(16 / plan.size)?;
        let reads = !plan.writes || plan.form == Form::Atomic;
        anyhow::ensure!(report.is_none(), "a false report: {report:?}");
        anyhow::ensure!(
            results[0] == if reads { 5 } else { 0 } && (results[1] > 0) == plan.writes,
            "inside: {results:?}"
        );
    }
    Ok(())
}

#[test]
fn planted_accesses_are_reported_and_contained() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..49".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is FIRST..END");
    let c = Checked::new();
    let failure = |seed| {
        let plan = Plan::new(seed);
        plant(&c, &plan).err().map(|error| format!("seed {seed}: {plan:?}: {error}"))
    };
    let failures: Vec<String> = (first.parse().unwrap()..end.parse().unwrap()).filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn only_the_stray_accesses_are_dropped_and_the_first_is_reported() {
    let c = Checked::new();
    let kernel = c.kernel(
        "kernel void k(global int *v, global int *none) {
            v[0] = v[1] + v[4] + 10;
            v[-1] = 7;
            v[2] = *none + *(global int *)((global char *)v + 2);
            v[3]++;
        }",
    );
    let v = c.s.buffer(&[1, 2, 3, 4]).unwrap();
    c.s.set_args(&kernel, &[Arg::Buffer(&v), Arg::NullBuffer]).unwrap();
    assert_eq!(
        c.run(&kernel, 1).unwrap(),
        "kernel `k`, <source>:2, work-item (0, 0, 0): stray 4-byte read at offset 16 of argument 0 `v`, which has 16 bytes"
    );
    assert_eq!(c.s.read::<i32>(&v, 4).unwrap(), [12, 2, 0, 5]);
}

#[test]
fn a_bound_that_holds_for_one_local_size_is_not_trusted_for_another() {
    let c = Checked::new();
    let kernel = c.kernel(
        "kernel void k(global int *out) {
            local int tile[8][2];
            for (int j = 0; j < 2; j++) tile[get_local_id(0)][j] = j + 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            *out = tile[7][1];
        }",
    );
    let out = c.s.buffer(&[0]).unwrap();
    c.s.set_args(&kernel, &[Arg::Buffer(&out)]).unwrap();
    assert_eq!(c.run(&kernel, 8), None);
    let report = c.run(&kernel, 9).unwrap();
    assert!(
        report.contains(
            ":3, work-item (8, 0, 0): stray 4-byte write at offset 64 of the local variable `tile`"
        ),
        "{report}"
    );
}

#[test]
fn a_bound_that_holds_for_one_local_argument_is_not_trusted_for_a_smaller() {
    let c = Checked::new();
    let kernel = c.kernel(
        "kernel void k(global int *out, local int *tile) {
            for (int i = 0; i < (int)get_local_size(0); i++) *out += tile[i] + 1;
        }",
    );
    let out = c.s.buffer(&[0]).unwrap();
    let run = |size| {
        c.s.set_args(&kernel, &[Arg::Buffer(&out), Arg::Local(size)]).map(|()| c.run(&kernel, 16)).unwrap()
    };
    assert_eq!(run(64), None);
    assert!(run(63).unwrap().ends_with("offset 60 of argument 1 `tile`, which has 63 bytes"));
}

#[test]
fn narrow_indices_and_misaligned_accesses_stay_inside() {
    let c = Checked::new();
    let kernel = c.kernel(
        "kernel void k(global int *out, int index) {
            local char before[5], bytes[7];
            for (int i = 0; i < 5; i++) before[i] = 1;
            *(volatile local int *)bytes = 0;
            bytes[index] = 2;
            *out = before[index & 3] + before[4] + ((volatile local char *)bytes)[(char)index];
        }",
    );
    let out = c.s.buffer(&[0]).unwrap();
    for (index, sum) in [(6, 4), (7, 2), (-1, 2), (i32::MIN + 9, 2)] {
        c.s.set_args(&kernel, &[Arg::Buffer(&out), Arg::Value(&index.to_ne_bytes())]).unwrap();
        let is_reported =
            c.run(&kernel, 1).map(|report| report.contains(&format!("write at offset {index} ")));
        assert_eq!((is_reported, c.s.read::<i32>(&out, 1).unwrap()[0]), ((index != 6).then_some(true), sum));
    }
}

#[test]
fn a_generic_pointer_cannot_be_moved_into_another_space() {
    let c = Checked::new();
    let kernel = c.kernel(
        "kernel void k(global int *v, int which) {
            local int shared[4];
            int *p = which ? (int *)shared : (int *)v;
            p += ((intptr_t)(int *)v - (intptr_t)p) / 4;
            *p = 5;
        }",
    );
    let v = c.s.buffer(&[1]).unwrap();
    c.s.set_args(&kernel, &[Arg::Buffer(&v), Arg::Value(&1i32.to_ne_bytes())]).unwrap();
    assert!(c.run(&kernel, 1).is_some());
    assert_eq!(c.s.read::<i32>(&v, 1).unwrap(), [1]);
}

#[test]
fn a_pointer_into_shared_memory_is_held_to_its_allocation() {
    let c = Checked::new();
    let (api, kernel) = (c.s.api, c.kernel("kernel void k(global int *p, int i) { p[i] = p[-4]; }"));
    // SAFETY: the pointer stays inside the allocation, which outlives the launches.
    unsafe {
        let shared = cl!(api, clSVMAlloc(c.s.context.raw(), CL_MEM_READ_WRITE, 64, 0));
        assert_eq!(cl!(api, clSetKernelArgSVMPointer(kernel.raw(), 0, shared.byte_add(16))), CL_SUCCESS);
        let run = |index: i32| {
            c.s.set_arg(&kernel, 1, Arg::Value(&index.to_ne_bytes())).map(|()| c.run(&kernel, 1)).unwrap()
        };
        assert_eq!(run(11), None);
        assert!(run(12).unwrap().ends_with("offset 64 of argument 0 `p`, which has 64 bytes"));
        assert!(run(-5).unwrap().ends_with("offset -4 of argument 0 `p`, which has 64 bytes"));
        cl!(api, clSVMFree(c.s.context.raw(), shared));
    }
}

#[test]
fn rust_gets_the_report_as_a_value() -> vulcl::Result<()> {
    use vulcl::*;
    let devices = &Platform::get().devices()[..1];
    let launch = |options| {
        let context = Context::with_options(devices, options)?;
        let (queue, buffer) =
            (Queue::new(&context, &devices[0], QueueOptions::default())?, Memory::buffer(&context, 40)?);
        let program =
            Program::from_source(&context, "kernel void k(global short *v) {\nv[get_global_id(1)] = 1; }");
        program.build("")?;
        let kernel = Kernel::new(&program, "k")?;
        kernel.set_memory(0, Some(&buffer))?;
        queue.launch_checked(&kernel, &NdRange::new(&[1, 11], None, Some(&[7, 10]))?, &[])
    };
    assert!(matches!(launch(ContextOptions::default()), Err(Error::Operation(_))));
    let event = launch(ContextOptions::UNTRUSTED)?;
    assert!(event.wait().is_err());
    let Status::Failed(Failure::Error(Error::Stray(stray))) = event.status() else {
        panic!("{:?}", event.status())
    };
    assert_eq!((stray.line, stray.work_item, stray.argument), (2, [7, 20, 0], Some(0)));
    assert_eq!((stray.is_write, stray.offset, stray.size, stray.object_size), (true, 40, 2, Some(40)));
    Ok(())
}

#[test]
fn memory_starts_zeroed() {
    let c = Checked::new();
    let (api, kernel) = (
        c.s.api,
        c.kernel(
            "kernel void k(global uint *fresh, global uint *seen, local uchar *given, int zero) {
            local double fixed[70];
            uint own[100], bits = 0;
            for (int i = zero; i < 70; i++) bits |= own[i] | given[i] | (fixed[i] != 0) | fresh[i];
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            for (int i = zero; i < 70; i++) fixed[i] = fresh[i] = own[i] = given[i] = 0xa5;
            atomic_or(seen, bits | (own[zero] - 0xa5));
        }",
        ),
    );
    let seen = c.s.buffer(&[0u32]).unwrap();
    // Each round gets the memory that the last one has dirtied.
    for _ in 0..4 {
        // SAFETY: there is no host pointer.
        let fresh = unsafe {
            Object::create("clCreateBuffer", api.clReleaseMemObject, |status| {
                cl!(api, clCreateBuffer(c.s.context.raw(), CL_MEM_READ_WRITE, 280, null_mut(), status))
            })
        };
        let args =
            [Arg::Buffer(fresh.as_ref().unwrap()), Arg::Buffer(&seen), Arg::Local(70), Arg::Value(&[0; 4])];
        c.s.set_args(&kernel, &args).unwrap();
        assert_eq!(c.run(&kernel, 19), None);
    }
    assert_eq!(c.s.read::<u32>(&seen, 1).unwrap(), [0]);
}

#[test]
fn files_are_out_of_reach() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("own.h");
    std::fs::write(&path, "kernel void k() {}").unwrap();
    let source = format!("#include \"{}\"", path.display());
    let (c, plain) = (Checked::new(), Session::new(Driver::default().open().unwrap(), 0).unwrap());
    assert!(plain.build(&source, "").is_ok());
    assert!(c.s.build(&source, "").err().unwrap().log.contains("file not found"));
    let probe = "#if __has_include(<own.h>)\n#error it was seen\n#endif";
    let options = format!("-I {}", folder.path().display());
    assert!(c.s.build(probe, &options).is_ok() && plain.build(probe, &options).is_err());
}
