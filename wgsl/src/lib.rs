//! OpenCL C for WebGPU: kernels as WGSL, and the dispatches that run a range.
//!
//! The crate calls no graphics API, so it serves wgpu on any back end, and a browser. `examples/wgpu` runs a launch.
//!
//! ```
//! use vulcl_wgsl::{Argument, Limits, Program, Range};
//!
//! let source = "kernel void scale(global float *v, float factor) { v[get_global_id(0)] *= factor; }";
//! let program = Program::build(source, "", Limits::default())?;
//! let arguments = [Argument::Buffer { id: 0, size: 4000 }, Argument::Value(&10f32.to_le_bytes())];
//! let launch = program.launch("scale", &arguments, Range { global: &[1000], local: None, offset: None })?;
//! for dispatch in &launch.dispatches {
//!     // Make a pipeline of `dispatch.shader.code`, bind `dispatch.shader.bindings`, and dispatch.
//!     assert_eq!(dispatch.groups, [4, 1, 1]);
//! }
//! # Ok::<(), vulcl_wgsl::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

// Each module uses only those in the groups above it.
mod error;
mod limits;
mod shader;

mod inputs;
mod passes;
mod tree;

mod emit;

mod variant;

mod program;

mod launch;

pub use error::{Error, Result};
pub use launch::{Argument, Contents, Dispatch, Launch, Range, empty_pipe};
pub use limits::Limits;
pub use program::{Kernel, Parameter, ParameterKind, Program, Scalar};
pub use shader::{Binding, ENTRY_POINT, Input, Resource, Shader, Uniform};
