// Times a small build, and two of the bench's kernels beside the same algorithms in WGSL. See docs/web.md.

import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { launchBrowser, openModule, serve, WEB } from './browser.mjs';

const [SIZE, COUNT, GROUPS, ROUNDS] = [512, 1 << 24, 256, 9];
const read = (path) => readFileSync(WEB + path, 'utf8');

/** From the source to its WGSL, for the first kernel that a page builds and for later ones. */
async function timeBuilds() {
  const time = async (work) => {
    const start = performance.now();
    await work();
    return performance.now() - start;
  };
  const load = await time(() => vulcl.load());
  const builds = [];
  for (let index = 0; index < 10; index++) {
    const source = `kernel void k(global float *x, global float *y, float a) {
      size_t i = get_global_id(0); y[i] = a * x[i] + y[i] + ${index}; }`;
    const values = [new Float32Array(64), new Float32Array(64), 2];
    builds.push(await time(async () => (await vulcl.build(source)).kernel('k').plan(values, { global: 64 })));
  }
  return { load, first: builds[0], later: builds.slice(1).sort((a, b) => a - b)[4] };
}

/** The best of some rounds, in which the two take turns. Each has the same inputs, and they must agree. */
async function race({ source, options, wgsl, inputs, output, extras, scalar, global, local, rounds }) {
  const random = (length) => vulcl.createBuffer(device, Float32Array.from({ length }, Math.random));
  const [given, ours, theirs] = [inputs.map(random), random(output), random(output)];
  const kernel = (await vulcl.build(source, { device, options })).kernels[0];
  const pipeline = device.createComputePipeline({
    layout: 'auto',
    compute: { module: device.createShaderModule({ code: wgsl }) },
  });
  const uniform = device.createBuffer({ size: 4, usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST });
  device.queue.writeBuffer(uniform, 0, Uint32Array.of(scalar));
  const entries = [...given, theirs, uniform].map((buffer, binding) => ({ binding, resource: { buffer } }));
  const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  const contestants = {
    vulcl: () => kernel.launch([...given, ours, ...extras, scalar], { global, local }),
    wgsl() {
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(...global.map((size, axis) => size / local[axis]));
      pass.end();
      device.queue.submit([encoder.finish()]);
      return device.queue.onSubmittedWorkDone();
    },
  };
  const best = { vulcl: Infinity, wgsl: Infinity };
  for (let round = 0; round < rounds; round++) {
    for (const [name, launch] of Object.entries(contestants)) {
      const start = performance.now();
      await launch();
      best[name] = Math.min(best[name], performance.now() - start);
    }
  }
  const [a, b] = await Promise.all(
    [ours, theirs].map(async (each) => new Float32Array(await vulcl.readBuffer(device, each))),
  );
  if (!a.every((value, index) => Math.abs(value - b[index]) <= 1e-4 * b[index])) throw new Error('the results differ');
  return best;
}

const RACES = {
  gemm: {
    options: '-D REAL=float',
    inputs: [SIZE ** 2, SIZE ** 2],
    output: SIZE ** 2,
    extras: [],
    scalar: SIZE,
    global: [SIZE / 4, SIZE / 4],
    local: [16, 16],
  },
  reduction: {
    inputs: [COUNT],
    output: GROUPS,
    extras: [{ local: 1024 }],
    scalar: COUNT,
    global: [GROUPS * 256],
    local: [256],
  },
};

const [server, browser] = await Promise.all([serve(WEB), launchBrowser()]);
const page = await openModule(browser, server.url);
console.log(`vulcl.wasm: ${gzipSync(readFileSync(`${WEB}dist/vulcl.wasm`)).length} bytes with gzip`);
const { load, first, later } = await page.evaluate(timeBuilds);
console.log(`load: ${load.toFixed(0)} ms; first build: ${first.toFixed(1)} ms; later builds: ${later.toFixed(1)} ms`);
for (const [name, setting] of Object.entries(RACES)) {
  const texts = { source: read(`../tools/src/bench/kernels/${name}.cl`), wgsl: read(`test/${name}.wgsl`) };
  const best = await page.evaluate(race, { ...setting, ...texts, rounds: ROUNDS });
  console.log(
    `${name}: vulcl ${best.vulcl.toFixed(1)} ms, WGSL ${best.wgsl.toFixed(1)} ms, speed ${(best.wgsl / best.vulcl).toFixed(2)}`,
  );
}
await Promise.all([browser.close(), server.close()]);
