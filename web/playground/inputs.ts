// Turns the form's text into a range and arguments.

import type { Argument, Parameter, Range, Signature } from '../dist/index.js';
import { ELEMENTS, type Element, type Setting, type State, settingOf } from './state.js';

/** What every WebGPU device can bind. */
const MAX_BUFFER_BYTES = 128 << 20;
/** The most work-items in a group that vulcl chooses. */
const CHOSEN_GROUP = 256;

export const ARRAYS = {
  char: Int8Array,
  uchar: Uint8Array,
  short: Int16Array,
  ushort: Uint16Array,
  int: Int32Array,
  uint: Uint32Array,
  long: BigInt64Array,
  ulong: BigUint64Array,
  float: Float32Array,
};

export type Numbers = InstanceType<(typeof ARRAYS)[Element]>;

/** A vector of three takes the room of four. */
export interface Pointee {
  element: Element;
  lanes: number;
  stride: number;
}

export function pointeeOf(parameter: Parameter, setting: Setting): Pointee {
  const [, name, digits] = /^([a-z]+)(2|3|4|8|16)?\*$/.exec(parameter.typeName) ?? [];
  const declared = ELEMENTS.find((element) => element === name);
  const element = setting.element || declared || 'float';
  const lanes = element === declared ? Number(digits ?? 1) : 1;
  return { element, lanes, stride: lanes === 3 ? 4 : lanes };
}

function words(text: string): string[] {
  return text.split(/[\s,×]+/).filter((word) => word !== '');
}

function sizes(label: string, text: string): number[] | undefined {
  const list = words(text.replaceAll(/(?<=\d)\s*x\s*(?=\d)/g, ',')).map((word) => {
    if (/^\d{1,15}$/.test(word)) return Number(word);
    throw new Error(`${label} takes whole numbers with commas between them, and not “${word}”.`);
  });
  return list.length > 0 ? list : undefined;
}

function product(list: number[]): number {
  return list.reduce((all, size) => all * size, 1);
}

export interface Shape extends Range {
  global: number[];
  local: number[] | undefined;
}

export function usesPicture(state: State, kernel: Signature): boolean {
  return kernel.parameters.some(
    (parameter) => parameter.kind === 'buffer' && settingOf(state, parameter).fill === 'picture',
  );
}

export function rangeOf(state: State, picture: ImageData | undefined): Shape {
  const global = sizes('The global size', state.global) ?? (picture && [picture.width, picture.height]);
  if (!global) throw new Error('Give a global size, such as 1024 or 640, 480.');
  return { global, local: sizes('The local size', state.local), offset: sizes('The offset', state.offset) };
}

function numbers(name: string, text: string, frame: number): (number | bigint)[] {
  const list = words(text).map((word) => {
    if (word === 'frame') return frame;
    if (/^-?\d{16,}$/.test(word)) return BigInt(word);
    const value = Number(word.replace(/(?<=^[-+.\de]+)f$/, ''));
    if (Number.isNaN(value) && word !== 'NaN') throw new Error(`“${word}” is no number, in the argument ${name}.`);
    return value;
  });
  if (list.length === 0) throw new Error(`Give a number for the argument ${name}.`);
  return list;
}

function fill(array: Numbers, value: (index: number) => number | bigint): void {
  const isWide = array instanceof BigInt64Array || array instanceof BigUint64Array;
  const wide = (given: number | bigint): bigint => (typeof given === 'bigint' ? given : BigInt(Math.trunc(given)));
  for (let index = 0; index < array.length; index++) array[index] = isWide ? wide(value(index)) : Number(value(index));
}

/** From 0 up to 1, and the same for everyone who opens a link. */
function random(index: number): number {
  const mixed = Math.imul(index + 1, 0x9e3779b1);
  const hash = Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b);
  return ((hash ^ (hash >>> 13)) >>> 8) / 2 ** 24;
}

function buffer(parameter: Parameter, setting: Setting, range: Shape, picture: ImageData): Numbers {
  const { element, stride } = pointeeOf(parameter, setting);
  const Kind = ARRAYS[element];
  if (setting.fill === 'picture') {
    return element === 'float'
      ? Float32Array.from(picture.data, (byte) => byte / 255)
      : new Kind(
          picture.data.slice().buffer as ArrayBuffer,
          0,
          Math.floor(picture.data.length / Kind.BYTES_PER_ELEMENT),
        );
  }
  const length = product(sizes(`The count of ${parameter.name}`, setting.count) ?? range.global) * stride;
  if (length * Kind.BYTES_PER_ELEMENT > MAX_BUFFER_BYTES) {
    throw new Error(`${parameter.name} would pass 128 MiB. Give it a smaller count.`);
  }
  const array = new Kind(length);
  if (setting.fill === 'index') fill(array, (index) => index);
  if (setting.fill === 'random') fill(array, (index) => random(index) * (element === 'float' ? 1 : 100));
  if (setting.fill === 'list') {
    const list = numbers(parameter.name, setting.text, 0);
    fill(array, (index) => list[index % list.length] ?? 0);
  }
  return array;
}

/** A struct's members are taken to have 32 bits, and to be floats where they are written with a point. */
function struct(name: string, text: string, size: number, frame: number): ArrayBuffer {
  const [bytes, members] = [new ArrayBuffer(size), words(text)];
  if (4 * members.length > size) throw new Error(`${name} has only ${size} bytes.`);
  for (const [index, word] of members.entries()) {
    const write = word.includes('.') ? 'setFloat32' : 'setInt32';
    new DataView(bytes)[write](4 * index, Number(numbers(name, word, frame)[0]), true);
  }
  return bytes;
}

export function argumentOf(
  parameter: Parameter,
  setting: Setting,
  range: Shape,
  picture: ImageData,
  frame: number,
): Argument {
  switch (parameter.kind) {
    case 'buffer':
      return buffer(parameter, setting, range, picture);
    case 'local': {
      const { element, stride } = pointeeOf(parameter, setting);
      const each = stride * ARRAYS[element].BYTES_PER_ELEMENT;
      return {
        local: product(
          sizes(`The size of ${parameter.name}`, setting.count) ?? [each, ...(range.local ?? [CHOSEN_GROUP])],
        ),
      };
    }
    case 'value': {
      if (!parameter.scalar) return struct(parameter.name, setting.text, parameter.size, frame);
      const list = numbers(parameter.name, setting.text, frame);
      return list.length === 1 ? Array(parameter.scalar.lanes).fill(list[0]) : list;
    }
    default:
      throw new Error(
        `The playground has no form for ${parameter.name}, which is a ${parameter.kind === 'pipe' ? 'pipe' : parameter.typeName}.`,
      );
  }
}
