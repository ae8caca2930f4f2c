// The playground's page: its state, its controls, and the jobs that it gives the worker.

import type { Signature } from '../dist/index.js';
import { byId, element, setText } from './dom.js';
import { Editor, makeViewer } from './editor.js';
import { EXAMPLES } from './examples.js';
import { argumentRows } from './form.js';
import { usesPicture } from './inputs.js';
import type { Job, Report, Run } from './messages.js';
import { decodePicture, keepPicture, keptPicture, samplePicture } from './picture.js';
import { regionsView } from './regions.js';
import { figureOf } from './results.js';
import { Runner } from './runner.js';
import { fromFragment, type State, stateFrom, TABS, type Tab, toFragment } from './state.js';

const TEXT_FIELDS = ['options', 'global', 'local', 'offset'] as const;
/** How long typing must pause before the source is checked. */
const PAUSE_MS = 350;
/** Browsers refuse to change the address much more often. */
const SAVE_MS = 400;
const LAST_STATE = 'vulcl-last-state';

const runner = new Runner();
const editor = new Editor(byId('editor'), (source) => {
  if (source === state.source) return;
  state.source = source;
  changed();
});
const showListing = makeViewer(byId('listing'));

let state = stateFrom({});
let picture = (await keptPicture().catch(() => undefined)) ?? samplePicture();
let kernels: Signature[] = [];
/** The signature that the form's rows were made for. */
let formSignature = '';
let waiting: Job['action'] | undefined;
let isBusy = false;
let isAnimating = false;
let checkTimer: number | undefined;
let saveTimer: number | undefined;

function chosenKernel(): Signature | undefined {
  return kernels.find(({ name }) => name === state.kernel) ?? kernels[0];
}

function save(): void {
  clearTimeout(saveTimer);
  saveTimer = undefined;
  history.replaceState(null, '', `#${toFragment(state)}`);
}

function changed(): void {
  saveTimer ??= setTimeout(save, SAVE_MS);
  clearTimeout(checkTimer);
  checkTimer = setTimeout(() => isAnimating || request('check'), PAUSE_MS);
}

/** Jobs go one at a time. Of those that wait, a run outranks the rest. */
async function request(action: Job['action']): Promise<void> {
  if (waiting !== 'run') waiting = action;
  if (isBusy) return;
  isBusy = true;
  while (waiting) {
    const job: Job = { action: waiting, state: structuredClone(state), picture: picture.pixels };
    waiting = undefined;
    showActivity(job.action);
    const report = await runner.perform(job);
    if (report) show(job, report);
    if (job.action !== 'check' && !report?.run) isAnimating = false;
    if (isAnimating) await new Promise(requestAnimationFrame);
    if (isAnimating) waiting ??= 'step';
  }
  isBusy = false;
  showActivity(undefined);
}

function showActivity(action: Job['action'] | undefined): void {
  document.body.ariaBusy = String(action !== undefined);
  byId('animate').ariaPressed = String(isAnimating);
  byId('stop').ariaDisabled = String(action === undefined);
}

function show(job: Job, report: Report): void {
  setText('adapter', report.adapter ? `WebGPU on ${report.adapter}` : '');
  byId('no-webgpu').hidden = report.adapter !== undefined;
  // A report on older text would mark the wrong places, and a newer one is on its way.
  if (job.state.source !== state.source) return;
  showLog(report);
  if (report.kernels) showKernels(report.kernels);
  setText('problem', report.problem ?? '');
  const hasFailed = report.problem !== undefined || report.diagnostics.some(({ severity }) => severity === 'error');
  byId('output').classList.toggle('stale', hasFailed);
  if (report.listing !== undefined && job.state.tab === state.tab) showListing(report.listing);
  if (report.regions && job.action !== 'step') byId('regions').replaceChildren(...regionsView(report.regions));
  if (report.run) showRun(report.run);
  else if (job.action !== 'check') setText('status', hasFailed ? 'Nothing ran' : 'Compiled, but not run');
}

function showLog({ log, diagnostics }: Report): void {
  editor.mark(diagnostics);
  const entries = diagnostics.map(({ severity, message, line, column }) => {
    const place = element('b', {}, line === undefined ? severity : `Line ${line}`);
    const entry = element('button', { type: 'button', className: severity }, place, message);
    if (line !== undefined) entry.addEventListener('click', () => editor.goTo(line, column));
    return entry;
  });
  byId('log').replaceChildren(...(entries.length > 0 ? entries : [log]));
  byId('log').hidden = log === '';
}

function showKernels(found: Signature[]): void {
  kernels = found;
  const kernel = chosenKernel();
  const signature = JSON.stringify([kernels.map(({ name }) => name), kernel]);
  if (signature !== formSignature) {
    formSignature = signature;
    const options = kernels.map(({ name }) => element('option', { selected: name === kernel?.name }, name));
    byId('kernel').replaceChildren(...options);
    byId('arguments').replaceChildren(...(kernel ? argumentRows(state, kernel) : []));
  }
  const hasPicture = kernel !== undefined && usesPicture(state, kernel);
  const { width, height } = picture.pixels;
  byId('picture-row').hidden = !hasPicture;
  setText('picture-name', `${picture.name}, ${width} × ${height}`);
  byId<HTMLInputElement>('global').placeholder = hasPicture ? `${width}, ${height}` : '';
}

function showRun({ frame, outputs, printed, milliseconds, deviceMilliseconds }: Run): void {
  const time = (value: number): string => `${value.toFixed(value < 10 ? 2 : 0)} ms`;
  const onDevice = deviceMilliseconds === undefined ? '' : `${time(deviceMilliseconds)} on the device, `;
  byId('status').ariaLive = isAnimating ? 'off' : 'polite';
  setText('status', `${frame > 0 ? `Frame ${frame}: ` : 'Ran in '}${onDevice}${time(milliseconds)} in all`);
  byId('figures').replaceChildren(...outputs.map(figureOf));
  setText('printed', printed);
  byId('printed-figure').hidden = printed === '';
  byId('hint').hidden = outputs.length > 0 || printed !== '';
}

function showTab(tab: Tab): void {
  state.tab = tab;
  for (const name of TABS)
    Object.assign(byId(`tab-${name}`), { ariaSelected: String(name === tab), tabIndex: name === tab ? 0 : -1 });
  byId('result').hidden = tab !== 'result';
  byId('regions').hidden = tab !== 'regions';
  byId('listing').hidden = tab === 'result' || tab === 'regions';
  byId('panel').setAttribute('aria-labelledby', `tab-${tab}`);
  showListing('');
}

/** Code from someone else's link is only compiled, until its reader presses Run. */
function open(next: State): void {
  [state, kernels, formSignature, isAnimating] = [next, [], '', false];
  editor.source = state.source;
  for (const name of TEXT_FIELDS) byId<HTMLInputElement>(name).value = state[name];
  showTab(state.tab);
  byId('figures').replaceChildren();
  byId('printed-figure').hidden = true;
  byId('hint').hidden = false;
  setText('status', '');
  const example = Object.entries(EXAMPLES).find(([, { source }]) => source === state.source);
  byId<HTMLSelectElement>('example').value = example?.[0] ?? '';
  const isOurs = example && toFragment(stateFrom(example[1])) === toFragment(state);
  request(isOurs ? 'run' : 'check');
}

function openLink(): void {
  const linked = location.hash.length > 1 ? fromFragment(location.hash.slice(1)) : stateFrom(EXAMPLES.Fractal);
  setText('notice', linked ? '' : 'This link is damaged, perhaps cut short, so here is an example instead.');
  open(linked ?? stateFrom(EXAMPLES.Fractal));
}

function run(animates: boolean): void {
  isAnimating = animates;
  save();
  request('run');
}

async function choosePicture(file: File): Promise<void> {
  try {
    picture = await decodePicture(file, file.name);
  } catch {
    setText('notice', `${file.name} is no picture that this browser can read.`);
    return;
  }
  const lost = 'This browser cannot keep the picture, so a reload will lose it.';
  setText(
    'notice',
    await keepPicture(file).then(
      () => '',
      () => lost,
    ),
  );
  run(false);
}

async function share(): Promise<void> {
  save();
  try {
    await navigator.clipboard.writeText(location.href);
    setText('notice', 'The link is copied. It holds the source and the form, but not your picture.');
  } catch {
    setText('notice', 'The address bar has the link. It holds the source and the form, but not your picture.');
  }
}

function listenToToolbar(): void {
  const examples = byId<HTMLSelectElement>('example');
  examples.append(...Object.keys(EXAMPLES).map((name) => element('option', {}, name)));
  examples.addEventListener('change', () => {
    // Back returns to what was there.
    save();
    const next = stateFrom(EXAMPLES[examples.value as keyof typeof EXAMPLES]);
    history.pushState(null, '', `#${toFragment(next)}`);
    openLink();
  });
  byId('run').addEventListener('click', () => run(false));
  byId('animate').addEventListener('click', () => {
    if (isAnimating) isAnimating = false;
    else run(true);
  });
  byId('stop').addEventListener('click', () => {
    if (!isBusy) return;
    [waiting, isAnimating] = [undefined, false];
    runner.stop();
    setText('status', 'Stopped');
  });
  byId('share').addEventListener('click', share);
  addEventListener('keydown', ({ key, ctrlKey, metaKey }) => key === 'Enter' && (ctrlKey || metaKey) && run(false));
}

function listenToForm(): void {
  const [form, file] = [byId('launch'), byId<HTMLInputElement>('picture')];
  form.addEventListener('input', ({ target }) => {
    for (const name of TEXT_FIELDS) state[name] = byId<HTMLInputElement>(name).value;
    if (target === byId('kernel')) state.kernel = byId<HTMLSelectElement>('kernel').value;
    changed();
  });
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    run(false);
  });
  file.addEventListener('change', () => file.files?.[0] && choosePicture(file.files[0]));
}

function listenToTabs(): void {
  const choose = (tab: Tab): void => {
    showTab(tab);
    byId(`tab-${tab}`).focus();
    save();
    if (!isAnimating) request('check');
  };
  for (const [index, tab] of TABS.entries()) {
    byId(`tab-${tab}`).addEventListener('click', () => choose(tab));
    byId(`tab-${tab}`).addEventListener('keydown', ({ key }) => {
      const to = { ArrowRight: (index + 1) % TABS.length, ArrowLeft: index - 1, Home: 0, End: -1 }[key];
      if (to !== undefined) choose(TABS.at(to) ?? tab);
    });
  }
}

listenToToolbar();
listenToForm();
listenToTabs();
addEventListener('hashchange', openLink);
// The address lags behind the last keys, and it is too late to change it when the page goes.
addEventListener('pagehide', () => sessionStorage.setItem(LAST_STATE, toFragment(state)));
const [navigation] = performance.getEntriesByType('navigation') as PerformanceNavigationTiming[];
const lastState = navigation?.type === 'reload' && sessionStorage.getItem(LAST_STATE);
if (lastState) history.replaceState(null, '', `#${lastState}`);
openLink();
