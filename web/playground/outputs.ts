// Turns a buffer's bytes into what the page shows of it.

import type { Parameter } from '../dist/index.js';
import { ARRAYS, type Numbers, type Pointee, pointeeOf } from './inputs.js';
import type { Output } from './messages.js';
import type { Setting } from './state.js';

const MOST_ROWS = 256;
const MOST_POINTS = 100_000;
const LONGEST_SIDE = 16_384;

/** The fewest digits that give the same float back. */
function floatText(value: number): string {
  for (let digits = 1; digits < 9; digits++) {
    const short = Number(value.toPrecision(digits));
    if (Math.fround(short) === value) return String(short);
  }
  return String(Number(value.toPrecision(9)));
}

function rows(array: Numbers, { element, lanes, stride }: Pointee, count: number): string[] {
  return Array.from({ length: Math.min(count, MOST_ROWS) }, (_, index) => {
    const values = [...array.subarray(index * stride, index * stride + lanes)];
    return values.map((value) => (element === 'float' ? floatText(Number(value)) : String(value))).join(', ');
  });
}

/** Vectors are colours, of floats from 0 to 1 or integers to 255. Scalars are greys from the least to the greatest. */
function image(
  array: Numbers,
  { element, lanes, stride }: Pointee,
  count: number,
  rowLength: number | undefined,
): ImageData {
  const width = Math.min(rowLength || Math.ceil(Math.sqrt(count)), LONGEST_SIDE);
  const result = new ImageData(width, Math.min(Math.ceil(count / width), LONGEST_SIDE));
  let [least, most] = [0, element === 'float' ? 1 : 255];
  if (lanes === 1) {
    [least, most] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
    for (const each of array) {
      const value = Number(each);
      if (Number.isFinite(value)) [least, most] = [Math.min(least, value), Math.max(most, value)];
    }
  }
  const scale = 255 / (most - least || 1);
  for (let index = 0; index < count; index++) {
    for (let channel = 0; channel < 4; channel++) {
      const isOpaque = channel === 3 && lanes < 4;
      const value = Number(array[index * stride + Math.min(channel, lanes - 1)]);
      result.data[4 * index + channel] = isOpaque ? 255 : (value - least) * scale;
    }
  }
  return result;
}

/** `global` is the range, whose rows a picture has too. */
export function outputOf(parameter: Parameter, setting: Setting, bytes: ArrayBuffer, global: number[]): Output {
  const pointee = pointeeOf(parameter, setting);
  const array = new ARRAYS[pointee.element](bytes);
  const count = Math.floor(array.length / pointee.stride);
  const title = `${parameter.name}: ${pointee.element}${pointee.lanes > 1 ? pointee.lanes : ''}[${count}]`;
  if (setting.view === 'picture' && count > 0) {
    return { title, view: 'picture', image: image(array, pointee, count, global.length > 1 ? global[0] : undefined) };
  }
  if (setting.view === 'points') {
    const lanes = Math.max(pointee.stride, 2);
    return {
      title,
      view: 'points',
      lanes,
      points: Float32Array.from([...array.subarray(0, MOST_POINTS * lanes)], Number),
    };
  }
  return { title, view: 'numbers', rows: rows(array, pointee, count), count };
}
