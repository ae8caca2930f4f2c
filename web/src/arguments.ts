// Turns JavaScript's values into a kernel's arguments and range.

import { bytesOf, roundUp } from './buffers.js';
import { VulclError } from './errors.js';
import type { EncodedArgument, EncodedRange, Parameter, Scalar, Signature } from './protocol.js';

type Numeric = number | bigint;

/**
 * | Parameter | Takes |
 * |---|---|
 * | `global` or `constant` pointer | A `GPUBuffer`; a typed array, which is copied in and back out; or `null` |
 * | `local` pointer | `{ local: bytes }` |
 * | Scalar, vector | A number or bigint, or an array of them; or its bytes |
 * | Struct | Its bytes, as a typed array or `ArrayBuffer` |
 */
export type Argument =
  GPUBuffer | ArrayBufferView | ArrayBuffer | Numeric | readonly Numeric[] | { local: number } | null;

type Sizes = Numeric | readonly Numeric[];

/** The work-items of a launch, in one to three dimensions. With no `local`, vulcl chooses a work-group's size. */
export interface Range {
  global: Sizes;
  local?: Sizes | undefined;
  offset?: Sizes | undefined;
}

/** What stands behind a pointer: a buffer, or bytes of the page's that need one. */
export type Memory = GPUBuffer | Uint8Array<ArrayBuffer>;

export interface Arguments {
  encoded: EncodedArgument[];
  /** Per argument. Those that are the same memory have the same object. */
  memories: (Memory | undefined)[];
}

const ID_COUNT = 2 ** 30 - 1;
const ids = new WeakMap<Memory, number>();
let nextId = 0;

function idOf(memory: Memory): number {
  const id = ids.get(memory) ?? nextId++ % ID_COUNT;
  ids.set(memory, id);
  return id;
}

/** A copy of the page's bytes is padded, so that kernels can move it in vectors. */
export function sizeOnDevice(memory: Memory): number {
  return memory instanceof Uint8Array ? roundUp(Math.max(memory.length, 1), 16) : memory.size;
}

function isBytes(value: unknown): value is ArrayBufferView | ArrayBuffer {
  return ArrayBuffer.isView(value) || value instanceof ArrayBuffer;
}

function isBuffer(value: unknown): value is GPUBuffer {
  return typeof GPUBuffer !== 'undefined' && value instanceof GPUBuffer;
}

/** Throws an error about the argument in hand. */
type Refuse = (fault: string) => never;

function memoryOf(value: Argument, earlier: Arguments['memories'], refuse: Refuse): Memory {
  if (isBuffer(value)) {
    if (!(value.usage & GPUBufferUsage.STORAGE)) refuse('must have been made with GPUBufferUsage.STORAGE');
    return value;
  }
  if (!isBytes(value)) return refuse('must be a typed array, a GPUBuffer or null');
  const bytes = bytesOf(value);
  for (const other of earlier) {
    if (!(other instanceof Uint8Array) || other.buffer !== bytes.buffer) continue;
    if (other.byteOffset === bytes.byteOffset && other.length === bytes.length) return other;
    if (other.byteOffset < bytes.byteOffset + bytes.length && bytes.byteOffset < other.byteOffset + other.length) {
      refuse('overlaps part of another array; pass the same array twice, and an offset as a number');
    }
  }
  return bytes;
}

function laneBytes(lane: unknown, scalar: Scalar, refuse: Refuse): Uint8Array {
  if (typeof lane !== 'number' && typeof lane !== 'bigint') return refuse(`must be a number, and not ${String(lane)}`);
  if (scalar.isFloat) return bytesOf(Float32Array.of(Number(lane)));
  if (typeof lane === 'number' && !Number.isSafeInteger(lane)) {
    refuse(`must be a whole number, as a bigint if it is past 2^53, and not ${lane}`);
  }
  const [bits, integer] = [8 * scalar.size, BigInt(lane)];
  if (BigInt.asIntN(bits, integer) !== integer && BigInt.asUintN(bits, integer) !== integer) {
    refuse(`has ${bits} bits, which cannot hold ${lane}`);
  }
  return bytesOf(BigInt64Array.of(integer)).subarray(0, scalar.size);
}

function valueBytes(value: Argument, size: number, scalar: Scalar | null, refuse: Refuse): Uint8Array {
  if (isBytes(value)) return bytesOf(value);
  if (!scalar) return refuse(`must be its ${size} bytes, as a typed array or an ArrayBuffer`);
  const lanes: readonly unknown[] = Array.isArray(value) ? value : [value];
  if (lanes.length !== scalar.lanes)
    refuse(scalar.lanes > 1 ? `must be ${scalar.lanes} numbers` : 'must be one number');
  const bytes = new Uint8Array(size);
  for (const [index, lane] of lanes.entries()) bytes.set(laneBytes(lane, scalar, refuse), index * scalar.size);
  return bytes;
}

function localSize(value: Argument, refuse: Refuse): number {
  const size = typeof value === 'object' && value !== null && 'local' in value ? value.local : Number.NaN;
  return Number.isInteger(size) && size >= 0 && size < 2 ** 32 ? size : refuse('must be { local: bytes }');
}

function encode(
  parameter: Parameter,
  value: Argument,
  memories: Arguments['memories'],
  refuse: Refuse,
): [EncodedArgument, Memory?] {
  if (parameter.kind === 'value') return [{ value: [...valueBytes(value, parameter.size, parameter.scalar, refuse)] }];
  if (parameter.kind === 'local') return [{ local: localSize(value, refuse) }];
  if (value === null || parameter.kind === 'unsupported') return ['null'];
  const memory = memoryOf(value, memories, refuse);
  return [{ buffer: { id: idOf(memory), size: sizeOnDevice(memory) } }, memory];
}

export function encodeArguments(kernel: Signature, values: readonly Argument[]): Arguments {
  if (!Array.isArray(values) || values.length !== kernel.parameters.length) {
    const wanted = kernel.parameters.map(({ typeName, name }) => `${typeName} ${name}`).join(', ');
    throw new VulclError(
      'argument',
      `'${kernel.name}' takes an array of ${kernel.parameters.length} arguments: ${wanted}`,
    );
  }
  const result: Arguments = { encoded: [], memories: [] };
  for (const [index, parameter] of kernel.parameters.entries()) {
    const [encoded, memory] = encode(parameter, values[index], result.memories, (fault) => {
      throw new VulclError('argument', `argument '${parameter.name}' of '${kernel.name}' ${fault}`);
    });
    result.encoded.push(encoded);
    result.memories.push(memory);
  }
  return result;
}

export function encodeRange(range: Range): EncodedRange {
  if (range?.global === undefined) throw new VulclError('range', 'a launch needs a range, such as { global: [1024] }');
  const decimals = (sizes: Sizes): string[] => [sizes].flat().map(String);
  const optional = (sizes: Sizes | undefined): string[] | null => (sizes === undefined ? null : decimals(sizes));
  return { global: decimals(range.global), local: optional(range.local), offset: optional(range.offset) };
}
