// The `remit` command of a shell's sandbox. It is copied there alone, so it imports only Node. It
// decides nothing: it hands its words to the process outside, and does as that says.
import type { FromCaller, ToCaller } from './call-protocol.js' with { 'resolution-mode': 'import' };

const { spawn } = process.getBuiltinModule('node:child_process');
const { once } = process.getBuiltinModule('node:events');
const { createReadStream, openSync, writeFileSync } = process.getBuiltinModule('node:fs');
const { connect } = process.getBuiltinModule('node:net');
const { constants } = process.getBuiltinModule('node:os');
const { createInterface } = process.getBuiltinModule('node:readline');

const [USAGE, NOT_FOUND, SIGNALLED] = [2, 127, 128];

const outside = connect(`${__dirname}/socket`);
const opened = new Map<string, number>();

const say = (message: FromCaller): boolean => outside.write(`${JSON.stringify(message)}\n`);

function fail(message: string): never {
  process.stderr.write(`remit: ${message}\n`);
  process.exit(USAGE);
}

async function read(name: string | 0): Promise<void> {
  try {
    for await (const chunk of name === 0 ? process.stdin : createReadStream(name))
      if (!say({ bytes: chunk.toString('base64') })) await once(outside, 'drain');
    say({ end: null });
  } catch (error) {
    say({ end: (error as NodeJS.ErrnoException).code ?? 'EIO' });
  }
}

async function write(name: string | 1 | 2, bytes: Buffer): Promise<void> {
  if (typeof name === 'number') {
    const stream = name === 1 ? process.stdout : process.stderr;
    // The reader has seen enough.
    if (stream.listenerCount('error') === 0)
      stream.on('error', () => exit(SIGNALLED + constants.signals.SIGPIPE));
    await new Promise((done) => stream.write(bytes, done));
    return;
  }
  try {
    if (!opened.has(name)) opened.set(name, openSync(name, 'w'));
    writeFileSync(opened.get(name) as number, bytes);
  } catch (error) {
    fail(`Nothing was written after all: ${(error as Error).message}. Choose another name.`);
  }
}

function run([program = '', ...args]: readonly string[]): void {
  const child = spawn(program, args, { stdio: 'inherit' });
  // The terminal sends these to the command too.
  for (const signal of ['SIGINT', 'SIGQUIT']) process.on(signal, () => {});
  for (const signal of ['SIGTERM', 'SIGHUP'] as const) process.on(signal, () => child.kill(signal));
  child.on('error', ({ message }) => {
    process.stderr.write(`remit: The command could not start: ${message}.\n`);
    say({ status: NOT_FOUND });
  });
  child.on('exit', (status, signal) =>
    say({ status: signal ? SIGNALLED + constants.signals[signal] : (status ?? 0) }),
  );
}

function exit(status: number): never {
  // Only a death by SIGINT ends the shell's loop.
  if (status === SIGNALLED + constants.signals.SIGINT)
    process.removeAllListeners('SIGINT').kill(process.pid, 'SIGINT');
  process.exit(status);
}

async function main(): Promise<void> {
  say({ words: process.argv.slice(2), folder: process.cwd() });
  for await (const line of createInterface({ input: outside })) {
    const message = JSON.parse(line) as ToCaller;
    if ('read' in message) void read(message.read);
    else if ('write' in message) await write(message.write, Buffer.from(message.bytes, 'base64'));
    else if ('run' in message) run(message.run);
    else exit(message.exit);
  }
  throw new Error('it hung up');
}

main().catch(({ message }: Error) => fail(`Remit did not answer: ${message}.`));
