//! Runs random, well-defined programs on vulcl, with and without its optimizations, and compares the results
//! with those of the host's C compiler. Some also go through Clang, as SPIR-V programs. `loops` has a second
//! kind of program, for the optimizations of loops and memory, and for variants. `groups` has a third, with barriers,
//! and `flow` a fourth, of deep control flow.
//!
//! `SEEDS=1000..2000 cargo test -p vulcl-tools --test random` runs other programs than the default ones. A
//! program that disagrees or crashes is left in `target/tmp/`. `DRIVER` names another OpenCL library to run, or is
//! `browser`, which takes no SPIR-V.

#[path = "../browser/mod.rs"]
mod browser;
mod expressions;
mod flow;
mod groups;
mod loops;
#[path = "../spirv_in/producers.rs"]
mod producers;
mod statements;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use statements::Calls;
use vulcl_tools::client::{Arg, Driver, Object, Range, Session};

/// The work-items of the one work-group.
const ITEMS: usize = 4;
/// The 64-bit words of the buffer that each work-item owns. The last gets its checksum.
const WORDS: usize = 9;

/// The two spellings of one program.
#[derive(Clone, Copy, PartialEq)]
enum Language {
    OpenCl,
    C,
}

/// A kind of program that is compared with the C compiler's.
#[derive(Clone, Copy, Debug)]
enum Kind {
    FewCalls,
    ManyCalls,
    Flow,
}

impl Kind {
    fn program(self, seed: u64, language: Language) -> String {
        match self {
            Self::FewCalls => statements::program(seed, language, Calls::Few),
            Self::ManyCalls => statements::program(seed, language, Calls::Many),
            Self::Flow => flow::program(seed),
        }
    }
}

/// SplitMix64, so that a seed means the same program in every release.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, bound: u64) -> u64 {
        self.next() % bound
    }

    fn one_in(&mut self, count: u64) -> bool {
        self.below(count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize].clone()
    }
}

fn seeds(default: std::ops::Range<u64>) -> Vec<u64> {
    let seeds = std::env::var("SEEDS").map_or(default, |text| {
        let (start, end) = text.split_once("..").expect("SEEDS is START..END");
        start.parse().unwrap()..end.parse().unwrap()
    });
    assert!(!seeds.is_empty(), "SEEDS is an empty range");
    seeds.collect()
}

fn session() -> Session {
    let driver = Driver { library: std::env::var_os("DRIVER").map(Into::into), ..Driver::default() };
    Session::new(driver.open().unwrap(), 0).unwrap()
}

/// Leaves a program where it can be studied.
fn keep(name: &str, source: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    std::fs::create_dir_all(folder).unwrap();
    std::fs::write(folder.join(name), source).unwrap();
    folder.join(name)
}

/// What a C program prints when it runs in `folder`, checked for undefined behaviour.
fn run_as_c<T: bytemuck::Pod>(source: &str, folder: &Path) -> Vec<T> {
    std::fs::write(folder.join("host.c"), source).unwrap();
    // Without -frounding-math, GCC turns `0.0f - (float)x` into a negation, which is wrong for zero.
    let flags = "-w -Wno-psabi -fsigned-char -fno-strict-aliasing -ffp-contract=off -frounding-math -o host host.c -lm";
    let checks =
        ["-fsanitize=shift,integer-divide-by-zero,signed-integer-overflow,bounds", "-fno-sanitize-recover"];
    let built = Command::new("cc").current_dir(folder).args(flags.split(' ')).args(checks).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let ran = Command::new(folder.join("host")).current_dir(folder).output().unwrap();
    assert!(ran.status.success(), "{}: {}", ran.status, String::from_utf8_lossy(&ran.stderr));
    bytemuck::pod_collect_to_vec(&ran.stdout)
}

fn input() -> Vec<u64> {
    let mut random = Random(1);
    (0..ITEMS * WORDS).map(|_| random.next()).collect()
}

/// What the programs leave in their buffers when the C compiler builds them.
fn reference(seeds: &[u64], kind: Kind) -> Vec<Vec<u64>> {
    let folder = tempfile::tempdir().unwrap();
    let words: Vec<String> = input().iter().map(|word| format!("{word}ul")).collect();
    let mut source =
        format!("#define ITEMS {ITEMS}\n#define INPUT {}\n{}", words.join(","), include_str!("host.h"));
    seeds.iter().for_each(|&seed| source += &kind.program(seed, Language::C));
    source += "int main(void) {\n";
    seeds.iter().for_each(|seed| writeln!(source, "launch(k{seed});").unwrap());
    let words: Vec<u64> = run_as_c(&(source + "}\n"), folder.path());
    assert_eq!(words.len(), seeds.len() * ITEMS * WORDS);
    words.chunks(ITEMS * WORDS).map(<[u64]>::to_vec).collect()
}

fn run(session: &Session, program: vulcl_tools::client::Result<Object>, seed: u64) -> Outcome {
    let kernel = session.kernel(&program?, &format!("k{seed}"))?;
    let buffer = session.buffer(&input())?;
    session.set_args(&kernel, &[Arg::Buffer(&buffer)])?;
    session.wait(&session.launch(&kernel, &Range::new(&[ITEMS], &[ITEMS]))?)?;
    Ok(session.read(&buffer, ITEMS * WORDS)?)
}

/// What a program leaves in its buffer.
type Outcome = anyhow::Result<Vec<u64>>;

fn run_in_browser(source: &str, options: &str) -> Outcome {
    let launch =
        browser::Launch::on_buffers(&[bytemuck::cast_slice(&input())], &Range::new(&[ITEMS], &[ITEMS]));
    let job = browser::Job { source, options, launch: Some(launch), ..Default::default() };
    Ok(bytemuck::pod_collect_to_vec(&job.run().buffers()?[0]))
}

fn compare_sources(default_seeds: std::ops::Range<u64>, kind: Kind, ways: &[&str]) {
    if browser::is_chosen() {
        // SwiftShader runs out of memory on a few of the programs that are not optimized.
        compare(default_seeds, kind, &ways[..1], |source, options, _| Some(run_in_browser(source, options)));
        return;
    }
    let session = session();
    compare(default_seeds, kind, ways, |source, options, seed| {
        Some(run(&session, session.build(source, options), seed))
    });
}

/// Runs each program in each way. `run` gives nothing if it cannot try. Gives the number of runs.
fn compare(
    default_seeds: std::ops::Range<u64>,
    kind: Kind,
    ways: &[&str],
    run: impl Fn(&str, &str, u64) -> Option<Outcome>,
) -> usize {
    let seeds = seeds(default_seeds);
    let (mut wrong, mut runs) = (Vec::new(), 0);
    for batch in seeds.chunks(100) {
        for (&seed, expected) in batch.iter().zip(reference(batch, kind)) {
            let source = kind.program(seed, Language::OpenCl);
            let path = keep(&format!("{kind:?}-{seed}{}.cl", ways[0]), &source);
            let before = wrong.len();
            for options in ways {
                let Some(outcome) = run(&source, options, seed) else { continue };
                runs += 1;
                match outcome {
                    Ok(got) if got == expected => continue,
                    Ok(got) => {
                        eprintln!("{} {options}:\n     got {got:x?}\nexpected {expected:x?}", path.display())
                    }
                    Err(error) => eprintln!("{} {options}: {error}", path.display()),
                }
                wrong.push(seed);
            }
            if wrong.len() == before {
                std::fs::remove_file(path).unwrap();
            }
        }
        eprintln!("up to seed {}: {} wrong", batch[batch.len() - 1], wrong.len());
    }
    assert!(wrong.is_empty(), "these seeds disagree: {wrong:?}");
    runs
}

#[test]
fn random_programs_agree_with_the_c_compiler() {
    compare_sources(0..200, Kind::FewCalls, &["", "-cl-opt-disable"]);
}

#[test]
fn random_control_flow_agrees() {
    compare_sources(0..40, Kind::Flow, &["", "-cl-opt-disable"]);
}

/// Settings are read once, so each form of call needs a process of its own. `VULCL_CALLS` chooses just one.
#[test]
fn random_programs_agree_with_their_calls_kept() {
    if std::env::var_os("VULCL_CALLS").is_some() || browser::is_chosen() {
        let ways = ["-cl-std=CL3.0", "-cl-std=CL3.0 -cl-opt-disable"];
        compare_sources(0..6, Kind::ManyCalls, &ways);
        return;
    }
    for form in ["shared", "vulkan"] {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = command.env("VULCL_CALLS", form).arg("with_their_calls_kept").output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success() && text.contains(" 1 passed"), "with {form} calls: {text}");
    }
}

#[test]
fn random_programs_agree_through_clang() {
    let (session, refused) = (session(), std::cell::Cell::new(0));
    let runs = compare(0..16, Kind::FewCalls, &["-O0", "-O2"], |source, options, seed| {
        let module = producers::clang(source, options).inspect_err(|reason| {
            eprintln!("{options}: {reason}");
            refused.set(refused.get() + 1);
        });
        let program = session.spirv_program(&module.ok()?);
        Some(run(
            &session,
            program.and_then(|program| session.build_program(&program, "").map(|()| program)),
            seed,
        ))
    });
    eprintln!("{runs} modules ran, and {} could not be made", refused.get());
    assert!(runs > 2 * refused.get());
}
