// Headless Chromium with WebGPU, and a server on loopback.

import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import * as esbuild from 'esbuild';
import { chromium } from 'playwright-core';

export const WEB = fileURLToPath(new URL('..', import.meta.url));

/** SwiftShader comes with Chromium. `WEBGPU_ADAPTER=default` takes the machine's GPU instead. */
const WEBGPU = ['--enable-unsafe-webgpu', `--use-webgpu-adapter=${process.env.WEBGPU_ADAPTER ?? 'swiftshader'}`];

export function launchBrowser({ hasWebGpu = true } = {}) {
  const executablePath = process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim();
  // On a busy machine, the watchdog would take SwiftShader's compiling for a hang.
  const args = ['--disable-quic', '--disable-gpu-watchdog', ...(hasWebGpu ? WEBGPU : ['--disable-gpu'])];
  return chromium.launch({ executablePath, args });
}

export async function serve(servedir) {
  const context = await esbuild.context({ logLevel: 'silent' });
  const { port } = await context.serve({ servedir, host: '127.0.0.1', port: 0 });
  return { url: `http://127.0.0.1:${port}/`, close: () => context.dispose() };
}

/** A page whose globals are the package as `vulcl`, `newDevice`, and a first `device`. */
export async function openModule(browser, url) {
  const page = await browser.newPage();
  await page.goto(`${url}test/`);
  await page.evaluate(async () => {
    globalThis.vulcl = await import('/dist/index.js');
    globalThis.newDevice = async (descriptor) => (await navigator.gpu.requestAdapter()).requestDevice(descriptor);
    globalThis.device = await newDevice();
  });
  return page;
}
