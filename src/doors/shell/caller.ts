// The outer end of one call of the sandbox's `remit`. Any process in there may be at the other end.
import { createReadStream } from 'node:fs';
import type { Socket } from 'node:net';
import { z } from 'zod';
import { causeOf, InputError } from '../../base/errors.js';
import { getsockopt } from '../../base/native.js';
import { quote } from '../../policy/scope/messages.js';
import type { Call, ToCaller } from './call-protocol.js';

const MAX_MESSAGE = 1024 * 1024;
const [SOL_SOCKET, SO_PEERCRED] = [1, 17];

const word = z.string().refine((text) => !text.includes('\0'));
const CALL = z.object({ words: z.array(word), folder: word });
const PART = z.union([z.object({ bytes: z.string() }), z.object({ end: word.nullable() })]);
const STATUS = z.object({ status: z.int().min(0).max(255) });

function peerOf(socket: Socket): number {
  const { fd } = (socket as unknown as { _handle: { fd: number } })._handle;
  const credentials = new Int32Array(3);
  getsockopt(fd, SOL_SOCKET, SO_PEERCRED, credentials, Int32Array.of(credentials.byteLength));
  return credentials[0] as number;
}

async function* linesOf(socket: Socket): AsyncGenerator<string> {
  let rest = '';
  for await (const text of socket.setEncoding('utf8')) {
    const lines = `${rest}${text}`.split('\n');
    rest = lines.pop() as string;
    if (rest.length > MAX_MESSAGE) return;
    yield* lines;
  }
}

export class Caller {
  /** As the kernel gives it. */
  readonly pid: number;
  /** Aborted once it has hung up. */
  readonly gone: AbortSignal;
  readonly #socket: Socket;
  readonly #lines: AsyncGenerator<string>;

  constructor(socket: Socket) {
    const gone = new AbortController();
    this.pid = peerOf(socket);
    this.gone = gone.signal;
    this.#socket = socket.on('error', () => {}).once('close', () => gone.abort());
    this.#lines = linesOf(socket);
  }

  call(): Promise<Call> {
    return this.#next(CALL);
  }

  /** A file as the sandbox shows it, or with 0 the caller's standard input. */
  async *read(name: string | 0): AsyncGenerator<Buffer> {
    await this.#say({ read: name });
    for (;;) {
      const part = await this.#next(PART);
      if ('bytes' in part) yield Buffer.from(part.bytes, 'base64');
      else if (part.end === null) return;
      else {
        const cause = causeOf(Object.assign(new Error(part.end), { code: part.end }));
        throw new InputError(
          `Cannot read ${quote(name || '-')}: ${cause}. Name a file that this shell can read.`,
        );
      }
    }
  }

  write(name: string | 1 | 2, bytes: Buffer): Promise<void> {
    return this.#say({ write: name, bytes: bytes.toString('base64') });
  }

  async handOver(name: string, source: string): Promise<void> {
    await this.write(name, Buffer.alloc(0));
    for await (const bytes of createReadStream(source)) await this.write(name, bytes);
  }

  /** Has it start a command in the sandbox. Gives the status, or null if it hung up first. */
  async run(command: readonly string[]): Promise<number | null> {
    await this.#say({ run: command });
    return (await this.#next(STATUS).catch(() => null))?.status ?? null;
  }

  async exit(status: number): Promise<void> {
    await this.#say({ exit: status });
    this.#socket.destroySoon();
  }

  #say(message: ToCaller): Promise<void> {
    return new Promise((done) => this.#socket.write(`${JSON.stringify(message)}\n`, () => done()));
  }

  async #next<Shape>(shape: z.ZodType<Shape>): Promise<Shape> {
    try {
      return shape.parse(JSON.parse((await this.#lines.next()).value));
    } catch {
      throw new InputError('The call was cut short, or is not one that Remit can read.');
    }
  }
}
