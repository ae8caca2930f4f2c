// What the page and its worker say to each other.

import type { Diagnostic, Signature, Triple } from '../dist/index.js';
import type { State } from './state.js';

export interface Job {
  /** `check` only compiles. `run` starts from fresh buffers, and `step` goes on with the last ones. */
  action: 'check' | 'run' | 'step';
  state: State;
  picture: ImageData;
}

export interface RegionOutline {
  origin: Triple;
  size: Triple;
  groups: Triple;
  workgroupSize: Triple;
}

export type Output = { title: string } & (
  | { view: 'picture'; image: ImageData }
  | { view: 'points'; points: Float32Array; lanes: number }
  | { view: 'numbers'; rows: string[]; count: number }
);

export interface Run {
  frame: number;
  outputs: Output[];
  printed: string;
  milliseconds: number;
  deviceMilliseconds: number | undefined;
}

/** As much as a job got to. */
export interface Report {
  /** The adapter's name, or nothing if there is no WebGPU. */
  adapter: string | undefined;
  log: string;
  diagnostics: Diagnostic[];
  kernels?: Signature[];
  regions?: RegionOutline[];
  /** For the tab that is open. */
  listing?: string;
  run?: Run;
  /** What went wrong, if it was not the build. */
  problem?: string;
}
