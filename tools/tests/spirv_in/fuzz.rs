//! Mutates modules. Whatever comes of it, nothing may panic, in the reader or in the passes after it.

use vulcl::Native;
use vulcl::compiler::{Program, SpirvModule, Target};

use super::producers::clang;
use super::*;

tests![mutated_modules_never_panic];

const BUILT_INS: &str = "typedef struct { char c; float3 v; } S;
    kernel void k(global int *v, local float4 *l, constant half *h, S s) {
        int i = get_global_id(0), e;
        switch (v[i]) { case 1: atomic_add(v, 2); case 7: v[1] = atomic_cmpxchg(v, 1, i); break; default: i = clz(i); }
        event_t copy = async_work_group_copy(l, (global float4 *)v, 4, 0);
        wait_group_events(1, &copy);
        l[i] = shuffle(frexp(l[1], (int4 *)&s), (uint4)i) + vload_half4(1, h) / s.v.x;
        barrier(CLK_LOCAL_MEM_FENCE);
        vstore2(convert_int2_sat_rtp(l[2].xy), 0, v);
        printf(\"%d %v2f\", work_group_reduce_add(i) + sub_group_broadcast(i, 1), s.v.xy);
    }";

/// The words of the header, and of each instruction.
fn instructions(module: &[u8]) -> Vec<Vec<u32>> {
    let words: Vec<u32> = bytemuck::pod_collect_to_vec(module);
    let (mut rest, mut all) = (&words[5..], vec![words[..5].to_vec()]);
    while let Some(first) = rest.first() {
        all.push(rest.split_off(..(first >> 16) as usize).unwrap().to_vec());
    }
    all
}

/// Most changes keep the instructions' lengths sound, and use numbers that stand nearby, so that they get far.
fn mutate(all: &mut Vec<Vec<u32>>, random: &mut fastrand::Rng) {
    let (at, anywhere) = (random.usize(1..all.len()), random.usize(1..all.len()));
    let near = (at + random.usize(..16)).saturating_sub(8).clamp(1, all.len() - 1);
    let donor = all[if random.bool() { near } else { anywhere }].clone();
    let (chosen, borrowed) = (&mut all[at], donor[random.usize(..donor.len())]);
    let word = random.usize(..chosen.len().max(2) - 1) + usize::from(chosen.len() > 1);
    match random.u8(..16) {
        0..=5 => chosen[word] = borrowed,
        6 => chosen[word] = chosen[word].wrapping_add_signed(random.i32(-2..=2)),
        7 => chosen[word] = *random.choice(&[0, 1, 2, 3, 8, 16, 64, 1 << 16, 1 << 31, u32::MAX]).unwrap(),
        8 => chosen[0] = donor[0],
        9 | 10 => chosen[0] = random.u32(40..370),
        11 => chosen.truncate(word.max(1)),
        12 => chosen.push(borrowed),
        13 => all.swap(at, near),
        14 => all.insert(at, donor),
        _ => _ = all.remove(at),
    }
    for instruction in &mut all[1..] {
        instruction[0] = (instruction.len() as u32) << 16 | instruction[0] & 0xffff;
    }
}

fn mutated_modules_never_panic() {
    let sources = [
        (include_str!("classes.clcpp"), "-cl-std=CLC++ -O2"),
        (include_str!("images.cl"), "-O0"),
        (BUILT_INS, "-cl-std=CL2.0 -O1"),
    ];
    let modules = sources.map(|(source, options)| clang(source, options).unwrap());
    let corpus: Vec<_> =
        modules.iter().chain(&instructions::modules()).map(|module| instructions(module)).collect();
    let (rounds, target, mut built, mut panicked) =
        (setting("ROUNDS", 3000), Target::default(), 0, Vec::new());
    for seed in 0..rounds {
        let (mut random, mut all) =
            (fastrand::Rng::with_seed(seed as u64), corpus[seed % corpus.len()].clone());
        // The first round has each module as it is.
        (0..if seed < corpus.len() { 0 } else { random.u8(1..4) })
            .for_each(|_| mutate(&mut all, &mut random));
        let bytes: Vec<u8> = bytemuck::pod_collect_to_vec(&all.concat());
        let outcome = std::panic::catch_unwind(|| {
            let mut module = SpirvModule::read(&bytes).ok()?;
            _ = module.specialize(7, &[3, 0, 0, 0]);
            let program = Program::build_spirv(&module, "", &target, &Native).ok()?;
            (0..program.kernels().len()).try_for_each(|index| program.kernel_module(index).map(drop)).ok()
        });
        assert!(seed >= corpus.len() || matches!(outcome, Ok(Some(()))), "module {seed} must build");
        built += usize::from(matches!(outcome, Ok(Some(()))));
        if outcome.is_err() {
            panicked.push(format!("{}/fuzz-{seed}.spv", env!("CARGO_TARGET_TMPDIR")));
            std::fs::write(&panicked[panicked.len() - 1], bytes).unwrap();
        }
    }
    eprintln!("{built} of {rounds} modules were built");
    assert!(panicked.is_empty(), "{panicked:#?}");
}
