// The keeper: a process of its own, inside the sandbox's network namespace and outside the rest of
// it. It holds each SYN until the gate has decided and dialled, so that a port scan stays truthful.
// It passes other packets to the gate, and hands its listening sockets to the gate. It decides nothing.
// biome-ignore lint/style/noRestrictedImports: This socket only listens, inside the sandbox.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { constants } from 'node:os';
import { setFlagsFromString } from 'node:v8';
import { messageOf } from '../../base/errors.js';
import { errno } from '../../base/native.js';
import { raiseFirewall } from './firewall.js';
import { FolderWatcher } from './folder-watcher.js';
import { HeldPackets } from './held-packets.js';
import { connectAs, prepareFor } from './incoming.js';
import {
  type FromKeeper,
  type Listener,
  OWN_V4,
  OWN_V6,
  type Question,
  REDIRECT_PORT,
  type Sender,
  SIGNALS,
  type ToKeeper,
} from './protocol.js';
import { SendBuffers } from './send-buffers.js';
import { Senders } from './senders.js';
import { ToolProcess } from './tool-process.js';

let tool: ToolProcess | null = null;
let exposed = false;
const senders = new Senders(() => tool?.layout);
const watcher = new FolderWatcher();
const sendBuffers = new SendBuffers();
let packets: HeldPackets | undefined;

const tell = (message: FromKeeper, handle?: unknown): Promise<void> =>
  new Promise((resolve) => process.send?.(message, handle as Server, {}, () => resolve()));

/**
 * A thread is blocked reading the packet queue, which an ordinary exit would wait for. The keeper's
 * process group has any sandbox that is still being built.
 */
function die(): void {
  process.kill(-process.pid, 'SIGKILL');
}

const fail = (error: unknown): Promise<void> =>
  tell({ type: 'failed', message: messageOf(error) }).then(die);

async function handOver(listener: Listener, host: string, port: number): Promise<void> {
  const socket =
    listener === 'dns-udp'
      ? createSocket('udp4').bind(port, host)
      : createServer().listen({ host, port });
  await once(socket, 'listening');
  await tell({ type: 'listener', listener }, socket);
  socket.close();
}

function onExposed(path: string): void {
  tool?.signal('SIGKILL');
  if (!exposed) void tell({ type: 'exposed', path });
  exposed = true;
}

async function answer(id: number, question: Question): Promise<void> {
  if (question.type === 'call') return tell({ type: 'answer', id }, connectAs(question.ends));
  let sender: Sender | undefined;
  if (question.type === 'listen') await prepareFor(question);
  else if (question.type === 'whose') sender = senders.at(question.ends);
  else {
    const sockets = packets?.own.listeningAt(question.port) ?? [];
    if (sockets.length > 0) sender = senders.holding(sockets);
  }
  return tell({ type: 'answer', id, sender });
}

function obey(message: ToKeeper): void {
  if (message.type === 'verdicts')
    for (const [id, verdict] of message.verdicts) packets?.release(id, verdict);
  else if (message.type === 'answers')
    for (const packet of message.packets) packets?.wire.deliver(Buffer.from(packet, 'base64'));
  else if (message.type === 'window') sendBuffers.limit(message.packets);
  else if (message.type === 'signal') tool?.signal(message.signal);
  else if (message.type === 'question') answer(message.id, message.question).catch(fail);
  else if (message.type === 'search') {
    // The search ends before V8's optimised code is ready, and compiling that takes a core from the gate.
    setFlagsFromString('--no-opt');
    watcher.search(message);
    setFlagsFromString('--opt');
    if (!message.ahead) void tell({ type: 'covers', ...watcher.settle(onExposed) });
  } else if (exposed) void tell({ type: 'exit', status: 128 + constants.signals.SIGKILL });
  else {
    tool = new ToolProcess(message, () => void tell({ type: 'suspended' }));
    packets?.own.watch(({ protocol, port, inode }) => {
      void tell({ type: 'listening', protocol, port, sender: senders.holding([inode]) });
    });
    void tool.exited.then(async (status) => {
      if (status === null) return fail('bubblewrap could not start it; its own message is above');
      await packets?.flush();
      return tell({ type: 'exit', status });
    });
  }
}

async function start(): Promise<void> {
  const [{ hasV6, bubblewrap }] = await Promise.all([
    raiseFirewall(),
    // Loads the C library's binding while that runs.
    errno(),
  ]);
  packets = new HeldPackets(senders, (message) => void tell(message));
  try {
    // For programs that ping without a raw socket.
    writeFileSync('/proc/sys/net/ipv4/ping_group_range', '0 0');
  } catch {
    // Where /proc/sys is read-only, those fail at once.
  }
  await handOver('dns-udp', OWN_V4, 53);
  await handOver('dns-tcp', OWN_V4, 53);
  for (const host of hasV6 ? [OWN_V4, OWN_V6] : [OWN_V4])
    await handOver('tcp', host, REDIRECT_PORT);
  await tell({ type: 'ready', bubblewrap });
}

for (const signal of SIGNALS) process.on(signal, () => {});
process.on('disconnect', die).on('uncaughtException', fail).on('message', obey);
if (!process.connected) die();
// Node holds "disconnect" back for ever if the gate dies before it has acknowledged a socket.
const handingOver = setInterval(() => process.connected || die(), 100);
start().then(() => clearInterval(handingOver), fail);
