// Compiles and runs, away from the page, so that a long build never freezes the editor and Stop can end it.

import {
  type Argument,
  BuildError,
  build,
  createBuffer,
  type Kernel,
  type Program,
  readBuffer,
} from '../dist/index.js';
import { argumentOf, rangeOf, type Shape, usesPicture } from './inputs.js';
import type { Job, Output, Report, Run } from './messages.js';
import { outputOf } from './outputs.js';
import { type State, settingOf } from './state.js';

interface Gpu {
  device: GPUDevice;
  name: string;
}

let gpu: Promise<Gpu | undefined> | undefined;
let built: { source: string; options: string; device: GPUDevice | undefined; program: Program } | undefined;
/** The last run's buffers by argument, each with its bytes before they were rounded up. */
let held: { kernel: Kernel; frame: number; buffers: Map<number, [GPUBuffer, number]> } | undefined;

async function requestGpu(): Promise<Gpu | undefined> {
  const adapter = await navigator.gpu?.requestAdapter({ powerPreference: 'high-performance' });
  if (!adapter) return undefined;
  const { maxStorageBuffersPerShaderStage, maxComputeWorkgroupStorageSize } = adapter.limits;
  const device = await adapter.requestDevice({
    requiredFeatures: adapter.features.has('timestamp-query') ? ['timestamp-query'] : [],
    requiredLimits: { maxStorageBuffersPerShaderStage, maxComputeWorkgroupStorageSize },
  });
  // The next job gets another.
  device.lost.then(() => {
    gpu = undefined;
  });
  return { device, name: `${adapter.info.vendor} ${adapter.info.architecture}`.trim() || 'this device' };
}

async function programOf({ source, options }: State, device: GPUDevice | undefined): Promise<Program> {
  if (built?.source !== source || built.options !== options || built.device !== device) {
    built?.program.destroy();
    built = undefined;
    built = { source, options, device, program: await build(source, { device, options }) };
  }
  return built.program;
}

function release(): void {
  for (const [buffer] of held?.buffers.values() ?? []) buffer.destroy();
  held = undefined;
}

function argumentsOf({ state, picture }: Job, kernel: Kernel, range: Shape): Argument[] {
  const frame = held?.frame ?? 0;
  return kernel.parameters.map((parameter, index) => {
    return held?.buffers.get(index)?.[0] ?? argumentOf(parameter, settingOf(state, parameter), range, picture, frame);
  });
}

async function run({ state }: Job, device: GPUDevice, kernel: Kernel, values: Argument[], range: Shape): Promise<Run> {
  held ??= { kernel, frame: 0, buffers: new Map() };
  const { buffers, frame } = held;
  for (const [index, value] of values.entries()) {
    if (ArrayBuffer.isView(value)) buffers.set(index, [createBuffer(device, value), value.byteLength]);
  }
  const result = await kernel.launch(
    values.map((value, index) => buffers.get(index)?.[0] ?? value),
    range,
  );
  held.frame++;
  const outputs: Output[] = [];
  // What the kernel made comes before what it was given.
  const parameters = [...kernel.parameters.entries()].sort(([, a], [, b]) => Number(a.isConst) - Number(b.isConst));
  for (const [index, parameter] of parameters) {
    const [setting, [buffer, size] = []] = [settingOf(state, parameter), buffers.get(index)];
    if (!buffer || setting.view === 'hidden') continue;
    outputs.push(outputOf(parameter, setting, (await readBuffer(device, buffer)).slice(0, size), range.global));
  }
  const printed = result.printed + (result.lostOutput ? '(More was printed than there is room for.)\n' : '');
  return { frame, outputs, printed, milliseconds: result.milliseconds, deviceMilliseconds: result.deviceMilliseconds };
}

/** Fills in the report as far as it gets. */
async function perform(job: Job, device: GPUDevice | undefined, report: Report): Promise<void> {
  const { state } = job;
  const program = await programOf(state, device);
  Object.assign(report, { log: program.log, diagnostics: program.diagnostics });
  report.kernels = program.kernels.map(({ name, parameters, requiredLocalSize }) => ({
    name,
    parameters,
    requiredLocalSize,
  }));
  const kernel = program.kernels.find(({ name }) => name === state.kernel) ?? program.kernels[0];
  if (!kernel) throw new Error('The source has no kernel. Write one as: kernel void name(global float *values) { … }');
  if (state.tab === 'spirv' || state.tab === 'ir') report.listing = kernel[state.tab]();

  if (job.action !== 'step' || held?.kernel !== kernel) release();
  const range = rangeOf(state, usesPicture(state, kernel) ? job.picture : undefined);
  const values = argumentsOf(job, kernel, range);
  const { regions } = kernel.plan(values, range);
  report.regions = regions.map(({ shader, ...region }) => ({ ...region, workgroupSize: shader.workgroupSize }));
  if (state.tab === 'wgsl') report.listing = [...new Set(regions.map(({ shader }) => shader.code))].join('\n');
  if (job.action !== 'check' && device) report.run = await run(job, device, kernel, values, range);
}

addEventListener('message', async ({ data: job }: MessageEvent<Job>) => {
  gpu ??= requestGpu().catch(() => undefined);
  const { device, name } = (await gpu) ?? {};
  const report: Report = { adapter: name, log: '', diagnostics: [] };
  try {
    await perform(job, device, report);
  } catch (error) {
    if (error instanceof BuildError) Object.assign(report, { log: error.log, diagnostics: error.diagnostics });
    else if (!gpu) report.problem = 'The GPU was lost, as happens when a kernel runs too long. Run asks for another.';
    else report.problem = error instanceof Error ? error.message : String(error);
  }
  postMessage(report);
});
