// The keeper's side of callbacks. It connects to the tool's listener from the caller's own address, and
// hands that connection to the gate. Nothing here can reach outside the sandbox's namespace.
import { closeSync, writeFileSync } from 'node:fs';
import { Socket, type SocketConstructorOpts } from 'node:net';
import { bind, connect, setsockopt, socket, socketAddress } from '../../base/native.js';
import { run } from './firewall.js';
import { ANSWER_MARK, type Ends, type Listening } from './protocol.js';

const [AF_INET, AF_INET6] = [2, 10];
const [SOCK_STREAM, SOCK_NONBLOCK, SOCK_CLOEXEC] = [1, 0x800, 0x80000];
const [SOL_SOCKET, SO_REUSEADDR, SO_MARK] = [1, 2, 36];
const [IP_TRANSPARENT, IPV6_TRANSPARENT] = [[0, 19] as const, [41, 75] as const];
/** The routing table for the tool's answers. */
const TABLE = 100;

const prepared = new Set<number>();

/** Lets the tool listen where it could outside, and routes what it answers back to the keeper. */
export async function prepareFor({ ports: wanted, addresses }: Listening): Promise<void> {
  const ports = wanted.filter((port) => !prepared.has(port));
  for (const port of ports) prepared.add(port);
  const lowest = Math.min(...prepared);
  if (lowest < 1024) writeFileSync('/proc/sys/net/ipv4/ip_unprivileged_port_start', `${lowest}`);
  const prepare = async (v6: boolean): Promise<void> => {
    const own = addresses.filter((address) => address.includes(':') === v6);
    const commands = [
      // An address that is past its preferred life is not chosen as the source of a connection.
      ...own.map(
        (address) =>
          `address replace ${address} dev lo${v6 ? ' nodad preferred_lft 0' : ' scope host'}`,
      ),
      `route replace local default dev lo table ${TABLE}`,
      ...ports.map((port) => `rule add ipproto tcp sport ${port} lookup ${TABLE}`),
    ];
    await run('ip', [v6 ? '-6' : '-4', '-batch', '-'], `${commands.join('\n')}\n`);
  };
  // The sandbox has no IPv6 where the machine has none.
  await Promise.all([prepare(false), prepare(true).catch(() => {})]);
}

/** It is reset where nothing listens. */
export function connectAs({ from, to }: Ends): Socket | undefined {
  const v4 = from[0].length === 8;
  const fd = socket(
    v4 ? AF_INET : AF_INET6,
    SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
    0,
  ) as number;
  if (fd < 0) return undefined;
  const set = ([level, name]: readonly [number, number], value: number): unknown =>
    setsockopt(fd, level, name, Buffer.from(Int32Array.of(value).buffer), 4);
  set(v4 ? IP_TRANSPARENT : IPV6_TRANSPARENT, 1);
  set([SOL_SOCKET, SO_MARK], ANSWER_MARK);
  set([SOL_SOCKET, SO_REUSEADDR], 1);
  // A tool's listener may hold the caller's port, and then the kernel chooses another.
  const sources = [socketAddress(...from), socketAddress(from[0], 0)];
  if (!sources.some((source) => bind(fd, source, source.length) === 0)) {
    closeSync(fd);
    return undefined;
  }
  const destination = socketAddress(...to);
  connect(fd, destination, destination.length);
  // Whatever the tool says first must be left for the gate to read.
  return new Socket({ fd, pauseOnCreate: true } as SocketConstructorOpts).on('error', () => {});
}
