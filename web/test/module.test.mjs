// The package's API, in a page. The kernel cases and the random programs test what kernels compute.

import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { launchBrowser, openModule, serve, WEB } from './browser.mjs';

let server, browser, page;

before(async () => {
  [server, browser] = await Promise.all([serve(WEB), launchBrowser()]);
  page = await openModule(browser, server.url);
  await page.evaluate(() => {
    globalThis.kernelOf = async (source, options) => (await vulcl.build(source, { device, options })).kernels[0];
    globalThis.failureOf = (work) =>
      Promise.try(work).then(
        () => 'no error',
        (error) => `${error.kind}: ${error.message}`,
      );
    globalThis.SCALE = 'kernel void scale(global float *v, float factor) { v[get_global_id(0)] *= factor; }';
  });
});
after(() => Promise.all([browser.close(), server.close()]));

test('typed arrays are copied in and out, whatever their length and place', async () => {
  const bytes = await page.evaluate(async () => {
    const whole = Uint8Array.of(9, 1, 2, 3, 9);
    const kernel = await kernelOf(
      'kernel void k(global uchar *v, long2 terms) { v[get_global_id(0)] += terms.x + (terms.y >> 60); }',
    );
    await kernel.launch([whole.subarray(1, 4), [-1, 5n << 60n]], { global: 3 });
    return [...whole];
  });
  assert.deepEqual(bytes, [9, 5, 6, 7, 9]);
});

test('launches on a buffer run in the order of their calls, and outlive their program', async () => {
  const [values, printed] = await page.evaluate(async () => {
    const program = await vulcl.build('kernel void k(global int *v, int n) { *v = *v * 10 + n; printf("%d", *v); }', {
      device,
    });
    const buffer = vulcl.createBuffer(device, 4);
    const launches = [1, 2, 3].map((n) => program.kernel('k').launch([buffer, n], { global: 1 }));
    program.destroy();
    return [
      [...new Int32Array(await vulcl.readBuffer(device, buffer))],
      (await Promise.all(launches)).map((each) => each.printed),
    ];
  });
  assert.deepEqual([values, printed], [[123], ['1', '12', '123']]);
});

test('one array can be two arguments', async () => {
  const values = await page.evaluate(async () => {
    const [kernel, v] = [
      await kernelOf('kernel void k(global int *a, global const int *b) { a[0] = 5; a[1] = b[0]; }'),
      new Int32Array(2),
    ];
    await kernel.launch([v, v], { global: 1 });
    return [...v];
  });
  assert.deepEqual(values, [5, 5]);
});

test('a ragged range of more than 65,535 groups is covered once', async () => {
  const [sizes, wrong] = await page.evaluate(async () => {
    const source =
      'kernel void k(global uint *v) { v[get_global_id(0) - 7] += get_group_id(0) * 4 + get_local_size(0); }';
    const [kernel, v] = [await kernelOf(source, '-cl-std=CL3.0'), new Uint32Array(140_001)];
    const { regions } = await kernel.launch([v], { global: v.length, local: 2, offset: 7 });
    return [
      regions.map(({ size }) => size[0]),
      v.filter((value, i) => value !== (i >> 1) * 4 + (i < 140_000 ? 2 : 1)).length,
    ];
  });
  assert.deepEqual([sizes, wrong], [[131_070, 8930, 1], 0]);
});

test('barriers work where WGSL cannot prove them uniform, and cost nothing extra where it can', async () => {
  const results = await page.evaluate(async () => {
    const run = async (trips) => {
      const kernel = await kernelOf(`kernel void k(global int *v, int n) {
        local int ring[8];
        int i = get_local_id(0), x = i;
        for (int trip = 0; trip < ${trips}; trip++) {
          ring[i] = x;
          barrier(CLK_LOCAL_MEM_FENCE);
          x = ring[(i + 1) % 8];
          barrier(CLK_LOCAL_MEM_FENCE);
        }
        v[i] = x;
      }`);
      const v = new Int32Array(9).fill(3);
      const { regions } = await kernel.launch([v, 3], { global: 8, local: 8 });
      return [v.join(''), regions[0].shader.code.includes('workgroupUniformLoad')];
    };
    return [await run('n'), await run('v[8]')];
  });
  assert.deepEqual(results, [
    ['345670123', false],
    ['345670123', true],
  ]);
});

test('work-items that return early do not hold up a barrier that only some trips have', async () => {
  const values = await page.evaluate(async () => {
    const kernel = await kernelOf(`kernel void k(global int *v, int n) {
      local int shared[4];
      int i = get_local_id(0), sum = 0;
      if (i >= 4) return;
      for (int trip = 0; trip < n; trip++) {
        sum += trip;
        if (trip % 3 == 0) continue;
        shared[i] = sum * (i + 1);
        barrier(CLK_LOCAL_MEM_FENCE);
        sum = shared[3 - i];
        barrier(CLK_LOCAL_MEM_FENCE);
      }
      v[i] = sum;
    }`);
    const v = new Int32Array(6);
    await kernel.launch([v, 5], { global: 6, local: 6 });
    return [...v];
  });
  let sums = [0, 0, 0, 0];
  for (let trip = 0; trip < 5; trip++) {
    sums = sums.map((sum) => sum + trip);
    if (trip % 3 !== 0) sums = sums.map((sum, i) => sum * (i + 1)).reverse();
  }
  assert.deepEqual(values, [...sums, 0, 0]);
});

test("parameters may have WGSL's own names", async () => {
  const value = await page.evaluate(async () => {
    const [buffers, scalars] = [
      ['main', 'array', 'bitcast', 'u32', 'uniforms', 'phi'],
      ['let', '_', '__x', 'zero', 'é'],
    ];
    const parameters = [...buffers.map((name) => `global int *${name}`), ...scalars.map((name) => `int ${name}`)];
    const sum = [...buffers.map((name) => `*${name}`), ...scalars].join(' + ');
    const kernel = await kernelOf(`kernel void loop(${parameters}) { *main = (${sum}) / let; }`);
    const values = [...buffers.map(() => Int32Array.of(1)), ...scalars.map(() => 1)];
    await kernel.launch(values, { global: 1 });
    return values[0][0];
  });
  assert.equal(value, 11);
});

test('a compensated sum is not optimized away', async () => {
  const result = await page.evaluate(async () => {
    const [kernel, v] = [
      await kernelOf('kernel void k(global float *v) { *v = (*v + 12582912.0f) - 12582912.0f; }'),
      Float32Array.of(2.75),
    ];
    await kernel.launch([v], { global: 1 });
    return v[0];
  });
  assert.equal(result, 3);
});

test('a source with a byte order mark and CRLF has its errors at the same places', async () => {
  const [clean, saved] = await page.evaluate(() => {
    const source = 'kernel void k(global int *v) {\n  *v = missing;\n}\n';
    const diagnose = (text) => vulcl.build(text).catch((error) => error.diagnostics);
    return Promise.all([diagnose(source), diagnose(`\ufeff${source.replaceAll('\n', '\r\n')}`)]);
  });
  assert.deepEqual([clean[0].severity, clean[0].line, clean[0].column], ['error', 2, 8]);
  assert.deepEqual(saved, clean);
});

test('each mistake is an exception that says what to do', async () => {
  const messages = await page.evaluate(async () => {
    const [scale, v, one] = [await kernelOf(SCALE), new Float32Array(4), { global: 1 }];
    const many = Array.from({ length: 9 }, (_, i) => `a${i}`);
    const crowded = await kernelOf(
      `kernel void k(${many.map((name) => `global int *${name}`)}) {\n${many.map((name) => `++*${name};`).join('\n')} }`,
    );
    const [narrow, trap] = [
      await kernelOf('kernel void k(char c) {}'),
      await kernelOf('kernel void k() { __builtin_trap(); }'),
    ];
    const destroyed = vulcl.createBuffer(device, 16);
    destroyed.destroy();
    const mistakes = [
      () => vulcl.build('kernel void k(global float *v) {\n double d = *v; }'),
      () =>
        crowded.launch(
          many.map(() => new Int32Array(1)),
          one,
        ),
      () => scale.launch([v], one),
      () => scale.launch([[1, 2], 1], one),
      () => scale.launch([device.createBuffer({ size: 4, usage: GPUBufferUsage.UNIFORM }), 1], one),
      () => narrow.launch([300], one),
      () => scale.launch([v, 1], { global: -1 }),
      () => scale.launch([v, 1], { global: 1024, local: 1024 }),
      () => scale.launch([v, 1], { global: 2 ** 50 }),
      () => trap.launch([], one),
      () => scale.launch([destroyed, 1], one),
      async () => (await vulcl.build(SCALE)).kernel('scale').launch([v, 1], one),
      async () => (await vulcl.build(SCALE)).kernel('other'),
    ];
    const messages = [];
    for (const mistake of mistakes) messages.push(await failureOf(mistake));
    return messages;
  });
  const expected = [
    /^build: <source>:2:\d+: error: .*double/,
    /^build: <source>:10: error: 'k' needs 9 storage buffers.*join/,
    /^argument: 'scale' takes an array of 2 arguments: float\* v, float factor/,
    /^argument: argument 'v' of 'scale' must be a typed array/,
    /^argument: .*GPUBufferUsage.STORAGE/,
    /^argument: .*8 bits, which cannot hold 300/,
    /^range: .*whole numbers/,
    /^range: .*at most \[256, 256, 64\]/,
    /^range: .*several launches/,
    /^trap: /,
    /^device: WebGPU refused the work: .*destroyed/,
    /^device: .*give build\(\) a GPUDevice/,
    /^argument: .*it has scale/,
  ];
  assert.equal(messages.length, expected.length);
  for (const [index, pattern] of expected.entries()) assert.match(messages[index], pattern);
});

test('sources past the limits are refused, and earlier programs still run', async () => {
  const [messages, value] = await page.evaluate(async () => {
    const [scale, v] = [await kernelOf(SCALE), Float32Array.of(2)];
    await scale.launch([v, 3], { global: 1 });
    const nested = (depth) => `kernel void k(global int *v) { *v = ${'('.repeat(depth)}1${')'.repeat(depth)}; }`;
    const doubling = Array.from({ length: 40 }, (_, i) => `#define M${i + 1} M${i} M${i}\n`).join('');
    const messages = [];
    for (const source of [nested(100_000), `${doubling}M40`]) messages.push(await failureOf(() => vulcl.build(source)));
    await scale.launch([v, 5], { global: 1 });
    return [messages, v[0]];
  });
  assert.match(messages[0], /^build: error: the source is too large, or nests too deeply/);
  assert.match(messages[1], /^build: .*error: .*(limit|too large)/);
  assert.equal(value, 30);
});

test('a lost device is an exception, and another device works', async () => {
  const [message, value] = await page.evaluate(async () => {
    const [doomed, v] = [await newDevice(), Float32Array.of(2)];
    const kernel = (await vulcl.build(SCALE, { device: doomed })).kernel('scale');
    const buffer = vulcl.createBuffer(doomed, v);
    doomed.destroy();
    const message = await failureOf(() => kernel.launch([buffer, 3], { global: 1 }));
    await (await vulcl.build(SCALE, { device: await newDevice() })).kernel('scale').launch([v, 4], { global: 1 });
    return [message, v[0]];
  });
  assert.match(message, /^device: the device is lost .*request another/);
  assert.equal(value, 8);
});

test('a shader can be dispatched by its description alone', async () => {
  const values = await page.evaluate(async () => {
    const shader = (await kernelOf(SCALE)).wgsl({ localSize: [2, 1, 1] });
    const block = new DataView(new ArrayBuffer(shader.uniformsSize));
    for (const { offset, input, index } of shader.uniforms) {
      if (input === 'value') block.setFloat32(offset, 10, true);
      if (input === 'dispatchSize') block.setUint32(offset, [3, 1, 1][index], true);
    }
    const uniforms = device.createBuffer({
      size: block.byteLength,
      usage: GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST,
    });
    device.queue.writeBuffer(uniforms, 0, block);
    const buffers = { uniforms, argument: vulcl.createBuffer(device, Float32Array.of(1, 2, 3, 4)) };
    const pipeline = device.createComputePipeline({
      layout: 'auto',
      compute: { module: device.createShaderModule(shader) },
    });
    const entries = shader.bindings.map(({ binding, resource }) => ({
      binding,
      resource: { buffer: buffers[resource] },
    }));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
    pass.dispatchWorkgroups(2);
    pass.end();
    device.queue.submit([encoder.finish()]);
    return [...new Float32Array(await vulcl.readBuffer(device, buffers.argument))];
  });
  assert.deepEqual(values, [10, 20, 30, 4]);
});
