// Runs kernels in the browser for the tests in Rust. Each line of input is a job, and each line of output its result.
// `tools/tests/browser/mod.rs` has their fields.

import { createInterface } from 'node:readline';
import { launchBrowser, openModule, serve, WEB } from './browser.mjs';

const TIMEOUT_MS = 60_000;

async function runInPage({ source, options, limits, launch }) {
  const result = { log: '', printed: '', buffers: [], error: null };
  const made = [];
  const argument = async ({ buffer, value, local, pipe }) => {
    if (value !== undefined) return Uint8Array.fromHex(value);
    if (local !== undefined) return { local };
    if (pipe) return made[made.push(await vulcl.createPipe(device, ...pipe)) - 1];
    if (buffer === undefined) return null;
    return made[made.push(vulcl.createBuffer(device, Uint8Array.fromHex(buffer))) - 1];
  };
  try {
    const program = await vulcl.build(source, { device, options, limits });
    made.push(program);
    result.log = program.log;
    if (!launch) return result;
    const own = await Promise.all(launch.arguments.map(argument));
    const values = launch.arguments.map(({ same }, index) => own[same ?? index]);
    for (const name of launch.kernels) {
      const kernel = name === null ? program.kernels[0] : program.kernel(name);
      result.printed += (await kernel.launch(values, launch.range)).printed;
    }
    for (const [index, { buffer }] of launch.arguments.entries()) {
      const bytes = buffer === undefined ? [] : await vulcl.readBuffer(device, values[index]);
      result.buffers.push(new Uint8Array(bytes).toHex().slice(0, buffer?.length));
    }
  } catch (error) {
    result.error = { kind: error.kind ?? 'script', message: error.message };
  } finally {
    for (const each of made) each.destroy();
  }
  return result;
}

async function start(url) {
  const browser = await launchBrowser();
  return { browser, page: await openModule(browser, url) };
}

const server = await serve(WEB);
let { browser, page } = await start(server.url);
for await (const line of createInterface({ input: process.stdin })) {
  const timer = setTimeout(() => browser.close(), TIMEOUT_MS);
  const result = await page.evaluate(runInPage, JSON.parse(line)).catch((error) => {
    return {
      log: '',
      printed: '',
      buffers: [],
      error: { kind: 'device', message: `the page hung or crashed: ${error.message.split('\n')[0]}` },
    };
  });
  clearTimeout(timer);
  if (result.error?.kind === 'device') {
    await browser.close();
    ({ browser, page } = await start(server.url));
  }
  console.log(JSON.stringify(result));
}
await browser.close();
await server.close();
