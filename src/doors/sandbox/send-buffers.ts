// Makes a scanner wait for the ROE's rate as it would for a slow link. A packet that the keeper holds
// counts against its socket's send buffer, and a full buffer blocks the sender. The usual buffer has
// room for hundreds of probes, which would time out in the queue and read as a dead host.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { setSendBuffer } from './libc.js';

/** About what the kernel counts for a small packet. It doubles the size that it is given. */
const BYTES_EACH = 832 / 2;
/** Of IPPROTO_RAW, which only sends. Tools that also receive on a socket do not expect it to block. */
const ONLY_SENDS = /^ *\d+: \w+:00FF (?:\S+ +){7}(\d+)/gm;

function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const linkAt = (path: string): string | undefined => orNothing(() => readlinkSync(path));

export class SendBuffers {
  /** The size that each socket was given, by the name of its link in /proc. */
  #sizes = new Map<string, number>();

  limit(packets: number): void {
    const tables = ['raw', 'raw6'].map((name) =>
      orNothing(() => readFileSync(`/proc/self/net/${name}`, 'latin1')),
    );
    const sockets = [...tables.join('').matchAll(ONLY_SENDS)].map(([, id]) => `socket:[${id}]`);
    const changed = sockets.filter((socket) => this.#sizes.get(socket) !== packets);
    this.#sizes = new Map(sockets.map((socket) => [socket, packets]));
    if (changed.length === 0) return;
    const namespace = linkAt('/proc/self/ns/net');
    for (const pid of readdirSync('/proc').map(Number)) {
      if (!pid || pid === process.pid || linkAt(`/proc/${pid}/ns/net`) !== namespace) continue;
      for (const fd of orNothing(() => readdirSync(`/proc/${pid}/fd`)) ?? []) {
        if (changed.includes(linkAt(`/proc/${pid}/fd/${fd}`) ?? ''))
          setSendBuffer(pid, Number(fd), packets * BYTES_EACH);
      }
    }
  }
}
