//! `vulcl compile`: checks a source, and writes a kernel's SPIR-V or IR.

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use clap::builder::PossibleValuesParser;
use rspirv::binary::Disassemble;
use vulcl::Native;
use vulcl::compiler::pipeline::{Instruments, PASSES, Pass, lower_kernel};
use vulcl::compiler::{BuildError, Program, SourceFile, SpirvModule, Target};

use crate::assumptions::{self, FORMS};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// One kernel's Vulkan SPIR-V
    Spirv,
    /// Kernels' Vulkan SPIR-V as text
    Spvasm,
    /// Kernels' IR after all passes
    Ir,
    /// The whole program's IR before any pass
    InputIr,
}

/// Check a file of OpenCL C or kernel SPIR-V, and write its Vulkan SPIR-V or IR
#[derive(clap::Args)]
pub struct Compile {
    file: PathBuf,
    /// What to write [default: spirv with --output, else nothing]
    #[arg(long)]
    emit: Option<Emit>,
    /// Where to write it [default for text: standard output]
    #[arg(short, long, value_name = "FILE", required_if_eq("emit", "spirv"))]
    output: Option<PathBuf>,
    /// Compile this kernel alone
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// Compile for checked mode
    #[arg(long)]
    checked: bool,
    /// Compile for the first device, with its features and quirks [default: a typical desktop GPU]
    #[arg(long)]
    for_device: bool,
    #[arg(long, value_name = "WORD", value_delimiter = ',', help = format!("Compile the variant that assumes these: {FORMS}"))]
    assume: Vec<String>,
    /// Print the IR after these passes, to standard error
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass_names(|_| true))]
    print_after: Vec<String>,
    /// Leave out these optimizations
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass_names(Pass::is_optimization))]
    skip: Vec<String>,
    /// Print the time that each pass took, to standard error
    #[arg(long)]
    time_passes: bool,
    /// Build options as clBuildProgram takes them, such as -cl-std=CL3.0 -DN=4
    #[arg(last = true)]
    options: Vec<String>,
}

fn pass_names(is_listed: fn(&Pass) -> bool) -> PossibleValuesParser {
    let mut names = Vec::new();
    for pass in PASSES {
        if is_listed(pass) && !names.contains(&pass.name) {
            names.push(pass.name);
        }
    }
    PossibleValuesParser::new(names)
}

impl Compile {
    pub fn run(&self) -> Result<u8> {
        let bytes =
            std::fs::read(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?;
        let target = self.target()?;
        let start = Instant::now();
        let program = match self.build(&bytes, &target) {
            Ok(program) => program,
            Err(log) => {
                eprintln!("{}", log.to_string().trim_end());
                return Ok(1);
            }
        };
        let clock = || start.elapsed();
        let mut instruments = Instruments {
            skip: self.skip.iter().map(String::as_str).collect(),
            print_after: self.print_after.iter().map(String::as_str).collect(),
            ..Instruments::default()
        };
        if self.time_passes {
            instruments.clock = Some(&clock);
            instruments.times.insert("(front end and linker)", clock());
        }
        eprint!("{}", program.log());
        let output = self.emit(&program, &mut instruments);
        eprint!("{}", instruments.listing);
        if self.time_passes {
            print_times(&instruments);
        }
        let output = output?;
        match &self.output {
            Some(path) => {
                std::fs::write(path, output).with_context(|| format!("cannot write {}", path.display()))?
            }
            None => std::io::stdout().write_all(&output)?,
        }
        Ok(0)
    }

    fn target(&self) -> Result<Target> {
        if !self.for_device {
            return Ok(Target { checks: self.checked, ..Target::default() });
        }
        let device =
            vulcl::Platform::get().devices().first().context("there is no device; `vulcl info` says why")?;
        Ok(Target { checks: self.checked, ..device.target().clone() })
    }

    fn build(&self, bytes: &[u8], target: &Target) -> Result<Program, BuildError> {
        let options = self.options.join(" ");
        if SpirvModule::has_magic_number(bytes) {
            let module =
                SpirvModule::read(bytes).map_err(|error| BuildError::Compile(format!("error: {error}")))?;
            return Program::build_spirv(&module, &options, target, &Native);
        }
        Program::build(SourceFile { name: &self.file.to_string_lossy(), bytes }, &options, target, &Native)
    }

    /// The indices of the kernels to compile.
    fn chosen_kernels(&self, names: &[&str]) -> Result<Range<usize>> {
        let Some(wanted) = &self.kernel else { return Ok(0..names.len()) };
        match names.iter().position(|name| name == wanted) {
            Some(index) => Ok(index..index + 1),
            None => bail!("{} has no kernel {wanted}; it has {names:?}", self.file.display()),
        }
    }

    fn emit(&self, program: &Program, instruments: &mut Instruments) -> Result<Vec<u8>> {
        let names: Vec<&str> = program.kernels().iter().map(|kernel| kernel.name.as_str()).collect();
        let chosen = self.chosen_kernels(&names)?;
        let emit = self.emit.or(self.output.is_some().then_some(Emit::Spirv));
        match emit {
            Some(Emit::InputIr) => return Ok(program.ir_text(None)?.into_bytes()),
            Some(Emit::Spirv) if names.is_empty() => bail!("{} has no kernel to write", self.file.display()),
            Some(Emit::Spirv) if chosen.len() != 1 => {
                bail!("a module holds one kernel: choose among {names:?} with --kernel")
            }
            _ => {}
        }
        let (assumptions, mut output) =
            (assumptions::parse(self.assume.iter().map(String::as_str))?, Vec::new());
        let is_plain = [&self.skip, &self.print_after, &self.assume].iter().all(|words| words.is_empty())
            && !self.time_passes;
        for index in chosen {
            if emit == Some(Emit::Ir) {
                let lowered = lower_kernel(program.pass_context(index, &assumptions), instruments);
                write!(output, "{}", lowered.map_err(BuildError::Compile)?.func)?;
                continue;
            }
            // The build may have compiled the kernel already.
            let module = if is_plain {
                program.kernel_module(index)?
            } else {
                program.instrumented_module(index, &assumptions, instruments)?
            };
            match emit {
                Some(Emit::Spirv) => output.extend_from_slice(bytemuck::cast_slice(&module.spirv)),
                Some(Emit::Spvasm) => {
                    writeln!(output, "; Kernel {}\n{}", names[index], disassemble(&module.spirv)?)?
                }
                _ => {}
            }
        }
        Ok(output)
    }
}

fn disassemble(words: &[u32]) -> Result<String> {
    let module =
        rspirv::dr::load_words(words).map_err(|error| anyhow!("cannot disassemble the module: {error}"))?;
    Ok(module.disassemble())
}

fn print_times(instruments: &Instruments) {
    let total: Duration = instruments.times.values().sum();
    eprintln!("{:24} {:>10} {:>6}", "pass", "ms", "%");
    for (name, time) in instruments.times.iter().chain([(&"total", &total)]) {
        eprintln!("{name:24} {:10.3} {:6.1}", 1e3 * time.as_secs_f64(), 100.0 * time.div_duration_f64(total));
    }
}
