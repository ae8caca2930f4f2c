// Programs and their kernels.

import { type Argument, encodeArguments, encodeRange, type Range } from './arguments.js';
import { storageBuffer } from './buffers.js';
import { compiler } from './compiler.js';
import { type Diagnostic, parseLog, VulclError } from './errors.js';
import {
  type Launch,
  LIMIT_NAMES,
  type Limits,
  type Parameter,
  type Shader,
  type Signature,
  type Triple,
} from './protocol.js';
import { type Outcome, Submission } from './submission.js';
import { Unit } from './unit.js';

export interface BuildOptions {
  /** Where its kernels run. With none, they can only be compiled. */
  device?: GPUDevice | undefined;
  /** As `clBuildProgram` takes them, such as `-cl-std=CL3.0 -D N=4`. */
  options?: string | undefined;
  /** Limits to keep to, in place of the device's. */
  limits?: Limits | undefined;
}

/** A part of a range that one dispatch runs. Its origin does not count the range's offset. */
export interface Region {
  origin: Triple;
  size: Triple;
  groups: Triple;
  shader: Shader;
}

export interface Plan {
  /** The size of the full work-groups. */
  localSize: Triple;
  regions: Region[];
}

export interface LaunchResult extends Plan {
  /** What `printf` wrote. */
  printed: string;
  /** Whether it wrote more than the 1 MiB of records that a launch has room for. */
  lostOutput: boolean;
  /** From the call until the results were back. The first launch of a shader includes the browser's compiling it. */
  milliseconds: number;
  /** The dispatches alone, if the device has the feature `timestamp-query`. */
  deviceMilliseconds: number | undefined;
}

/** What a program's kernels share. It is freed when the program is destroyed, or when none of them can be reached. */
class Shared {
  readonly unit: Unit;
  readonly device: GPUDevice | undefined;
  #data: GPUBuffer | undefined;
  #launches = 0;
  isDestroyed = false;

  constructor(unit: Unit, device: GPUDevice | undefined) {
    this.unit = unit;
    this.device = device;
    forgotten.register(this, unit);
  }

  data(device: GPUDevice): GPUBuffer {
    if (!this.#data) {
      const bytes = this.unit.data();
      this.#data = storageBuffer(device, Math.max(bytes.length, 4), bytes);
    }
    return this.#data;
  }

  /** A launch still needs its program to read what it printed. */
  async whileHeld<T>(launch: () => Promise<T>): Promise<T> {
    if (this.isDestroyed) throw new VulclError('argument', 'the program has been destroyed; build it again');
    this.#launches++;
    try {
      return await launch();
    } finally {
      this.#launches--;
      if (this.isDestroyed) this.destroy();
    }
  }

  destroy(): void {
    this.isDestroyed = true;
    if (this.#launches > 0) return;
    this.unit.free();
    this.#data?.destroy();
  }
}

const forgotten = new FinalizationRegistry<Unit>((unit) => unit.free());

function planOf({ localSize, dispatches }: Launch<Shader>): Plan {
  return {
    localSize,
    regions: dispatches.map(({ origin, size, groups, shader }) => ({ origin, size, groups, shader })),
  };
}

export class Kernel implements Signature {
  readonly name: string;
  readonly parameters: Parameter[];
  readonly requiredLocalSize: Triple | null;
  readonly #shared: Shared;

  /** @internal */
  constructor(shared: Shared, signature: Signature) {
    this.#shared = shared;
    this.name = signature.name;
    this.parameters = signature.parameters;
    this.requiredLocalSize = signature.requiredLocalSize;
  }

  /**
   * Runs the kernel. The work is in the device's queue when the call returns, so launches need not wait for each other
   * unless they share a typed array. Once the promise is fulfilled, the typed arrays hold what the kernel wrote.
   */
  launch(values: readonly Argument[], range: Range): Promise<LaunchResult> {
    const shared = this.#shared;
    return shared.whileHeld(async () => {
      const { device, unit } = shared;
      if (!device) throw new VulclError('device', 'the program was built with no device; give build() a GPUDevice');
      const { encoded, memories } = encodeArguments(this, values);
      const launch = unit.launch(this.name, encoded, encodeRange(range));
      return this.#result(launch, await new Submission(device, launch, memories, () => shared.data(device)).run());
    });
  }

  #result(launch: Launch<Shader>, { printf, hasTrapped, ...times }: Outcome): LaunchResult {
    if (hasTrapped) throw new VulclError('trap', `a work-item of '${this.name}' called __builtin_trap`);
    const { text, hasOverflowed } = printf ? this.#shared.unit.printed(printf) : { text: '', hasOverflowed: false };
    return { ...planOf(launch), ...times, printed: text, lostOutput: hasOverflowed };
  }

  /** The regions and shaders that such a launch would have. It needs no device. */
  plan(values: readonly Argument[], range: Range): Plan {
    return planOf(this.#shared.unit.launch(this.name, encodeArguments(this, values).encoded, encodeRange(range)));
  }

  /** A shader to dispatch yourself, as `vulcl compile --emit wgsl-json` gives it. */
  wgsl({ localSize, localBytes = 0 }: { localSize?: Triple; localBytes?: number } = {}): Shader {
    return this.#shared.unit.wgsl(this.name, localSize ?? null, localBytes);
  }

  /** For reading: the SPIR-V that vulcl's driver would give a desktop GPU. */
  spirv(): string {
    return this.#shared.unit.spirv(this.name);
  }

  /** For reading: the compiler's IR after its passes. Its form may change with any release. */
  ir(): string {
    return this.#shared.unit.ir(this.name);
  }
}

export class Program {
  /** The warnings. */
  readonly log: string;
  readonly diagnostics: Diagnostic[];
  readonly kernels: Kernel[];
  readonly #shared: Shared;

  /** @internal */
  constructor(unit: Unit, device: GPUDevice | undefined) {
    const { log, kernels } = unit.built().reply;
    this.#shared = new Shared(unit, device);
    this.log = log;
    this.diagnostics = parseLog(log);
    this.kernels = kernels.map((signature) => new Kernel(this.#shared, signature));
  }

  kernel(name: string): Kernel {
    const kernel = this.kernels.find((kernel) => kernel.name === name);
    if (kernel) return kernel;
    const names = this.kernels.map((kernel) => kernel.name).join(', ') || 'none';
    throw new VulclError('argument', `the program has no kernel '${name}'; it has ${names}`);
  }

  /** Frees its memory now, or when its launches have ended, and not at some later time. */
  destroy(): void {
    this.#shared.destroy();
  }
}

/** Builds OpenCL C. If the source is wrong, it fails with a `BuildError`. */
export async function build(source: string, { device, options = '', limits }: BuildOptions = {}): Promise<Program> {
  if (typeof source !== 'string') throw new VulclError('argument', 'build() takes the source as a string');
  const own: Limits = device ? Object.fromEntries(LIMIT_NAMES.map((name) => [name, device.limits[name]])) : {};
  return new Program(new Unit(await compiler(), source, options, { ...own, ...limits }), device);
}

const WARM_UP =
  'kernel void k(global float *v, float a, int n) { for (int i = 0; i < n; i++) v[get_global_id(0) + i] *= a; }';

/**
 * Gets the compiler ready, which the first `build` does otherwise. It comes from `vulcl.wasm` beside this script, unless
 * the first call gives another address or the file's bytes.
 */
export async function load(from?: string | URL | BufferSource): Promise<void> {
  await compiler(from);
  // A browser compiles each of the module's functions when that is first called.
  const program = await build(WARM_UP);
  program.kernel('k').plan([new Float32Array(1), 1, 1], { global: 1 });
  program.destroy();
}
