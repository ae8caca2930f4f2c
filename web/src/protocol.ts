// The messages of `wasm/requests.rs`.

export type Triple = [number, number, number];

export const LIMIT_NAMES = [
  'maxStorageBuffersPerShaderStage',
  'maxStorageBufferBindingSize',
  'maxComputeWorkgroupStorageSize',
  'maxComputeInvocationsPerWorkgroup',
  'maxComputeWorkgroupSizeX',
  'maxComputeWorkgroupSizeY',
  'maxComputeWorkgroupSizeZ',
  'maxComputeWorkgroupsPerDimension',
] as const;

/** The limits of a device that matter to a kernel. One that is left out has WebGPU's default. */
export type Limits = Partial<Record<(typeof LIMIT_NAMES)[number], number>>;

/** The element of a scalar or vector parameter, with its size in bytes. */
export interface Scalar {
  isFloat: boolean;
  size: number;
  lanes: number;
}

export type Parameter = { name: string; typeName: string; isConst: boolean } & (
  | { kind: 'buffer' | 'pipe' | 'local' | 'unsupported' }
  | { kind: 'value'; size: number; scalar: Scalar | null }
);

export interface Signature {
  name: string;
  parameters: Parameter[];
  requiredLocalSize: Triple | null;
}

export type OwnResource = 'uniforms' | 'programData' | 'printf' | 'scratch' | 'extras';

export type Binding = { binding: number; isWritten: boolean } & (
  | { resource: OwnResource }
  | { resource: 'argument'; argument: number }
);

export interface Uniform {
  offset: number;
  size: number;
  input: string;
  index?: number;
}

/** A compute shader, whose entry point is `main`, and what it must be given. */
export interface Shader {
  code: string;
  workgroupSize: Triple;
  bindings: Binding[];
  uniforms: Uniform[];
  uniformsSize: number;
  extras: Uniform[];
  extrasSize: number;
  scratchSize: number;
}

export interface Contents {
  size: number;
  start: number[];
}

export type EncodedArgument =
  { buffer: { id: number; size: number } } | 'null' | { local: number } | { value: number[] };

export interface EncodedRange {
  global: string[];
  local: string[] | null;
  offset: string[] | null;
}

export interface Dispatch<S> {
  shader: S;
  uniforms: number[];
  groups: Triple;
  origin: Triple;
  size: Triple;
}

export interface Launch<S> {
  localSize: Triple;
  dispatches: Dispatch<S>[];
  buffers: [{ resource: OwnResource }, Contents][];
}

/** Each request, and its result. */
export interface Messages {
  build: [{ options: string; limits: Limits }, { program: number; log: string; kernels: Signature[] }];
  free: [{ program: number }, boolean];
  data: [{ program: number }, null];
  launch: [
    { program: number; kernel: string; arguments: EncodedArgument[]; range: EncodedRange },
    Launch<number> & { newShaders: [number, Shader][] },
  ];
  printed: [{ program: number }, { text: string; hasOverflowed: boolean }];
  wgsl: [{ program: number; kernel: string; localSize: Triple | null; localBytes: number }, Shader];
  ir: [{ program: number; kernel: string }, string];
  spirv: [{ options: string; kernel: string }, string];
  pipe: [{ packetSize: number; packets: number }, Contents];
}
