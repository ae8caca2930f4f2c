// All that the user has set, and its form in a link.

import LZString from 'lz-string';
import type { Parameter } from '../dist/index.js';

export const ELEMENTS = ['char', 'uchar', 'short', 'ushort', 'int', 'uint', 'long', 'ulong', 'float'] as const;
export const FILLS = ['zeros', 'index', 'random', 'list', 'picture'] as const;
export const VIEWS = ['numbers', 'picture', 'points', 'hidden'] as const;
export const TABS = ['result', 'regions', 'wgsl', 'spirv', 'ir'] as const;

export type Element = (typeof ELEMENTS)[number];
export type Tab = (typeof TABS)[number];

/** One argument's row of the form. A value uses only `text`, and local memory only `count`. */
export interface Setting {
  /** A value's numbers, or those that a buffer's list repeats. */
  text: string;
  /** A buffer's elements, or bytes of local memory. If it is empty, it follows the range. */
  count: string;
  /** If it is empty, it follows the parameter's type. */
  element: Element | '';
  fill: (typeof FILLS)[number];
  view: (typeof VIEWS)[number];
}

export interface State {
  source: string;
  options: string;
  kernel: string;
  global: string;
  local: string;
  offset: string;
  /** By the parameters' names. */
  settings: Map<string, Setting>;
  tab: Tab;
}

function text(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

function oneOf<T extends string>(choices: readonly T[], value: unknown, otherwise: T): T {
  return choices.find((choice) => choice === value) ?? otherwise;
}

function fields(value: unknown): Record<string, unknown> {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {};
}

function settingFrom(value: unknown): Setting {
  const given = fields(value);
  return {
    text: text(given.text),
    count: text(given.count),
    element: oneOf<Element | ''>(ELEMENTS, given.element, ''),
    fill: oneOf(FILLS, given.fill, 'zeros'),
    view: oneOf(VIEWS, given.view, 'numbers'),
  };
}

/** Anyone can write a link, so nothing is taken for granted. */
export function stateFrom(value: unknown): State {
  const given = fields(value);
  const settings = Object.entries(fields(given.settings));
  return {
    source: text(given.source),
    options: text(given.options),
    kernel: text(given.kernel),
    global: text(given.global),
    local: text(given.local),
    offset: text(given.offset),
    settings: new Map(settings.map(([name, setting]) => [name, settingFrom(setting)])),
    tab: oneOf(TABS, given.tab, 'result'),
  };
}

/** A parameter that is new gets a setting that will run. */
export function settingOf(state: State, parameter: Parameter): Setting {
  const known = state.settings.get(parameter.name);
  if (known) return known;
  const setting = settingFrom(parameter.isConst ? { fill: 'index', view: 'hidden' } : {});
  if (parameter.kind === 'value') setting.text = '1';
  state.settings.set(parameter.name, setting);
  return setting;
}

export function toFragment(state: State): string {
  return LZString.compressToEncodedURIComponent(
    JSON.stringify({ ...state, settings: Object.fromEntries(state.settings) }),
  );
}

/** There is none if the link is damaged. */
export function fromFragment(fragment: string): State | undefined {
  try {
    const value: unknown = JSON.parse(LZString.decompressFromEncodedURIComponent(fragment));
    return typeof fields(value).source === 'string' ? stateFrom(value) : undefined;
  } catch {
    return undefined;
  }
}
