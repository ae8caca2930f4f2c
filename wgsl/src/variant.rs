//! Compiles a kernel for one shape of launch.

use std::fmt::Write;

use vulcl::compiler::for_back_ends::{hoist_common_arguments, remove_dead_code, skip_empty_blocks};
use vulcl::compiler::ir::Function;
use vulcl::compiler::pipeline::{Instruments, Lowered, lower_kernel};
use vulcl::compiler::{Assumptions, KernelInfo, Program};

use crate::emit::{Emitted, Form, Kernel, emit};
use crate::inputs::{InputLayout, zero_word};
use crate::limits::Limits;
use crate::passes::refusals::{self, Refusal};
use crate::passes::specialize::{Specialization, specialize};
use crate::passes::{arithmetic, coroutine, views};
use crate::shader::{Resource, Shader};

/// All that a shader depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub kernel: usize,
    pub assumptions: Assumptions,
    pub shape: Specialization,
    /// Unrolling can take a kernel past a limit, so a second try leaves it out.
    pub unrolls: bool,
}

fn cleaned(mut func: Function) -> Function {
    remove_dead_code(&mut func);
    func
}

impl Variant {
    pub fn compile(&self, program: &Program, limits: &Limits, id: usize) -> Result<Shader, Refusal> {
        let info = &program.kernels()[self.kernel];
        let skip = if self.unrolls { Vec::new() } else { vec!["unroll", "partial-unroll"] };
        let context = program.pass_context(self.kernel, &self.assumptions);
        let Lowered { func, arrays, has_dispatch_loop, interface } =
            lower_kernel(context, &mut Instruments { skip, ..Instruments::default() })?;

        let func = cleaned(specialize(&func, &interface, &self.shape));
        refusals::check(&func, info, limits.max_storage_buffers_per_shader_stage)?;
        let views = views::views(&func, self.shape.has_whole_vectors);
        let func = views::split_accesses(&func, &views);
        let mut func = cleaned(arithmetic::legalize(&func, zero_word(&interface)));
        skip_empty_blocks(&mut func);
        if has_dispatch_loop {
            hoist_common_arguments(&mut func);
        }
        // Folding may have removed the last access to a buffer, and a shader must use all that it declares.
        let used = views::views(&func, self.shape.has_whole_vectors);
        let views = views.into_iter().filter(|(memory, _)| used.contains_key(memory)).collect();
        let inputs = InputLayout::of(&func, &interface)
            .ok_or_else(|| format!("'{}' has too many arguments; put some of them in a struct", info.name))?;

        let form = if has_dispatch_loop { Form::DispatchLoop } else { Form::Plain };
        let kernel = Kernel {
            func: &func,
            form,
            info,
            arrays: &arrays,
            views: &views,
            inputs: &inputs,
            shape: &self.shape,
        };
        let emitted = emit_with_uniform_barriers(&kernel)?;
        check_local_memory(&emitted, info, limits)?;
        let mut shader = Shader {
            id,
            code: emitted.wgsl()?,
            workgroup_size: self.shape.local_size,
            bindings: emitted.bindings,
            uniforms: inputs.uniforms,
            uniforms_size: (4 * inputs.words.len() as u32).next_multiple_of(16),
            extras: inputs.extras,
            extras_size: inputs.extras_size.next_multiple_of(16),
            scratch_size: interface.scratch_size,
        };
        shader.code.insert_str(0, &describe(&shader, info));
        Ok(shader)
    }
}

fn emit_with_uniform_barriers(kernel: &Kernel) -> Result<Emitted, String> {
    let emitted = emit(kernel)?;
    if emitted.has_uniform_barriers() {
        return Ok(emitted);
    }
    let mut arrays = kernel.arrays.to_vec();
    let func = coroutine::cut_at_barriers(kernel.func.clone(), &mut arrays);
    emit(&Kernel { func: &func, form: Form::Coroutine, arrays: &arrays, ..*kernel })
}

fn check_local_memory(emitted: &Emitted, info: &KernelInfo, limits: &Limits) -> Result<(), String> {
    let (bytes, limit) = (emitted.local_bytes, limits.max_compute_workgroup_storage_size);
    if bytes <= limit.into() {
        return Ok(());
    }
    Err(format!(
        "'{}' needs {bytes} bytes of local memory, and the device's maxComputeWorkgroupStorageSize is {limit}",
        info.name
    ))
}

/// The comment at the top of a shader.
fn describe(shader: &Shader, info: &KernelInfo) -> String {
    let mut text = format!("// The OpenCL kernel {}, compiled by vulcl.\n", info.name.escape_default());
    for binding in &shader.bindings {
        _ = write!(text, "// Binding {}: {}", binding.binding, binding.resource.name(info));
        let (size, contents) = match binding.resource {
            Resource::Uniforms => (shader.uniforms_size, &shader.uniforms),
            Resource::Extras => (shader.extras_size, &shader.extras),
            Resource::Argument(index) => {
                _ = writeln!(text, ", which is argument {index}");
                continue;
            }
            _ => {
                text.push('\n');
                continue;
            }
        };
        _ = writeln!(text, ", {size} bytes of zeros{}", if contents.is_empty() { "" } else { " but for" });
        for field in contents {
            _ = writeln!(text, "//   {} bytes at {}: {}", field.size, field.offset, field.input.name(info));
        }
    }
    text + "\n"
}
