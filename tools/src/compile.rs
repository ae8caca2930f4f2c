//! `vulcl compile`: checks a source, and writes a kernel's SPIR-V, WGSL or IR.

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::builder::PossibleValuesParser;
use vulcl::Native;
use vulcl::compiler::pipeline::{Instruments, PASSES, Pass, lower_kernel};
use vulcl::compiler::{BuildError, Program, SourceFile, SpirvModule, Target};
use vulcl_wgsl::{Limits, ParameterKind};

use crate::assumptions::{self, FORMS};
use crate::disassembly::disassemble;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// One kernel's Vulkan SPIR-V
    Spirv,
    /// Kernels' Vulkan SPIR-V as text
    Spvasm,
    /// One kernel as a WebGPU shader, with its bindings in a comment
    Wgsl,
    /// The same as JSON, with its parameters, bindings and uniforms
    WgslJson,
    /// Kernels' IR after all passes
    Ir,
    /// The whole program's IR before any pass
    InputIr,
}

/// Check a file of OpenCL C or kernel SPIR-V, and write its Vulkan SPIR-V, WGSL or IR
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
    /// For WGSL, the size of a work-group [default: the kernel's required size, or 64]
    #[arg(long, value_name = "XxYxZ", value_parser = assumptions::sides)]
    local_size: Option<[u32; 3]>,
    /// For WGSL, the bytes of all the `local` arguments, if the kernel has any
    #[arg(long, value_name = "BYTES")]
    local_memory: Option<u32>,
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
        let output = if self.is_for_webgpu() {
            self.emit_wgsl(program)
        } else {
            self.emit(&program, &mut instruments)
        };
        eprint!("{}", instruments.listing);
        if self.time_passes {
            print_times(&instruments);
        }
        if let Err(error) = &output
            && let Some(vulcl_wgsl::Error::Build(log)) = error.downcast_ref()
        {
            eprint!("{log}");
            return Ok(1);
        }
        self.write(&output?)?;
        Ok(0)
    }

    fn write(&self, bytes: &[u8]) -> Result<()> {
        match &self.output {
            Some(path) => {
                std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
            }
            None => Ok(std::io::stdout().write_all(bytes)?),
        }
    }

    fn is_for_webgpu(&self) -> bool {
        matches!(self.emit, Some(Emit::Wgsl | Emit::WgslJson))
    }

    fn target(&self) -> Result<Target> {
        if self.is_for_webgpu() {
            let is_plain = self.is_plain() && !self.checked && !self.for_device;
            ensure!(
                is_plain,
                "--checked, --for-device, --assume and the options about passes are not for WGSL"
            );
            return Ok(Limits::default().target());
        }
        let has_webgpu_options = self.local_size.is_some() || self.local_memory.is_some();
        ensure!(
            !has_webgpu_options,
            "--local-size and --local-memory are for WGSL; for SPIR-V, see --assume"
        );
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

    /// The index of the one kernel to compile.
    fn only_kernel(&self, names: &[&str]) -> Result<usize> {
        let chosen = self.chosen_kernels(names)?;
        ensure!(!names.is_empty(), "{} has no kernel to write", self.file.display());
        ensure!(chosen.len() == 1, "a module holds one kernel: choose among {names:?} with --kernel");
        Ok(chosen.start)
    }

    /// Whether the passes are left to themselves.
    fn is_plain(&self) -> bool {
        [&self.skip, &self.print_after, &self.assume].iter().all(|words| words.is_empty())
            && !self.time_passes
    }

    fn emit_wgsl(&self, program: Program) -> Result<Vec<u8>> {
        let program = vulcl_wgsl::Program::from_compiled(program, Limits::default());
        let names: Vec<&str> = program.kernels().iter().map(|kernel| kernel.name.as_str()).collect();
        let kernel = &program.kernels()[self.only_kernel(&names)?];
        let has_local_arguments =
            kernel.parameters.iter().any(|parameter| parameter.kind == ParameterKind::Local);
        ensure!(
            !has_local_arguments || self.local_memory.is_some(),
            "{} has `local` arguments, and WGSL must know their size: give it with --local-memory",
            kernel.name
        );
        let shader = program.shader(&kernel.name, self.local_size, self.local_memory.unwrap_or(0))?;
        if self.emit == Some(Emit::Wgsl) {
            return Ok(shader.code.clone().into_bytes());
        }
        let description =
            serde_json::json!({ "kernel": kernel, "shader": *shader, "programData": program.data() });
        Ok(format!("{description:#}\n").into_bytes())
    }

    fn emit(&self, program: &Program, instruments: &mut Instruments) -> Result<Vec<u8>> {
        let names: Vec<&str> = program.kernels().iter().map(|kernel| kernel.name.as_str()).collect();
        let chosen = self.chosen_kernels(&names)?;
        let emit = self.emit.or(self.output.is_some().then_some(Emit::Spirv));
        match emit {
            Some(Emit::InputIr) => return Ok(program.ir_text(None)?.into_bytes()),
            Some(Emit::Spirv) => _ = self.only_kernel(&names)?,
            _ => {}
        }
        let assumptions = assumptions::parse(self.assume.iter().map(String::as_str))?;
        let mut output = Vec::new();
        for index in chosen {
            if emit == Some(Emit::Ir) {
                let lowered = lower_kernel(program.pass_context(index, &assumptions), instruments);
                write!(output, "{}", lowered.map_err(BuildError::Compile)?.func)?;
                continue;
            }
            // The build may have compiled the kernel already.
            let module = if self.is_plain() {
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

fn print_times(instruments: &Instruments) {
    let total: Duration = instruments.times.values().sum();
    eprintln!("{:24} {:>10} {:>6}", "pass", "ms", "%");
    for (name, time) in instruments.times.iter().chain([(&"total", &total)]) {
        eprintln!("{name:24} {:10.3} {:6.1}", 1e3 * time.as_secs_f64(), 100.0 * time.div_duration_f64(total));
    }
}
