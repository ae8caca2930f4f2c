// Records a planned launch on a device, submits it, and collects what it leaves.

import { type Memory, sizeOnDevice } from './arguments.js';
import { bufferWith, Readback, roundUp, storageBuffer, watched } from './buffers.js';
import type { Binding, Launch, OwnResource, Shader } from './protocol.js';

interface Pipeline {
  pipeline: GPUComputePipeline;
  layout: GPUBindGroupLayout;
}

/** A shader belongs to one program, and so to one device. */
const pipelines = new WeakMap<Shader, Pipeline>();

function layoutEntry({ binding, resource, isWritten }: Binding): GPUBindGroupLayoutEntry {
  const storage: GPUBufferBindingLayout = { type: isWritten ? 'storage' : 'read-only-storage' };
  const buffer: GPUBufferBindingLayout =
    resource === 'uniforms' ? { type: 'uniform', hasDynamicOffset: true } : storage;
  return { binding, visibility: GPUShaderStage.COMPUTE, buffer };
}

function pipelineOf(device: GPUDevice, shader: Shader): Pipeline {
  let known = pipelines.get(shader);
  if (!known) {
    const layout = device.createBindGroupLayout({ entries: shader.bindings.map(layoutEntry) });
    const pipeline = device.createComputePipeline({
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: device.createShaderModule({ code: shader.code }) },
    });
    known = { pipeline, layout };
    pipelines.set(shader, known);
  }
  return known;
}

export interface Outcome {
  printf: ArrayBuffer | undefined;
  hasTrapped: boolean;
  milliseconds: number;
  deviceMilliseconds: number | undefined;
}

export class Submission {
  readonly #device: GPUDevice;
  readonly #launch: Launch<Shader>;
  readonly #memories: (Memory | undefined)[];
  readonly #programData: () => GPUBuffer;
  /** The buffers that were made for this launch, by what they stand for. A number is a null argument's index. */
  readonly #made = new Map<Memory | OwnResource | 'timestamps' | number, GPUBuffer>();
  readonly #readbacks = new Map<Uint8Array | OwnResource | 'timestamps', Readback>();
  #timestamps: GPUQuerySet | undefined;

  constructor(
    device: GPUDevice,
    launch: Launch<Shader>,
    memories: (Memory | undefined)[],
    programData: () => GPUBuffer,
  ) {
    this.#device = device;
    this.#launch = launch;
    this.#memories = memories;
    this.#programData = programData;
  }

  /** The work is in the device's queue when this returns its promise. */
  async run(): Promise<Outcome> {
    const start = performance.now();
    try {
      await watched(this.#device, () => this.#submit());
      return await this.#collect(start);
    } catch (error) {
      // WebGPU would only say of these that they had failed before.
      for (const { shader } of this.#launch.dispatches) pipelines.delete(shader);
      throw error;
    } finally {
      for (const each of [...this.#made.values(), ...this.#readbacks.values()]) each.destroy();
      this.#timestamps?.destroy();
    }
  }

  #submit(): void {
    const device = this.#device;
    for (const [{ resource }, contents] of this.#launch.buffers) this.#made.set(resource, bufferWith(device, contents));
    const stride = this.#uploadUniforms();
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass(this.#timing());
    const groups = new Map<Shader, GPUBindGroup>();
    for (const [index, { shader, groups: counts }] of this.#launch.dispatches.entries()) {
      const group = groups.get(shader) ?? this.#bindGroup(shader);
      groups.set(shader, group);
      pass.setPipeline(pipelineOf(device, shader).pipeline);
      pass.setBindGroup(0, group, shader.uniformsSize > 0 ? [index * stride] : []);
      pass.dispatchWorkgroups(...counts);
    }
    pass.end();
    this.#copyResults(
      encoder,
      [...groups.keys()].flatMap((shader) => shader.bindings),
    );
    device.queue.submit([encoder.finish()]);
  }

  /** Gives the bytes from one dispatch's to the next's. */
  #uploadUniforms(): number {
    const { dispatches } = this.#launch;
    const largest = dispatches.reduce((size, { shader }) => Math.max(size, shader.uniformsSize), 0);
    const stride = roundUp(largest, this.#device.limits.minUniformBufferOffsetAlignment);
    const bytes = new Uint8Array(stride * dispatches.length);
    for (const [index, { uniforms }] of dispatches.entries()) bytes.set(uniforms, index * stride);
    const buffer = this.#device.createBuffer({
      size: bytes.length,
      usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST,
    });
    this.#device.queue.writeBuffer(buffer, 0, bytes);
    this.#made.set('uniforms', buffer);
    return stride;
  }

  #timing(): GPUComputePassDescriptor {
    if (!this.#device.features.has('timestamp-query')) return {};
    this.#timestamps = this.#device.createQuerySet({ type: 'timestamp', count: 2 });
    return { timestampWrites: { querySet: this.#timestamps, beginningOfPassWriteIndex: 0, endOfPassWriteIndex: 1 } };
  }

  #bindGroup(shader: Shader): GPUBindGroup {
    const entries = shader.bindings.map((binding): GPUBindGroupEntry => {
      const buffer = this.#buffer(binding);
      const size = binding.resource === 'uniforms' ? shader.uniformsSize : buffer.size;
      return { binding: binding.binding, resource: { buffer, size } };
    });
    return this.#device.createBindGroup({ layout: pipelineOf(this.#device, shader).layout, entries });
  }

  #buffer(binding: Binding): GPUBuffer {
    if (binding.resource === 'programData') return this.#programData();
    const key =
      binding.resource === 'argument' ? (this.#memories[binding.argument] ?? binding.argument) : binding.resource;
    if (key instanceof GPUBuffer) return key;
    const bytes = key instanceof Uint8Array ? key : new Uint8Array();
    const buffer = this.#made.get(key) ?? storageBuffer(this.#device, sizeOnDevice(bytes), bytes);
    this.#made.set(key, buffer);
    return buffer;
  }

  #copyResults(encoder: GPUCommandEncoder, bindings: Binding[]): void {
    const device = this.#device;
    for (const binding of bindings.filter(({ isWritten }) => isWritten)) {
      const key = binding.resource === 'argument' ? this.#memories[binding.argument] : binding.resource;
      const isWanted = key instanceof Uint8Array || key === 'printf' || key === 'extras';
      if (isWanted && !this.#readbacks.has(key))
        this.#readbacks.set(key, new Readback(device, encoder, this.#buffer(binding)));
    }
    // This is read even with no timestamps in it: only a read fails on a device that is lost.
    const times = device.createBuffer({ size: 16, usage: GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC });
    this.#made.set('timestamps', times);
    if (this.#timestamps) encoder.resolveQuerySet(this.#timestamps, 0, 2, times, 0);
    this.#readbacks.set('timestamps', new Readback(device, encoder, times));
  }

  async #collect(start: number): Promise<Outcome> {
    const entries = [...this.#readbacks].map(async ([key, readback]) => [key, await readback.read()] as const);
    const results = new Map(await Promise.all(entries));
    for (const [key, bytes] of results) {
      if (key instanceof Uint8Array) key.set(new Uint8Array(bytes, 0, key.length));
    }
    const [began = 0n, ended = 0n] = new BigUint64Array(results.get('timestamps') ?? new ArrayBuffer(0));
    const [fault = 0] = new Uint32Array(results.get('extras') ?? new ArrayBuffer(0));
    return {
      printf: results.get('printf'),
      hasTrapped: fault !== 0,
      milliseconds: performance.now() - start,
      deviceMilliseconds: this.#timestamps && Number(ended - began) / 1e6,
    };
  }
}
