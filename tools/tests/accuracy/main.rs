//! Holds every math function to its bound, against CORE-MATH's correctly rounded functions.
//!
//! `ACCURACY_SAMPLES` sets the number of random inputs. `UPDATE_DOCS=1` renews docs/accuracy.md. `DRIVER=browser`
//! measures WebGPU.

#[path = "../browser/mod.rs"]
mod browser;
mod format;
mod functions;
mod relaxed;
mod samples;

use format::{DOUBLE, FLOAT, Format, HALF};
use functions::{Args, FUNCTIONS, Function, INTEGER_LIMIT};
use libtest_mimic::{Arguments, Completion, Failed, Trial};
use opencl_sys::*;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use vulcl::compiler::Quirks;
use vulcl_tools::client::{Arg, Driver, Range, Session};

const FORMATS: [Format; 3] = [HALF, FLOAT, DOUBLE];

static WORST: Mutex<BTreeMap<(&str, &str), f64>> = Mutex::new(BTreeMap::new());

/// Runs a kernel that gives one number for each four.
fn run(source: &str, options: &str, input: &[[u64; 4]]) -> anyhow::Result<Vec<u64>> {
    let (output, range) = (vec![0u64; input.len()], Range::new(&[input.len()], &[]));
    if browser::is_chosen() {
        let launch = browser::Launch::on_buffers(
            &[bytemuck::cast_slice(input), bytemuck::cast_slice(&output)],
            &range,
        );
        let job = browser::Job { source, options, launch: Some(launch), ..Default::default() };
        return Ok(bytemuck::pod_collect_to_vec(&job.run().buffers()?[1]));
    }
    let session = Session::new(Driver::default().open()?, 0)?;
    let buffers = [session.buffer(input)?, session.buffer(&output)?];
    let kernel = session.kernel(&session.build(source, options)?, "k")?;
    session.set_args(&kernel, &buffers.each_ref().map(Arg::Buffer))?;
    session.enqueue(&kernel, &range)?;
    Ok(session.read(&buffers[1], input.len())?)
}

fn evaluate(call: &str, options: &str, samples: &[Args]) -> anyhow::Result<Vec<f64>> {
    let format = samples[0].format;
    let (ty, bits) = (format.name, ["ushort", "uint", "ulong"][format.bits as usize / 32]);
    let source = format!(
        "#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif
        #define LIMIT {INTEGER_LIMIT}
        typedef {ty} T;
        typedef {bits} U;
        T any_zero(T x) {{ return (U)(as_{bits}(x) << 1) == 0 ? (T)0 : x; }}
        kernel void k(global const ulong4 *in, global ulong *out) {{
            ulong4 a = in[get_global_id(0)];
            T x = as_{ty}((U)a.x), y = as_{ty}((U)a.y), z = as_{ty}((U)a.z), t;
            int n = a.w, k;
            out[get_global_id(0)] = as_{bits}((T)({call}));
        }}"
    );
    let encode = |a: &Args| [format.encode(a.x), format.encode(a.y), format.encode(a.z), a.n as u64];
    let input: Vec<_> = samples.iter().map(encode).collect();
    Ok(run(&source, options, &input)?.into_iter().map(|bits| format.decode(bits)).collect())
}

/// The error of `result`, with the specification's allowances where denormals may be flushed.
fn error(function: &Function, bound: f64, args: Args, result: f64, may_flush: bool) -> f64 {
    let format = args.format;
    let is_denormal = |x: f64| x != 0.0 && x.abs() < format.min_normal();
    let against = |args: Args, flushed: bool| {
        let exact = (function.reference)(args);
        let nearly_denormal =
            exact != 0.0 && exact.abs() <= format.step(format.min_normal(), bound.ceil() as i64);
        if may_flush && result == 0.0 && (nearly_denormal || (flushed && exact == 0.0)) {
            return 0.0;
        }
        let exact = if bound == 0.0 { format.round(exact) } else { exact };
        format.ulps(result, exact, if function.name == "lgamma" { exact.abs().max(16.0) } else { exact })
    };
    let choices = |x: f64| if may_flush && is_denormal(x) { vec![x, 0.0, -0.0] } else { vec![x] };
    let mut least = against(args, false);
    if least > 0.5 {
        for x in choices(args.x) {
            for y in choices(args.y) {
                for z in choices(args.z) {
                    least =
                        least.min(against(Args { x, y, z, ..args }, [x, y, z] != [args.x, args.y, args.z]));
                }
            }
        }
    }
    least
}

/// Whether the function may flush denormals. There is no answer if the device lacks the type.
fn may_flush(function: &Function, format: Format) -> anyhow::Result<Option<bool>> {
    if browser::is_chosen() {
        return Ok((format == FLOAT).then_some(true));
    }
    let device = Driver::default().open()?;
    let query = [CL_DEVICE_HALF_FP_CONFIG, CL_DEVICE_SINGLE_FP_CONFIG, CL_DEVICE_DOUBLE_FP_CONFIG];
    let config: u64 = device.info(query[format.bits as usize / 32]).map_or(0, |info| info.value());
    if config == 0 {
        return Ok(None);
    }
    // A fused fma is the driver's own instruction, so it flushes doubles where the driver does.
    let quirks = vulcl::Platform::get().devices()[0].target().quirks;
    let driver_flushes =
        quirks.contains(Quirks::FLUSHES_F64_DENORMALS) && !quirks.contains(Quirks::UNFUSED_FMA);
    Ok(Some(config & CL_FP_DENORM == 0 || (format == DOUBLE && function.name == "fma" && driver_flushes)))
}

fn check(
    function: &'static Function,
    bound: f64,
    options: &str,
    samples: &[Args],
) -> Result<Completion, Failed> {
    let format = samples[0].format;
    let Some(may_flush) = may_flush(function, format)? else {
        return Ok(Completion::ignored_with("the device lacks the type"));
    };
    let results = evaluate(function.call, options, samples).map_err(|error| format!("{error:#}"))?;
    let errors = samples
        .iter()
        .zip(results)
        .map(|(&args, result)| (error(function, bound, args, result, may_flush), args, result));
    let (worst, args, result) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are samples");
    // A double's reference is itself rounded, so the true error may be half an ulp more.
    let worst = if format == DOUBLE && bound > 0.0 { worst + 0.5 } else { worst };
    if options.is_empty() {
        WORST.lock()?.insert((function.name, format.name), worst);
    }
    if worst > bound {
        let (Args { x, y, z, n, .. }, exact) = (args, (function.reference)(args));
        let place = format!("x = {x:e}, y = {y:e}, z = {z:e}, n = {n}");
        return Err(format!(
            "{} is {worst} ulp off at {place}: {result:e}, expected {exact:e}",
            function.call
        )
        .into());
    }
    Ok(Completion::Completed)
}

/// The worst errors of the functions that may have any, as Markdown.
fn table() -> String {
    let worst = WORST.lock().expect("no test panics with the lock held");
    let columns = if browser::is_chosen() { 1..2 } else { 0..3 };
    let names: String = FORMATS[columns.clone()].iter().map(|format| format!(" {} |", format.name)).collect();
    let mut text = format!("| Function |{names}\n|---|{}\n", "---|".repeat(columns.len()));
    for function in
        FUNCTIONS.iter().filter(|function| function.bounds != [0.0; 3] && !function.name.contains('.'))
    {
        let cell = |(format, bound): (Format, f64)| match worst.get(&(function.name, format.name)) {
            Some(worst) => format!(" {:.2} ({bound}) |", (worst * 100.0).ceil() / 100.0),
            None => " |".into(),
        };
        let cells: String =
            columns.clone().map(|index| cell((FORMATS[index], function.bounds[index]))).collect();
        text += &format!("| `{}` |{cells}\n", function.name);
    }
    text
}

fn main() -> anyhow::Result<()> {
    let arguments = Arguments::from_args();
    let count = std::env::var("ACCURACY_SAMPLES").map_or(Ok(1 << 16), |text| text.parse())?;
    let mut trials = Vec::new();
    for (index, format) in FORMATS.into_iter().enumerate() {
        let samples = Arc::new(samples::samples(format, count));
        let mut add = |function: &'static Function, bound, options: &'static str| {
            let (name, samples) = (format!("{}/{}{options}", format.name, function.name), samples.clone());
            trials.push(Trial::ignorable_test(name, move || check(function, bound, options, &samples)));
        };
        for function in FUNCTIONS.iter().filter(|function| !function.bounds[index].is_nan()) {
            add(function, function.bounds[index], "");
            if format == FLOAT && ["divide", "sqrt"].contains(&function.name) {
                add(function, 0.0, " -cl-fp32-correctly-rounded-divide-sqrt");
            }
        }
    }
    trials.extend(relaxed::trials(count));
    let conclusion = libtest_mimic::run(&arguments, trials);
    if arguments.nocapture {
        println!("{}", table());
    }
    if std::env::var_os("UPDATE_DOCS").is_some() && conclusion.num_filtered_out == 0 && !arguments.list {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/accuracy.md");
        let page = std::fs::read_to_string(path)?;
        let table = table();
        let heading = table.split_inclusive('\n').next().expect("a table has a heading");
        let (before, old) = page.split_once(heading).expect("the page has the table");
        let after = old.find("\n\n").map_or("", |end| &old[end + 1..]);
        std::fs::write(path, [before, &table, after].concat())?;
    }
    conclusion.exit()
}
