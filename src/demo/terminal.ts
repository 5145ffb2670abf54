// Runs the real command in a folder, and shows what a person at a terminal would see.

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { childEnvironment } from '../base/child-environment.js';
import { InputError } from '../base/errors.js';

const MAIN = fileURLToPath(new URL('../cli/main.cjs', import.meta.url));

/** Words in double quotes are one argument. */
const argumentsOf = (line: string): string[] => [
  MAIN,
  ...(line.match(/"[^"]*"|\S+/g) ?? []).map((word) => word.replaceAll('"', '')),
];

const prompted = (line: string): string[] =>
  `$ remit ${line}`.replaceAll('\n', ' \\\n    ').split('\n');

export class Terminal {
  readonly folder: string;
  readonly print: (...lines: string[]) => void;

  constructor(folder: string, print: Terminal['print']) {
    this.folder = folder;
    this.print = print;
  }

  get #options(): { cwd: string; env: NodeJS.ProcessEnv } {
    const env = {
      REMIT_OPERATOR: 'Demo tester',
      ...childEnvironment(process.env),
      REMIT_ENGAGEMENT: this.folder,
    };
    return { cwd: this.folder, env };
  }

  /** Shows each line as it comes, and yields it. */
  async *follow(line: string): AsyncGenerator<string> {
    this.print('', ...prompted(line));
    const child = spawn(process.execPath, argumentsOf(line), {
      ...this.#options,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    const closed = once(child, 'close');
    try {
      for await (const each of createInterface({ input: child.stdout })) {
        this.print(each);
        yield each;
      }
      if ((await closed)[0] !== 0) throw new InputError('The demo cannot go on.');
    } finally {
      child.kill();
    }
  }

  run(line: string): Promise<{ status: number; output: string }> {
    return new Promise((resolve) => {
      const child = execFile(
        process.execPath,
        argumentsOf(line),
        this.#options,
        (_, stdout, stderr) => resolve({ status: child.exitCode ?? 1, output: stdout + stderr }),
      );
      child.stdin?.end();
    });
  }

  async show(line: string, wanted = /./): Promise<void> {
    const { status, output } = await this.run(line);
    const failed = line.startsWith('exec') ? status >= 125 : status !== 0;
    const lines = output.split('\n').filter((each) => (failed ? /./ : wanted).test(each));
    this.print(
      '',
      ...prompted(line),
      ...lines.map((each) => each.replace(/\s*Ignored State.*/, '').replaceAll('\t', '  ')),
    );
    if (failed) throw new InputError('The demo cannot go on.');
  }
}
