// The shell says here where each command starts and ends, and waits for the answer. The marks go
// through a pair of named pipes and never through the terminal, so no output can pass for one. Each
// carries a token that the shell reads before any tool has run, and does not export.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, constants, openSync, writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { SYSTEM_PATH } from '../sandbox/protocol.js';

const MAX_MARK = 1024 * 1024;

export interface Mark {
  readonly kind: 'start' | 'prompt';
  /** The shell's process ID in the sandbox. */
  readonly shell: number;
  /** That of the command before. */
  readonly status: number;
  readonly line: string;
}

export class Marks {
  readonly #token = randomUUID();
  readonly #reader: Socket;
  #answers: number | null;

  constructor(folder: string) {
    const paths = ['marks', 'answers'].map((name) => join(folder, name));
    execFileSync('mkfifo', ['-m', '600', ...paths], { env: { PATH: SYSTEM_PATH } });
    // With both ends open here, the shell's own opening never blocks.
    const [fd, answers] = paths.map((path) =>
      openSync(path, constants.O_RDWR | constants.O_NONBLOCK),
    ) as [number, number];
    this.#reader = new Socket({ fd, readable: true, writable: false }).setEncoding('utf8');
    this.#answers = answers;
    this.#send(this.#token);
  }

  /** Takes one mark at a time, until it is closed. `answer` gives the words for the prompt. */
  async serve(answer: (mark: Mark) => Promise<string>): Promise<void> {
    const shape = new RegExp(`^${this.#token} (\\d+) (\\d+) (start|prompt) (\\d{1,3}) (.*)$`, 's');
    let rest = '';
    try {
      for await (const text of this.#reader) {
        const frames = `${rest}${text}`.split('\0');
        rest = (frames.pop() as string).slice(0, MAX_MARK);
        for (const frame of frames) {
          const [, id, shell, kind, status, line = ''] = shape.exec(frame) ?? [];
          if (!id) continue;
          const mark = { kind, shell: Number(shell), status: Number(status), line } as Mark;
          this.#send(`${id} ${await answer(mark)}`);
        }
      }
    } catch (error) {
      if (this.#answers !== null) throw error;
    }
  }

  close(): void {
    if (this.#answers !== null) closeSync(this.#answers);
    this.#answers = null;
    this.#reader.destroy();
  }

  #send(line: string): void {
    try {
      if (this.#answers !== null) writeSync(this.#answers, `${line}\n`);
    } catch {
      // A tool has filled the pipe. Ctrl-C ends the shell's wait.
    }
  }
}
