// What the package throws.

/**
 * - `build`: the source is wrong, or asks for what WebGPU lacks. The error is a {@link BuildError}.
 * - `argument`, `range`: a call does not fit the kernel or the device.
 * - `trap`: a work-item called `__builtin_trap`.
 * - `device`: there is none, it is lost, or it refused the work.
 * - `load`: the compiler's module could not be fetched.
 */
export type ErrorKind = 'build' | 'argument' | 'range' | 'trap' | 'device' | 'load';

export class VulclError extends Error {
  override readonly name: string = 'VulclError';
  readonly kind: ErrorKind;

  constructor(kind: ErrorKind, message: string, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
  }
}

/** One message of a build log. Lines and columns count from 1, and a column counts bytes of UTF-8. */
export interface Diagnostic {
  severity: 'error' | 'warning' | 'note';
  message: string;
  line?: number;
  column?: number;
}

const MESSAGE = /^(?:(.+?):(\d+)(?::(\d+))?: )?(error|warning|note): (.*)$/;

export function parseLog(log: string): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  const lines = log.split('\n');
  for (let index = 0; index < lines.length; index++) {
    const [, file, line, column, severity, message] = MESSAGE.exec(lines[index] ?? '') ?? [];
    if (message === undefined) continue;
    const diagnostic: Diagnostic = { severity: severity as Diagnostic['severity'], message };
    if (file === '<source>') {
      diagnostic.line = Number(line);
      if (column) diagnostic.column = Number(column);
    }
    diagnostics.push(diagnostic);
    // The source's own line and a caret follow, and the first could look like a message.
    if (column) index += 2;
  }
  return diagnostics;
}

export class BuildError extends VulclError {
  override readonly name = 'BuildError';
  readonly log: string;
  readonly diagnostics: Diagnostic[];

  constructor(log: string) {
    super('build', log.trimEnd());
    this.log = log;
    this.diagnostics = parseLog(log);
  }
}
