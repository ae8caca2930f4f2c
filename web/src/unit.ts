// A program inside the compiler's module.

import type { Compiler } from './compiler.js';
import { VulclError } from './errors.js';
import type { EncodedArgument, EncodedRange, Launch, Limits, Messages, Shader, Triple } from './protocol.js';

interface Built {
  generation: number;
  reply: Messages['build'][1];
  shaders: Map<number, Shader>;
}

/** If another source makes the module trap, a unit is built again when it is next used. */
export class Unit {
  readonly #compiler: Compiler;
  readonly #source: Uint8Array;
  readonly #options: string;
  readonly #limits: Limits;
  #built: Built | undefined;
  #isFreed = false;

  constructor(compiler: Compiler, source: string, options: string, limits: Limits) {
    this.#compiler = compiler;
    this.#source = new TextEncoder().encode(source);
    this.#options = options;
    this.#limits = limits;
  }

  built(): Built {
    if (this.#isFreed) throw new VulclError('argument', 'the program has been destroyed; build it again');
    if (this.#built?.generation !== this.#compiler.generation) {
      const { result } = this.#compiler.ask('build', { options: this.#options, limits: this.#limits }, this.#source);
      this.#built = { generation: this.#compiler.generation, reply: result, shaders: new Map() };
    }
    return this.#built;
  }

  get #program(): number {
    return this.built().reply.program;
  }

  free(): void {
    if (this.#built?.generation === this.#compiler.generation) this.#compiler.ask('free', { program: this.#program });
    this.#built = undefined;
    this.#isFreed = true;
  }

  launch(kernel: string, encoded: EncodedArgument[], range: EncodedRange): Launch<Shader> {
    const { result } = this.#compiler.ask('launch', { program: this.#program, kernel, arguments: encoded, range });
    const { shaders } = this.built();
    for (const [id, shader] of result.newShaders) shaders.set(id, shader);
    const dispatches = result.dispatches.map((dispatch) => ({
      ...dispatch,
      shader: shaders.get(dispatch.shader) as Shader,
    }));
    return { localSize: result.localSize, buffers: result.buffers, dispatches };
  }

  data(): Uint8Array<ArrayBuffer> {
    return this.#compiler.ask('data', { program: this.#program }).bytes;
  }

  printed(buffer: ArrayBuffer): Messages['printed'][1] {
    return this.#compiler.ask('printed', { program: this.#program }, new Uint8Array(buffer)).result;
  }

  wgsl(kernel: string, localSize: Triple | null, localBytes: number): Shader {
    return this.#compiler.ask('wgsl', { program: this.#program, kernel, localSize, localBytes }).result;
  }

  ir(kernel: string): string {
    return this.#compiler.ask('ir', { program: this.#program, kernel }).result;
  }

  spirv(kernel: string): string {
    return this.#compiler.ask('spirv', { options: this.#options, kernel }, this.#source).result;
  }
}
