//! The same kernels on WebGPU, which has no sub-buffers and no choice of variants.

use serde_json::json;

use super::kernel::Program;
use super::launches::{LOCAL_ROW, Launch, MOST_LOCAL, WORDS, input};
use super::{LAUNCH_WORDS, difference, range, reference, scalar_arguments};
use crate::browser::{self, Job};

/// What one launch leaves in its buffers.
fn run(program: &Program, launch: &Launch, mut words: Vec<u32>) -> anyhow::Result<Vec<u32>> {
    let mut buffers = launch.places.map(|place| place.buffer).to_vec();
    buffers.extend([3, 4]);
    let first_use = |buffer: usize| buffers.iter().position(|&other| other == buffer).unwrap();
    let mut arguments = Vec::new();
    for (index, &buffer) in buffers.iter().enumerate() {
        arguments.push(match first_use(buffer) {
            first if first < index => json!({ "same": first }),
            _ => json!({ "buffer": hex::encode(bytemuck::cast_slice(&words[buffer * WORDS..][..WORDS])) }),
        });
    }
    arguments.push(if launch.has_maybe { json!({ "same": first_use(3) }) } else { json!({}) });
    arguments.extend(scalar_arguments(launch).iter().map(|bytes| json!({ "value": hex::encode(bytes) })));
    if program.shape.has_groups {
        arguments.extend(vec![json!({ "local": 4 * MOST_LOCAL * LOCAL_ROW }); 2]);
    }
    let launch = browser::Launch { arguments, ..browser::Launch::on_buffers(&[], &range(program, launch)) };
    let after = Job { source: &program.opencl(), launch: Some(launch), ..Job::default() }.run().buffers()?;
    for &buffer in &buffers {
        bytemuck::cast_slice_mut(&mut words[buffer * WORDS..][..WORDS])
            .copy_from_slice(&after[first_use(buffer)]);
    }
    Ok(words)
}

/// Only the kernels whose results C fixes.
pub fn compare(seeds: &[u64]) {
    let (input, folder, mut faults, mut compared) = (input(), tempfile::tempdir().unwrap(), Vec::new(), 0);
    for batch in seeds.chunks(50) {
        let mut programs: Vec<Program> = batch.iter().map(|&seed| Program::new(seed)).collect();
        programs.retain(|program| program.shape.is_exact);
        for launch in programs.iter_mut().flat_map(|program| &mut program.launches) {
            launch.places.iter_mut().for_each(|place| place.is_shifted = false);
        }
        let launches =
            programs.iter().flat_map(|program| program.launches.iter().map(move |launch| (program, launch)));
        let from_c = reference(&programs, folder.path());
        for ((program, launch), from_c) in
            launches.zip(from_c.chunks(1 + LAUNCH_WORDS)).filter(|(_, from_c)| from_c[0] != 0)
        {
            compared += 1;
            let fault = match run(program, launch, input.clone()) {
                Ok(words) => difference(&words, &from_c[1..]),
                Err(error) => Some(error.to_string()),
            };
            faults.extend(fault.map(|fault| format!("seed {}: {fault}", program.seed)));
        }
    }
    eprintln!("{compared} launches compared");
    assert!(compared > 0 && faults.is_empty(), "{faults:#?}");
}
