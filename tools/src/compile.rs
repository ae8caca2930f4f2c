//! `vulcl compile`: checks a source, and writes a kernel's SPIR-V or IR.

use anyhow::{Context, Result, bail};
use std::{fs, io::Write, path::PathBuf};
use vulcl::Native;
use vulcl::compiler::{BuildError, Program, SourceFile, SpirvModule, Target};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Emit {
    /// One kernel's Vulkan SPIR-V
    Spirv,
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
    /// Where to write it [default for IR: standard output]
    #[arg(short, long, value_name = "FILE", required_if_eq("emit", "spirv"))]
    output: Option<PathBuf>,
    /// Compile this kernel alone
    #[arg(short, long, value_name = "NAME")]
    kernel: Option<String>,
    /// Compile for checked mode
    #[arg(long)]
    checked: bool,
    /// Build options as clBuildProgram takes them, such as -cl-std=CL3.0 -DN=4
    #[arg(last = true)]
    options: Vec<String>,
}

impl Compile {
    pub fn run(&self) -> Result<u8> {
        let name = self.file.to_string_lossy();
        let bytes = fs::read(&self.file).with_context(|| format!("cannot read {name}"))?;
        let options = self.options.join(" ");
        let target = Target { checks: self.checked, ..Target::default() };
        let built = if SpirvModule::has_magic_number(&bytes) {
            let module =
                SpirvModule::read(&bytes).map_err(|error| BuildError::Compile(format!("error: {error}")));
            module.and_then(|module| Program::build_spirv(&module, &options, &target, &Native))
        } else {
            Program::build(SourceFile { name: &name, bytes: &bytes }, &options, &target, &Native)
        };
        let program = match built {
            Ok(program) => program,
            Err(log) => {
                eprintln!("{}", log.to_string().trim_end());
                return Ok(1);
            }
        };
        eprint!("{}", program.log());
        let names: Vec<&str> = program.kernels().iter().map(|kernel| kernel.name.as_str()).collect();
        let chosen = match &self.kernel {
            Some(wanted) => match names.iter().position(|name| name == wanted) {
                Some(index) => index..index + 1,
                None => bail!("{name} has no kernel {wanted}; it has {names:?}"),
            },
            None => 0..names.len(),
        };
        let output = match self.emit.or(self.output.as_ref().map(|_| Emit::Spirv)) {
            None => {
                return chosen
                    .into_iter()
                    .try_fold(0, |code, index| Ok(program.kernel_module(index).map(|_| code)?));
            }
            Some(Emit::Spirv) if names.is_empty() => bail!("{name} has no kernel to write"),
            Some(Emit::Spirv) if chosen.len() != 1 => {
                bail!("a module holds one kernel: choose among {names:?} with --kernel")
            }
            Some(Emit::Spirv) => bytemuck::cast_slice(&program.kernel_module(chosen.start)?.spirv).to_vec(),
            Some(Emit::Ir) => {
                chosen.map(|index| program.ir_text(Some(index))).collect::<Result<String, _>>()?.into_bytes()
            }
            Some(Emit::InputIr) => program.ir_text(None)?.into_bytes(),
        };
        match &self.output {
            Some(path) => {
                fs::write(path, output).with_context(|| format!("cannot write {}", path.display()))?
            }
            None => std::io::stdout().write_all(&output)?,
        }
        Ok(0)
    }
}
