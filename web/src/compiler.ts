// Loads the WebAssembly module, and passes messages to it.

import { BuildError, type ErrorKind, VulclError } from './errors.js';
import type { Messages } from './protocol.js';

interface Exports {
  memory: WebAssembly.Memory;
  reserve(size: number): number;
  answer(jsonSize: number): void;
  reply(): number;
}

type Reply<Result> = { result: Result } | { error: ErrorKind; message: string };

export class Compiler {
  /** Rises when the module has trapped and been started again, with none of its programs. */
  generation = 0;
  readonly #module: WebAssembly.Module;
  #exports: Exports;

  constructor(module: WebAssembly.Module) {
    this.#module = module;
    this.#exports = this.#start();
  }

  #start(): Exports {
    return new WebAssembly.Instance(this.#module).exports as unknown as Exports;
  }

  ask<Name extends keyof Messages>(
    request: Name,
    fields: Messages[Name][0],
    bytes: Uint8Array = new Uint8Array(),
  ): { result: Messages[Name][1]; bytes: Uint8Array<ArrayBuffer> } {
    const json = new TextEncoder().encode(JSON.stringify({ request, ...fields }));
    try {
      const start = this.#exports.reserve(json.length + bytes.length) >>> 0;
      const memory = new Uint8Array(this.#exports.memory.buffer);
      memory.set(json, start);
      memory.set(bytes, start + json.length);
      this.#exports.answer(json.length);
    } catch (trap) {
      throw this.#recover(trap);
    }
    const [reply, replyBytes] = this.#reply<Reply<Messages[Name][1]>>();
    if ('result' in reply) return { result: reply.result, bytes: replyBytes };
    throw reply.error === 'build' ? new BuildError(reply.message) : new VulclError(reply.error, reply.message);
  }

  #reply<Json>(): [Json, Uint8Array<ArrayBuffer>] {
    const start = this.#exports.reply() >>> 0;
    const memory = new Uint8Array(this.#exports.memory.buffer);
    const lengths = new DataView(memory.buffer, start);
    const jsonEnd = start + 8 + lengths.getUint32(0, true);
    const json = new TextDecoder().decode(memory.subarray(start + 8, jsonEnd));
    return [JSON.parse(json), memory.slice(jsonEnd, jsonEnd + lengths.getUint32(4, true))];
  }

  /** An instance that has trapped cannot be trusted, so another takes its place. */
  #recover(trap: unknown): BuildError {
    let panic: unknown = null;
    try {
      [panic] = this.#reply();
    } catch {
      // It has no stack left to answer with.
    }
    this.#exports = this.#start();
    this.generation++;
    if (typeof panic === 'string') return new BuildError(`error: vulcl has a bug: ${panic.replaceAll('\n', ' ')}\n`);
    return new BuildError(
      `error: the source is too large, or nests too deeply, for the memory and stack of a browser (${trap}); ` +
        'split its longest expressions and functions\n',
    );
  }
}

let loading: Promise<Compiler> | undefined;

async function compile(from: string | URL | BufferSource): Promise<Compiler> {
  try {
    if (typeof from !== 'string' && !(from instanceof URL)) return new Compiler(await WebAssembly.compile(from));
    const response = await fetch(from);
    if (!response.ok) throw new Error(`${from} gave ${response.status}`);
    return new Compiler(await WebAssembly.compile(await response.arrayBuffer()));
  } catch (cause) {
    loading = undefined;
    throw new VulclError(
      'load',
      `cannot load vulcl.wasm (${cause}); serve it beside the package's scripts, or give load() its address`,
      { cause },
    );
  }
}

export function compiler(
  from: string | URL | BufferSource = new URL('./vulcl.wasm', import.meta.url),
): Promise<Compiler> {
  loading ??= compile(from);
  return loading;
}
