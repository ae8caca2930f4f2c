//! Random kernels of loops over global and local memory, with floats, each launched several times with other ranges,
//! scalars and aliasing. Variants that are off, on and forced must give the same bits, and those of the C compiler
//! wherever both languages fix them.

mod in_browser;
mod indices;
mod kernel;
mod launches;
mod values;

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use kernel::Program;
use launches::{BUFFERS, LOCAL_ROW, Launch, MOST_LOCAL, Numbering, SHIFT, WORDS, input, scalars};
use vulcl_tools::client::{Arg, Object, Range, Result, Session};

/// The values of `VULCL_VARIANTS`. It is read once, so each has a process of its own.
const MODES: [&str; 3] = ["0", "1", "force"];
/// Tells such a process where its results go.
const RESULTS: &str = "RANDOM_LOOP_RESULTS";
const TEST: &str = "loops::random_loops_agree_in_every_variant";
const LAUNCH_WORDS: usize = BUFFERS * WORDS;

/// For each launch of each program in turn: whether its floats stayed ordinary, and then its buffers.
fn reference(programs: &[Program], folder: &Path) -> Vec<u32> {
    let mut source = format!(
        "#define BUFFERS {BUFFERS}\n#define WORDS {WORDS}\n#define MOST_LOCAL {MOST_LOCAL}\n#define LOCAL_ROW {LOCAL_ROW}\n{}",
        include_str!("host.h")
    );
    let mut calls = String::new();
    for Program { seed, shape, source: kernel, launches } in programs {
        source += kernel;
        let locals = if shape.has_groups { ", scratch[0], scratch[1]" } else { "" };
        for (index, launch) in launches.iter().enumerate() {
            let (name, [offset, _], [width, height]) =
                (format!("k{seed}_{index}"), launch.offset, launch.size);
            let range =
                format!("(Range){{{{{offset}}}, {{{width}, {height}}}, {}}}", launch.local.unwrap_or(1));
            writeln!(source, "static void {name}(void) {{ k{seed}({}{locals}); }}", launch.arguments())
                .unwrap();
            writeln!(calls, "launch({name}, {range}, \"{name}\");").unwrap();
        }
    }
    fs::write(folder.join("input"), bytemuck::cast_slice(&input())).unwrap();
    crate::run_as_c(&format!("{source}int main(void) {{\n{calls}}}\n"), folder)
}

fn scalar_arguments(launch: &Launch) -> Vec<Vec<u8>> {
    let values = launch
        .values
        .iter()
        .zip(scalars())
        .map(|(value, scalar)| value.to_le_bytes()[..scalar.bytes].to_vec());
    let words = [launch.total() as u32, launch.has_maybe.into(), 0.75f32.to_bits()];
    values.chain(words.map(|word| word.to_le_bytes().to_vec())).collect()
}

fn range(program: &Program, launch: &Launch) -> Range {
    let dimensions = if program.shape.numbering == Numbering::TwoDimensional { 2 } else { 1 };
    Range {
        global: launch.size[..dimensions].to_vec(),
        local: launch.local.map_or(Vec::new(), |local| [local, 1][..dimensions].to_vec()),
        offset: launch.offset[..dimensions].to_vec(),
    }
}

/// What one launch leaves in its buffers.
fn run(
    session: &Session,
    kernel: &Object,
    program: &Program,
    launch: &Launch,
    input: &[u32],
) -> Result<Vec<u32>> {
    let buffers: Vec<Object> =
        input.chunks(WORDS).map(|words| session.buffer(words)).collect::<Result<_>>()?;
    let shift = |buffer| session.sub_buffer(buffer, 4 * SHIFT, 4 * (WORDS - SHIFT));
    let shifted: Vec<Object> = buffers.iter().map(shift).collect::<Result<_>>()?;
    let place = |place: launches::Place| {
        Arg::Buffer(&if place.is_shifted { &shifted } else { &buffers }[place.buffer])
    };
    let mut args = launch.places.map(place).to_vec();
    args.extend([Arg::Buffer(&buffers[3]), Arg::Buffer(&buffers[4])]);
    args.push(if launch.has_maybe { Arg::Buffer(&buffers[3]) } else { Arg::NullBuffer });
    let values = scalar_arguments(launch);
    args.extend(values.iter().map(|bytes| Arg::Value(bytes)));
    if program.shape.has_groups {
        args.extend([Arg::Local(4 * MOST_LOCAL * LOCAL_ROW); 2]);
    }
    session.set_args(kernel, &args)?;
    session.wait(&session.launch(kernel, &range(program, launch))?)?;
    let contents = buffers.iter().map(|buffer| session.read::<u32>(buffer, WORDS));
    Ok(contents.collect::<Result<Vec<_>>>()?.concat())
}

/// Leaves a file for each program that runs.
fn run_in_this_process(seeds: &[u64], folder: &Path) {
    let (session, input) = (crate::session(), input());
    for &seed in seeds {
        let program = Program::new(seed);
        let run_all = || {
            let kernel = session.kernel(&session.build(&program.opencl(), "")?, &format!("k{seed}"))?;
            let results =
                program.launches.iter().map(|launch| run(&session, &kernel, &program, launch, &input));
            results.collect::<Result<Vec<_>>>()
        };
        match run_all() {
            Ok(words) => {
                fs::write(folder.join(seed.to_string()), bytemuck::cast_slice(&words.concat())).unwrap()
            }
            Err(error) => eprintln!("seed {seed}: {error}"),
        }
    }
}

fn start_process(mode: &str, seeds: &[u64], folder: &Path) -> Child {
    fs::create_dir(folder).unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", TEST, "--nocapture"]).stdout(Stdio::null());
    command.env("SEEDS", format!("{}..{}", seeds[0], seeds[seeds.len() - 1] + 1));
    command.env("VULCL_VARIANTS", mode).env(RESULTS, folder).spawn().unwrap()
}

fn difference(got: &[u32], expected: &[u32]) -> Option<String> {
    let wrong: Vec<usize> = (0..LAUNCH_WORDS).filter(|&at| got[at] != expected[at]).collect();
    let (at, count) = (*wrong.first()?, wrong.len());
    let (buffer, word) = (at / WORDS, at % WORDS);
    Some(format!("word {word} of buffer {buffer} is {:#x}, not {:#x}; {count} differ", got[at], expected[at]))
}

/// Says what is wrong with a program's results, given the C compiler's for its launches.
fn faults(program: &Program, from_c: &[&[u32]], folder: &Path) -> Vec<String> {
    let read = |mode| fs::read(folder.join(mode).join(program.seed.to_string())).ok();
    let results = MODES.map(|mode| read(mode).map(|bytes| bytemuck::pod_collect_to_vec::<u8, u32>(&bytes)));
    let mut faults = Vec::new();
    for (mode, words) in MODES.iter().zip(&results) {
        let Some(words) = words else {
            faults.push(format!("VULCL_VARIANTS={mode}: it did not run"));
            continue;
        };
        let general = results[0].as_ref().unwrap_or(words).chunks(LAUNCH_WORDS);
        for (index, ((got, general), from_c)) in
            words.chunks(LAUNCH_WORDS).zip(general).zip(from_c).enumerate()
        {
            // Devices differ over denormals, and nothing fixes the bits of a NaN.
            if from_c[0] == 0 {
                continue;
            }
            let expected = if program.shape.is_exact { &from_c[1..] } else { general };
            faults.extend(
                difference(got, expected)
                    .map(|text| format!("VULCL_VARIANTS={mode}, launch {index}: {text}")),
            );
        }
    }
    faults
}

#[test]
fn random_loops_agree_in_every_variant() {
    let seeds = crate::seeds(0..40);
    if crate::browser::is_chosen() {
        return in_browser::compare(&seeds);
    }
    if let Some(folder) = std::env::var_os(RESULTS) {
        return run_in_this_process(&seeds, folder.as_ref());
    }
    let (mut wrong, mut launches, mut compared) = (Vec::new(), 0, 0);
    for batch in seeds.chunks(50) {
        let folder = tempfile::tempdir().unwrap();
        let processes = MODES.map(|mode| start_process(mode, batch, &folder.path().join(mode)));
        let programs: Vec<Program> = batch.iter().map(|&seed| Program::new(seed)).collect();
        let statuses = processes.map(|mut process| process.wait().unwrap());
        let from_c = reference(&programs, folder.path());
        let mut from_c = from_c.chunks(1 + LAUNCH_WORDS);
        for program in &programs {
            let from_c: Vec<&[u32]> = from_c.by_ref().take(program.launches.len()).collect();
            launches += program.launches.len();
            compared += from_c.iter().filter(|words| words[0] != 0).count();
            let faults = faults(program, &from_c, folder.path());
            if !faults.is_empty() {
                let path = crate::keep(&format!("loops-{}.cl", program.seed), &program.opencl());
                eprintln!("{}:\n  {}", path.display(), faults.join("\n  "));
                wrong.push(program.seed);
            }
        }
        assert!(statuses.iter().all(|status| status.success()), "{MODES:?} ended with {statuses:?}");
        eprintln!(
            "up to seed {}: {} wrong, {compared} of {launches} launches compared",
            batch[batch.len() - 1],
            wrong.len()
        );
    }
    assert!(wrong.is_empty(), "these seeds disagree: {wrong:?}");
    assert!(compared * 2 > launches, "too many launches had floats out of range");
}
