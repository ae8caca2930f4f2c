// OpenCL kernels on WebGPU, compiled in the page.

export type { Argument, Range } from './arguments.js';
export { createBuffer, createPipe, readBuffer } from './buffers.js';
export { BuildError, type Diagnostic, type ErrorKind, VulclError } from './errors.js';
export {
  type BuildOptions,
  build,
  type Kernel,
  type LaunchResult,
  load,
  type Plan,
  type Program,
  type Region,
} from './program.js';
export type { Binding, Limits, Parameter, Scalar, Shader, Signature, Triple, Uniform } from './protocol.js';
