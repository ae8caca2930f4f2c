//! The `vulcl` command.

use clap::Parser;
use std::process::ExitCode;
use vulcl_tools::{bench, compile, info, launch, runner};

/// OpenCL on any Vulkan GPU
#[derive(Parser)]
#[command(name = "vulcl", version)]
enum Command {
    /// List the devices, and say why any was left out
    Info,
    Exec(launch::Exec),
    Compile(compile::Compile),
    Test(Box<runner::Options>),
    Report(runner::Report),
    Bench(bench::Bench),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Info => info::run(),
        Command::Exec(exec) => exec.run(),
        Command::Compile(compile) => compile.run(),
        Command::Test(options) => options.run(),
        Command::Report(report) => report.run(),
        Command::Bench(bench) => bench.run(),
    };
    ExitCode::from(result.unwrap_or_else(|error| {
        eprintln!("vulcl: {error:#}");
        2
    }))
}
