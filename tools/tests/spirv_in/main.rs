//! SPIR-V programs: our cases through Clang, C++ for OpenCL, instructions that Clang never emits, linking, errors.
//!
//! `STRIDE=1 cargo test --test spirv_in` takes every case through Clang, and `ROUNDS=1000000` fuzzes for longer.

/// Names each function as a test.
macro_rules! tests {
    ($($name:ident),* $(,)?) => {
        pub const TESTS: &[(&str, fn())] = &[$((stringify!($name), $name)),*];
    };
}

mod fuzz;
mod instructions;
mod producers;
mod programs;

use std::sync::atomic::{AtomicUsize, Ordering};

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use vulcl_tools::cases::{self, Body, KernelCase};
use vulcl_tools::client::{Arg, Driver, Object, Range, Session};

/// Cases whose module no longer says the same as the source.
const MISTRANSLATED: [(&str, &str); 3] = [
    ("range/free/dimension_out_of_range", "llvm-spirv takes lane 3 of a vector of three"),
    ("memory/generic/conversions", "Clang subtracts a private pointer's bits from a generic one's"),
    ("types/vector/neighbours_write_their_own_lanes", "Clang writes the whole vector to change a lane"),
];

/// How many modules the cases have asked Clang for, and how many of those it or llvm-spirv could not make.
static ASKED: AtomicUsize = AtomicUsize::new(0);
static REFUSED: AtomicUsize = AtomicUsize::new(0);

fn setting(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |text| text.parse().expect("the setting is a number"))
}

fn session() -> Session {
    Session::new(Driver::default().open().unwrap(), 0).unwrap()
}

fn build(session: &Session, module: &[u8]) -> Object {
    let program = session.spirv_program(module).unwrap();
    session.build_program(&program, "").unwrap_or_else(|error| panic!("{error}"));
    program
}

/// Runs one group of the kernel `k` on a buffer of zeros.
fn run(session: &Session, program: &Object, items: usize, words: usize) -> Vec<i32> {
    let (kernel, buffer) = (session.kernel(program, "k").unwrap(), session.buffer(&vec![0; words]).unwrap());
    session.set_args(&kernel, &[Arg::Buffer(&buffer)]).unwrap();
    session.wait(&session.launch(&kernel, &Range::new(&[items], &[items])).unwrap()).unwrap();
    session.read(&buffer, words).unwrap()
}

fn through_clang(case: &KernelCase, level: &str) -> Result<Completion, Failed> {
    let session = session();
    if let Some(feature) = case.needs.iter().find(|feature| !session.device.has(feature)) {
        return Ok(Completion::ignored_with(format!("needs {feature}")));
    }
    ASKED.fetch_add(1, Ordering::Relaxed);
    let module = match producers::clang(&case.source, &format!("{level} {}", case.options)) {
        Ok(module) => module,
        Err(reason) => {
            REFUSED.fetch_add(1, Ordering::Relaxed);
            return Ok(Completion::ignored_with(reason));
        }
    };
    let program = session.spirv_program(&module)?;
    session.build_program(&program, &case.options)?;
    case.launch(&session, &program)?;
    Ok(Completion::Completed)
}

/// A refused module is a skip, so a broken Clang would otherwise pass every case.
fn few_modules_are_refused() -> Result<(), Failed> {
    let (asked, refused) = (ASKED.load(Ordering::Relaxed), REFUSED.load(Ordering::Relaxed));
    if refused * 4 > asked {
        return Err(format!("Clang refused {refused} of {asked} modules").into());
    }
    Ok(())
}

fn main() {
    let tests = [programs::TESTS, instructions::TESTS, fuzz::TESTS].concat().into_iter();
    let mut trials: Vec<Trial> = tests
        .map(|(name, test)| {
            Trial::test(name, move || {
                test();
                Ok(())
            })
        })
        .collect();
    let cases = cases::load(None, None).expect("the cases are well formed").into_iter().filter_map(|case| {
        let Body::Kernel(kernel) = case.body else { return None };
        let is_portable = kernel.env.is_empty() && !kernel.needs.contains(&"vulcl".into());
        (is_portable && kernel.runs() && kernel.refused.is_none()).then_some((case.name, kernel))
    });
    let runs = cases.flat_map(|case| [("-O0 -g", case.clone()), ("-O2", case)]);
    for (level, (name, case)) in runs.step_by(setting("STRIDE", 29)) {
        let name = format!("clang{}/{name}", &level[..3]);
        let fault = MISTRANSLATED.iter().find(|known| name.ends_with(known.0));
        trials.push(Trial::ignorable_test(name, move || match fault {
            Some((_, reason)) => Ok(Completion::ignored_with(reason)),
            None => through_clang(&case, level),
        }));
    }
    trials.push(Trial::test("clang/few_modules_are_refused", few_modules_are_refused));
    // A case that prints takes over the process's standard output.
    libtest_mimic::run(&Arguments { test_threads: Some(1), ..Arguments::from_args() }, trials).exit();
}
