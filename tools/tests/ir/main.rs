//! The IR's text form, and the passes' file tests, which are written in it.

mod interpreter;
mod passes;
mod round_trip;
mod syntax;

use libtest_mimic::{Arguments, Trial};

/// A test that fails with a message.
fn trial(name: impl Into<String>, test: impl FnOnce() -> anyhow::Result<()> + Send + 'static) -> Trial {
    Trial::test(name, || test().map_err(|error| format!("{error:#}").into()))
}

fn main() {
    let trials = [syntax::trials(), round_trip::trials(), passes::trials()];
    libtest_mimic::run(&Arguments::from_args(), trials.into_iter().flatten().collect()).exit();
}
