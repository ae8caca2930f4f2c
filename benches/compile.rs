//! Times source to SPIR-V, and measures the peak of the heap.
//!
//! `cargo bench --bench compile` runs a small kernel and sources of growing size.
//! `cargo bench --bench compile -- FILE 'OPTIONS'` runs one of yours.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use vulcl::Native;
use vulcl::compiler::{BuildError, Program, SourceFile, Target};

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn grew(bytes: usize) {
    let live = LIVE.fetch_add(bytes, Relaxed).wrapping_add(bytes);
    if live > PEAK.load(Relaxed) {
        PEAK.store(live, Relaxed);
    }
}

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        grew(layout.size());
        // SAFETY: the caller keeps the same contract with us.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        grew(size.wrapping_sub(layout.size()));
        // SAFETY: as above.
        unsafe { System.realloc(pointer, layout, size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

const SMALL: &str =
    "kernel void blend(global float4 *out, global const float4 *in, float weight, uint count) {
    size_t i = get_global_id(0);
    if (i < count) out[i] = mad(in[i], weight, fmax(out[i], 0.0f));
}";

/// One kernel that calls so many functions, each with a macro, a loop, a branch and a private array.
fn generated(functions: usize) -> String {
    let mut source = String::from("#define MIX(a, b) (rotate((a) ^ (b), 7u) * 0x9e3779b1u + (b))\n");
    for i in 0..functions {
        source += &format!(
            "uint f{i}(global const uint *in, uint x) {{
                uint w[4] = {{x, x + {i}, in[{i}], 3}};
                for (uint j = 0; j < (x & 7); j++) w[1] = j & 1 ? MIX(w[1], in[j]) : MIX(w[0], w[2]);
                if (w[1] > {i}) return w[1] - w[3];
                return MIX(w[1], w[2]);
            }}\n"
        );
    }
    let calls: String = (0..functions).map(|i| format!("x = f{i}(v, x);\n")).collect();
    source
        + "kernel void k(global uint *v) { uint x = v[get_global_id(0)];\n"
        + &calls
        + "v[get_global_id(0)] = x; }"
}

/// The time to a linked program, and to the SPIR-V of all its kernels.
fn once(source: SourceFile, options: &str) -> Result<[Duration; 2], BuildError> {
    let target = Target::default();
    let start = Instant::now();
    let program = Program::build(source, options, &target, &Native)?;
    let linked = start.elapsed();
    for index in 0..program.kernels().len() {
        program.kernel_module(index)?;
    }
    Ok([linked, start.elapsed()])
}

fn measure(name: &str, bytes: &[u8], options: &str) -> Result<(), BuildError> {
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < 3 || (times.len() < 200 && start.elapsed() < Duration::from_secs(2)) {
        times.push(once(SourceFile { name, bytes }, options)?.map(|time| time.as_secs_f64() * 1e3));
    }
    let first = times[0][1];
    times.sort_by(|a, b| a[1].total_cmp(&b[1]));
    let ([front, median], best) = (times[times.len() / 2], times[0][1]);
    let peak = (PEAK.load(Relaxed) - before) as f64 / 1e6;
    println!("{first:10.2} {median:10.2} {best:10.2} {front:10.2} {peak:8.1}  {name}");
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("  first ms  median ms    best ms   front ms  heap MB");
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let result = match &args[..] {
        [file, options @ ..] => measure(file, &std::fs::read(file)?, &options.join(" ")),
        [] => measure("small kernel", SMALL.as_bytes(), "").and_then(|()| {
            [100, 1000, 10_000]
                .into_iter()
                .try_for_each(|n| measure(&format!("{n} functions"), generated(n).as_bytes(), ""))
        }),
    };
    result.map_err(|log| {
        eprint!("{log}");
        "the build failed".into()
    })
}
