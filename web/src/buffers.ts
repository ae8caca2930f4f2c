// Storage buffers: making them, and reading them back.

import { compiler } from './compiler.js';
import { VulclError } from './errors.js';
import type { Contents } from './protocol.js';

export function bytesOf(data: ArrayBufferView | ArrayBuffer): Uint8Array<ArrayBuffer> {
  if (!ArrayBuffer.isView(data)) return new Uint8Array(data);
  return new Uint8Array(data.buffer as ArrayBuffer, data.byteOffset, data.byteLength);
}

export function roundUp(size: number, unit: number): number {
  return Math.ceil(size / unit) * unit;
}

/** A buffer of `size` bytes, a multiple of 4, which are `start` and then zeros. */
export function storageBuffer(device: GPUDevice, size: number, start: Uint8Array<ArrayBuffer>): GPUBuffer {
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
  const buffer = device.createBuffer({ size, usage });
  // WebGPU writes only whole words.
  const whole = start.length - (start.length % 4);
  device.queue.writeBuffer(buffer, 0, start, 0, whole);
  if (whole < start.length) {
    const last = new Uint8Array(4);
    last.set(start.subarray(whole));
    device.queue.writeBuffer(buffer, whole, last);
  }
  return buffer;
}

export function bufferWith(device: GPUDevice, { size, start }: Contents): GPUBuffer {
  return storageBuffer(device, size, Uint8Array.from(start));
}

function checkSize(device: GPUDevice, size: number): void {
  const limit = Math.min(device.limits.maxStorageBufferBindingSize, device.limits.maxBufferSize);
  if (!Number.isInteger(size) || size < 1 || size > limit) {
    throw new VulclError('argument', `a buffer on this device has from 1 to ${limit} bytes, and not ${size}`);
  }
}

/** A buffer for kernels, with a copy of some data or with so many zero bytes. Its size is rounded up to a word. */
export function createBuffer(device: GPUDevice, data: ArrayBufferView | ArrayBuffer | number): GPUBuffer {
  const [size, start] = typeof data === 'number' ? [data, new Uint8Array()] : [data.byteLength, bytesOf(data)];
  checkSize(device, size);
  return storageBuffer(device, roundUp(size, 4), start);
}

/** An empty pipe, with room for `packets` of `packetSize` bytes. */
export async function createPipe(device: GPUDevice, packetSize: number, packets: number): Promise<GPUBuffer> {
  const contents = (await compiler()).ask('pipe', { packetSize, packets }).result;
  checkSize(device, contents.size);
  return bufferWith(device, contents);
}

/** A copy of a buffer's first bytes, which can be read once its encoder has been submitted. */
export class Readback {
  readonly #device: GPUDevice;
  readonly #staging: GPUBuffer;

  constructor(device: GPUDevice, encoder: GPUCommandEncoder, buffer: GPUBuffer, size: number = buffer.size) {
    this.#device = device;
    this.#staging = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
    encoder.copyBufferToBuffer(buffer, 0, this.#staging, 0, size);
  }

  async read(): Promise<ArrayBuffer> {
    try {
      await this.#staging.mapAsync(GPUMapMode.READ);
      return this.#staging.getMappedRange().slice(0);
    } catch (cause) {
      throw await failure(this.#device, cause);
    } finally {
      this.destroy();
    }
  }

  destroy(): void {
    this.#staging.destroy();
  }
}

/** A device says that it is lost a moment after its work has failed. */
const NEWS_OF_LOSS_MS = 200;

async function failure(device: GPUDevice, cause: unknown): Promise<VulclError> {
  const loss = await Promise.race([device.lost, new Promise<void>((done) => setTimeout(done, NEWS_OF_LOSS_MS))]);
  const message = loss
    ? `the device is lost (${loss.message || loss.reason}); request another, and build the program for that`
    : `the device could not give the result (${cause})`;
  return new VulclError('device', message, { cause });
}

const SCOPES: GPUErrorFilter[] = ['validation', 'out-of-memory', 'internal'];

/** Calls `work` at once, and fails if WebGPU finds fault with anything that it did. */
export async function watched<T>(device: GPUDevice, work: () => T): Promise<T> {
  for (const scope of SCOPES) device.pushErrorScope(scope);
  let errors: Promise<(GPUError | null)[]>;
  let result: T;
  try {
    result = work();
  } finally {
    // A scope of a lost device may fail, which reading the result reports better.
    errors = Promise.all(SCOPES.map(() => device.popErrorScope().catch(() => null)));
  }
  const error = (await errors).find((error) => error !== null);
  if (error) throw new VulclError('device', `WebGPU refused the work: ${error.message}`, { cause: error });
  return result;
}

/** A copy of a buffer, as it is after all the work that has been submitted. */
export async function readBuffer(device: GPUDevice, buffer: GPUBuffer): Promise<ArrayBuffer> {
  if (!(buffer.usage & GPUBufferUsage.COPY_SRC)) {
    throw new VulclError('argument', 'to be read, a buffer must have been made with GPUBufferUsage.COPY_SRC');
  }
  const readback = await watched(device, () => {
    const encoder = device.createCommandEncoder();
    const readback = new Readback(device, encoder, buffer);
    device.queue.submit([encoder.finish()]);
    return readback;
  });
  return readback.read();
}
