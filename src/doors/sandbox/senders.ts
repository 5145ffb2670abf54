// Which program in the sandbox sent a packet. The keeper asks while it holds the packet, so that a
// program which waits for an answer still has its socket. The messages are those of linux/inet_diag.h.
import { readFileSync, writeSync } from 'node:fs';
import type { Program } from '../../policy/scope/request.js';
import { netlinkMessage, netlinkMessages, openNetlink, readNow } from './libc.js';
import { ICMP, ICMPV6, TCP, UDP } from './packet.js';
import { type Layout, Processes, withoutRepeats } from './processes.js';
import { DEVICE, type Ends, type Sender } from './protocol.js';

const [NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY] = [4, 20];
const [AF_INET, AF_INET6] = [2, 10];
const RAW_KNOWN_MS = 250;
/** Where `struct inet_diag_msg` has each. */
const [STATE, INODE] = [1, 68];
const TCP_LISTEN = 10;
/** Each goes into the record of every decision. */
const MAX_PROGRAMS = 32;
const UNKNOWN: Program = { name: 'unknown', unknown: true };

/** The local port and inode of each socket in one of the kernel's tables. A raw one's port is its protocol. */
function socketsIn(table: string): [port: number, inode: number][] {
  try {
    const rows = readFileSync(`/proc/self/net/${table}`, 'latin1').trim().split('\n').slice(1);
    return rows
      .map((row) => row.trim().split(/\s+/))
      .map((cells) => [
        Number.parseInt(cells[1]?.slice(-4) ?? '', 16),
        Number(cells[table === 'packet' ? 8 : 9]),
      ]);
  } catch {
    return [];
  }
}

function senderOf(processes: Processes, holders: readonly number[]): Sender {
  const [newest, ...others] = [...new Set(holders)].sort((a, b) => b - a);
  const lineages = (pids: number[]): Program[] => pids.flatMap((pid) => processes.lineageOf(pid));
  const found = newest === undefined ? [] : lineages([newest, ...others]);
  const programs = others.length > 0 ? withoutRepeats(found) : found;
  if (newest !== undefined && programs.length > 0 && programs.length <= MAX_PROGRAMS)
    return {
      programs: programs.map((each, at) => (at === 0 ? { ...each, pid: newest } : each)),
      process: processes.folderOf(newest),
    };
  // It has closed its socket, or ended. So the rules for every program that still runs are applied.
  return {
    programs: withoutRepeats([UNKNOWN, ...lineages(processes.all)]).slice(0, MAX_PROGRAMS),
  };
}

export class Senders {
  #fd: number | undefined;
  readonly #buffer = Buffer.alloc(4096);
  readonly #layout: () => Layout | undefined;
  #processes: Processes | undefined;
  readonly #keepers = new Set<number>();
  #raw: { key: string; until: number; sender: Sender } | undefined;
  /** What has been found out within `together`. */
  #known: Map<string, unknown> | undefined;
  readonly #query = netlinkMessage(SOCK_DIAG_BY_FAMILY, 0, Buffer.alloc(56, 0xff));

  /** `layout` gives nothing until the sandbox has started. */
  constructor(layout: () => Layout | undefined) {
    this.#layout = layout;
  }

  /**
   * Runs `work`, which asks about packets that have all been read already. So each process is looked
   * at once for them all, and still after it sent them.
   */
  together(work: () => void): void {
    this.#known = new Map();
    try {
      work();
    } finally {
      this.#known = undefined;
    }
  }

  #once<Found>(key: string, find: () => Found): Found {
    if (!this.#known) return find();
    if (!this.#known.has(key)) this.#known.set(key, find());
    return this.#known.get(key) as Found;
  }

  at(ends: Ends): Sender {
    const { protocol, from } = ends;
    const own =
      protocol === ICMP || protocol === ICMPV6
        ? socketsIn(from[0].length === 8 ? 'icmp' : 'icmp6').find(([port]) => port === from[1])?.[1]
        : this.#lookUp(ends);
    return own ? this.holding([own]) : this.ofRawSockets();
  }

  /** A raw socket can write any packet, so one with no socket of its own is from all who hold one. */
  ofRawSockets(): Sender {
    return this.#once('raw', () => this.#holdingRawSockets());
  }

  #holdingRawSockets(): Sender {
    const inodes = ['raw', 'raw6', 'packet']
      .flatMap(socketsIn)
      .map(([, inode]) => inode)
      .filter((inode) => !this.#keepers.has(inode));
    if (inodes.length === 0) return this.holding([]);
    // A scanner sends thousands, and the search for its sockets is slow.
    const [key, now] = [inodes.join(), performance.now()];
    if (this.#raw?.key !== key || now > this.#raw.until)
      this.#raw = {
        key,
        until: now + RAW_KNOWN_MS,
        sender: { ...this.holding(inodes), raw: true },
      };
    return this.#raw.sender;
  }

  /** To be called before the tool starts, when all raw sockets are the keeper's. */
  ignoreOpenSockets(): void {
    for (const [, inode] of socketsIn('packet')) this.#keepers.add(inode);
  }

  /** The programs that have these sockets open, by their inodes. */
  holding(sockets: readonly number[]): Sender {
    const layout = this.#processes ? undefined : this.#layout();
    if (layout) this.#processes = new Processes(layout);
    const processes = this.#processes;
    if (!processes) return { programs: [UNKNOWN] };
    const holders = sockets.flatMap((inode) => processes.holderOf(inode) ?? []);
    return this.#once(holders.join(), () => senderOf(processes, holders));
  }

  #lookUp({ protocol, from, to }: Ends): number | undefined {
    if (protocol !== TCP && protocol !== UDP) return undefined;
    // For UDP the kernel takes the ends as those of a packet that the socket would receive.
    const [source, destination] = protocol === TCP ? [from, to] : [to, from];
    const query = this.#query.subarray(16).fill(0, 0, 4).fill(0, 8, 48);
    query[0] = from[0].length === 8 ? AF_INET : AF_INET6;
    query[1] = protocol;
    query.writeUInt16BE(source[1], 8);
    query.writeUInt16BE(destination[1], 10);
    query.write(source[0], 12, 'hex');
    query.write(destination[0], 28, 'hex');
    query.writeUInt32LE(DEVICE.index, 44);
    this.#fd ??= openNetlink(NETLINK_SOCK_DIAG);
    writeSync(this.#fd, this.#query);
    const length = Math.max(0, readNow(this.#fd, this.#buffer));
    const [answer] = netlinkMessages(this.#buffer.subarray(0, length));
    if (answer?.type !== SOCK_DIAG_BY_FAMILY || answer.payload[STATE] === TCP_LISTEN)
      return undefined;
    return answer.payload.readUInt32LE(INODE);
  }
}
