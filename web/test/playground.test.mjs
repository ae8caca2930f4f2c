// The playground, used as a person would. `PLAYGROUND` is the folder that `tools/web build` made.

import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { launchBrowser, serve } from './browser.mjs';

const SQUARES = 'kernel void squares(global int *out, int add) { int i = get_global_id(0); out[i] = i * i + add; }';
let server, browser;

before(async () => {
  [server, browser] = await Promise.all([serve(process.env.PLAYGROUND), launchBrowser()]);
});
after(() => Promise.all([browser.close(), server.close()]));

/** The test fails if the page has an error of its own, or asks another host for anything. */
async function visit(t, { url = server.url, using = browser, ...options } = {}) {
  const page = await using.newPage(options);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'request',
    (request) => /^http/.test(request.url()) && !request.url().startsWith(server.url) && faults.push(request.url()),
  );
  t.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  await settled(page);
  return page;
}

const settled = (page) => page.locator('body[aria-busy="false"]').waitFor();
const seen = (page, text) => page.getByText(text).first().waitFor();
const editor = (page) => page.getByRole('textbox', { name: 'OpenCL C source' });
const numbers = (page) => page.locator('.numbers span').allTextContents();

async function type(page, source) {
  await editor(page).focus();
  await page.keyboard.press('ControlOrMeta+A');
  await page.keyboard.insertText(source);
}

async function run(page) {
  await page.getByRole('button', { name: 'Run' }).click();
  await settled(page);
}

async function chooseExample(page, name) {
  await page.getByLabel('Example').selectOption(name);
  await settled(page);
}

/** The different colours in a picture, as red, green and blue. */
function colours(page, name) {
  return page.getByRole('img', { name }).evaluate((canvas) => {
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return [...new Set(new Uint32Array(data.buffer))].map((pixel) => [0, 8, 16].map((shift) => (pixel >> shift) & 255));
  });
}

test('the examples run', async (t) => {
  const page = await visit(t);
  assert.ok((await colours(page, 'pixels')).length > 500);
  await seen(page, /Ran in .* ms/);

  await chooseExample(page, 'Reduction');
  assert.equal((await numbers(page))[0], String((99_999 * 100_000) / 2));
  await seen(page, /group 7 adds \d+/);

  await chooseExample(page, 'Ragged range');
  await seen(page, 'The last group is 4 by 12.');
  await page.getByRole('tab', { name: 'Regions' }).click();
  await seen(page, 'This range takes 4 dispatches');
  assert.deepEqual(await page.locator('tbody td:last-child').allTextContents(), [
    '16 × 16',
    '4 × 16',
    '16 × 12',
    '4 × 12',
  ]);

  await chooseExample(page, 'N-body');
  const plot = () => page.getByRole('img', { name: 'bodies' }).evaluate((canvas) => canvas.toDataURL());
  const first = await plot();
  await page.getByRole('button', { name: 'Animate' }).click();
  await seen(page, /Frame ([3-9]|\d\d)/);
  await page.getByRole('button', { name: 'Stop' }).click();
  await seen(page, 'Stopped');
  assert.notEqual(await plot(), first);
});

test("the filter takes the user's picture, which a reload keeps", async (t) => {
  const page = await visit(t);
  await chooseExample(page, 'Image filter');
  const png = await page.evaluate(() => {
    const canvas = Object.assign(document.createElement('canvas'), { width: 30, height: 20 });
    Object.assign(canvas.getContext('2d'), { fillStyle: 'rgb(10 200 30)' }).fillRect(0, 0, 30, 20);
    return canvas.toDataURL().split(',')[1];
  });
  const chooser = page.getByLabel('Choose a picture');
  await chooser.setInputFiles({ name: 'notes.png', mimeType: 'image/png', buffer: Buffer.from('text') });
  await seen(page, 'notes.png is no picture');
  await chooser.setInputFiles({ name: '<b>ü</b>.png', mimeType: 'image/png', buffer: Buffer.from(png, 'base64') });
  await seen(page, 'painted: uchar4[600]');
  assert.deepEqual(await colours(page, 'painted'), [[10, 200, 30]]);
  await page.reload();
  await seen(page, '<b>ü</b>.png, 30 × 20');
});

test('errors are marked at their lines, and what a source says stays text', async (t) => {
  const page = await visit(t);
  await type(page, 'kernel void k(global int *v) {\n/* é */ *v = missing;\n#error <img src=x onerror=alert(1)>\n}');
  await page.getByRole('log').getByText('<img src=x onerror=alert(1)>').waitFor();
  await type(page, 'kernel void k(global int *v) {\n/* é */ *v = missing;\n}');
  await page.getByRole('log').getByText('<img').waitFor({ state: 'detached' });
  await page.getByRole('button', { name: /Line 2.*missing/ }).click();
  assert.equal((await page.locator('.cm-lintRange-error').allTextContents()).join(''), 'missing');

  await type(page, 'kernel void k() { printf("<img src=x>"); }');
  await page.getByLabel('Global size').fill('1');
  await run(page);
  assert.equal(await page.locator('#printed').textContent(), '<img src=x>');
  assert.equal(await page.locator('main img[src=x]').count(), 0);

  await type(page, `kernel void k(global int *v) { *v = ${'('.repeat(20_000)}`);
  await seen(page, 'nests too deeply');
  await type(page, SQUARES);
  await page.getByLabel('Global size').fill('many');
  await seen(page, 'The global size takes whole numbers');
  await page.getByLabel('Global size').fill('3');
  await run(page);
  assert.deepEqual(await numbers(page), ['1', '2', '5']);
});

test('a lost device is reported, and the next run gets another', async (t) => {
  const page = await visit(t);
  await chooseExample(page, 'Reduction');
  await page.workers()[0].evaluate(() => {
    const { createCommandEncoder } = GPUDevice.prototype;
    GPUDevice.prototype.createCommandEncoder = function () {
      Object.assign(GPUDevice.prototype, { createCommandEncoder });
      this.destroy();
      return this.createCommandEncoder();
    };
  });
  await run(page);
  await seen(page, 'The GPU was lost');
  await page.getByLabel('count value').fill('5');
  await run(page);
  assert.equal((await numbers(page))[0], '10');
});

test('the keyboard does it all, a reload loses nothing, and a link holds it', async (t) => {
  const page = await visit(t, { permissions: ['clipboard-read', 'clipboard-write'] });
  const tabTo = async (locator) => {
    for (let presses = 0; !(await locator.evaluate((node) => node === document.activeElement)); presses++) {
      assert.ok(presses < 40, 'Tab never gets there');
      await page.keyboard.press('Tab');
    }
  };
  await tabTo(editor(page));
  await type(page, SQUARES);
  await page.getByLabel('add value').waitFor();
  await tabTo(page.getByLabel('Global size'));
  await page.keyboard.type('4');
  await tabTo(page.getByLabel('add value'));
  await page.keyboard.type('100');
  await page.reload();
  await settled(page);
  await page.keyboard.press('Control+Enter');
  await seen(page, 'out: int[4]');
  assert.deepEqual(await numbers(page), ['100', '101', '104', '109']);

  await tabTo(page.getByRole('tab', { name: 'Result' }));
  for (const text of ['one dispatch', '@compute', 'OpEntryPoint', 'store.align4']) {
    await page.keyboard.press('ArrowRight');
    await seen(page, text);
  }
  await page.keyboard.press('Home');
  await page.getByRole('button', { name: 'Copy link' }).press('Enter');
  await seen(page, 'The link is copied');
  const url = await page.evaluate(() => navigator.clipboard.readText());
  const friend = await visit(t, { url });
  await run(friend);
  assert.deepEqual(await numbers(friend), ['100', '101', '104', '109']);
  await friend.goto(url.slice(0, -40));
  await seen(friend, 'This link is damaged');
});

test("without WebGPU and at a phone's width, it says so, compiles, and fits", async (t) => {
  const plain = await launchBrowser({ hasWebGpu: false });
  const page = await visit(t, { using: plain, viewport: { width: 360, height: 740 } });
  t.after(() => plain.close());
  await seen(page, 'This browser gives the page no WebGPU');
  await page.getByRole('tab', { name: 'WGSL' }).click();
  await seen(page, 'The OpenCL kernel mandelbrot');
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360);
});
