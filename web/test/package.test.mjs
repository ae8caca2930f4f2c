// The packed package, installed in an empty project.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { launchBrowser, serve, WEB } from './browser.mjs';

const project = mkdtempSync(join(tmpdir(), 'vulcl-project-'));
const run = (cwd, command, ...args) => execFileSync(command, args, { cwd, encoding: 'utf8' }).trim();
const write = (name, text) => writeFileSync(join(project, name), text);
/** The example in the package's own README. */
const example = () => /```js\n(.*?)```/s.exec(readFileSync(join(project, 'node_modules/vulcl/README.md'), 'utf8'))[1];
let tarball;

before(() => {
  tarball = join(project, run(WEB, 'npm', 'pack', '--silent', '--pack-destination', project));
  write('package.json', '{ "type": "module" }');
  run(project, 'npm', 'install', '--offline', '--no-audit', tarball);
});
after(() => rmSync(project, { recursive: true }));

test('it is at most 1.5 MB', () => {
  assert.ok(readFileSync(tarball).length <= 1_500_000, `it has ${readFileSync(tarball).length} bytes`);
});

test("the README's example runs from a plain script, and in a worker", async (t) => {
  const [server, browser] = await Promise.all([serve(project), launchBrowser()]);
  t.after(() => Promise.all([browser.close(), server.close()]));
  write('example.js', example().replace("'vulcl'", "'./node_modules/vulcl/dist/index.js'"));
  write('plain.html', '<script type="module" src="example.js"></script>');
  write('worker.html', "<script>new Worker('example.js', { type: 'module' })</script>");
  for (const name of ['plain.html', 'worker.html']) {
    const page = await browser.newPage();
    const logged = page.waitForEvent('console', (message) => message.type() === 'log');
    await page.goto(server.url + name);
    assert.equal((await logged).text(), '10,20,30');
  }
});

test('its types check a right call, and catch a wrong one', () => {
  write(
    'user.ts',
    `import { build } from 'vulcl';
    const kernel = (await build('')).kernel('k');
    export const printed: string = (await kernel.launch([new Float32Array(1), { local: 4 }], { global: [1] })).printed;
    // @ts-expect-error
    await kernel.launch(['text'], { global: 1 });`,
  );
  run(project, join(WEB, 'node_modules/.bin/tsc'), '--noEmit', '--strict', '--module', 'nodenext', 'user.ts');
});
