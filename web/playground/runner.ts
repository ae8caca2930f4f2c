// The page's end of the worker, which does one job at a time.

import type { Job, Report } from './messages.js';

export class Runner {
  #worker: Worker | undefined;
  #finish: ((report: Report | undefined) => void) | undefined;

  /** There is no report if it is stopped. */
  perform(job: Job): Promise<Report | undefined> {
    this.#worker ??= this.#start();
    this.#worker.postMessage(job);
    return new Promise((finish) => {
      this.#finish = finish;
    });
  }

  #start(): Worker {
    const worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' });
    worker.addEventListener('message', ({ data }: MessageEvent<Report>) => this.#finish?.(data));
    worker.addEventListener('error', ({ message }) => {
      const problem = `The compiler's worker failed (${message ?? 'it could not be loaded'}). Run starts another.`;
      this.#finish?.({ adapter: undefined, log: '', diagnostics: [], problem });
      this.stop();
    });
    return worker;
  }

  stop(): void {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#finish?.(undefined);
  }
}
