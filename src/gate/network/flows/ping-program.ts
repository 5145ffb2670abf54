// For a user who may open no ICMP socket, as on Debian 12. The system's ping has the right to, and
// is run once for each request. It sends data of its own, of the same length.
import { execFile } from 'node:child_process';
import { setMaxListeners } from 'node:events';
import { existsSync } from 'node:fs';
import type { Address } from '../../../policy/scope/address.js';
import type { Listener } from './wire.js';

/** Never found through PATH, which may hold a folder that a tool can write. */
const PLACES = ['/usr/bin/ping', '/bin/ping'];
/** The kernel takes three seconds to find that a neighbour is absent. */
const WAIT_S = 4;
const MAX_RUNNING = 1024;

const SYSCTL = `Let your user send them: sudo sysctl -w net.ipv4.ping_group_range="0 2147483647".`;

interface Told extends Pick<Listener, 'lost'> {
  answered(data: Buffer, ttl: number | undefined): void;
  failed(code: string): void;
}

export class PingProgram {
  #running = 0;

  /** False if nothing was started. `signal` ends it. */
  send(address: Address, data: Buffer, told: Told, signal: AbortSignal): boolean {
    const program = PLACES.find(existsSync);
    const unable = (): false => {
      told.lost('no_icmp', `Remit could not send pings, so live hosts may look dead. ${SYSCTL}`);
      told.failed('EPERM');
      return false;
    };
    if (!program) return unable();
    if (this.#running >= MAX_RUNNING) {
      told.lost('many_pings', `Pings were dropped, since too many awaited a reply. ${SYSCTL}`);
      return false;
    }
    setMaxListeners(MAX_RUNNING, signal);
    const words = ['-n', '-c', '1', '-W', `${WAIT_S}`, '-s', `${data.length}`, address.text];
    const ended = (error: Error | null, out: string, err: string): void => {
      this.#running--;
      if (signal.aborted) return;
      if (!error) told.answered(data, Number(/ttl=(\d+)/.exec(out)?.[1]) || undefined);
      else if (/^From |unreachable|No route/im.test(out + err)) told.failed('EHOSTUNREACH');
      else if (!/1 packets transmitted/.test(out)) unable();
    };
    try {
      execFile(program, words, { env: {}, signal, killSignal: 'SIGKILL' }, ended);
    } catch {
      // As in a container, where the kernel will not start a program that needs more rights.
      return unable();
    }
    this.#running++;
    return true;
  }
}
