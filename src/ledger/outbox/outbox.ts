// What waits to be sent to one channel: a file for each notice. One detached sender at a time
// empties it, so no command waits for the network, and none need stay alive for a retry.

import {
  closeSync,
  openSync,
  readdirSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { childEnvironment } from '../../base/child-environment.js';
import type { DeliveryEvent } from '../../records/alert-events.js';
import type { LedgerRecord } from '../../records/events.js';
import type { Attempt } from './attempt.js';
import { readJson, type Settings, writeJson } from './channels.js';

/** `index` and `time` are those of the refusal that made it a burst. */
export interface Burst {
  readonly type: 'refusal_burst';
  readonly index: number;
  readonly time: string;
  readonly count: number;
  readonly seconds: number;
  readonly host: string | null;
  readonly reason: string;
}

/** `index` is that of the last record that the signed `note` covers. */
export interface CheckpointNews {
  readonly type: 'checkpoint';
  readonly index: number;
  readonly time: string;
  readonly occasion: 'authorization' | 'traffic' | 'close';
  readonly note: string;
}

export interface Notice {
  readonly engagement: string | null;
  readonly subject:
    | LedgerRecord
    | Burst
    | CheckpointNews
    | { type: 'test'; index: null; time: string };
}

/** A delivery that is not yet on record, and the time of the record that it told of. */
export interface Receipt {
  readonly event: DeliveryEvent;
  readonly time: string;
}

export const deliveryOf = (
  channel: string,
  { mail }: Settings,
  about: number | null,
  { error, to }: Attempt,
): DeliveryEvent => {
  const at = new Date().toISOString();
  return { type: 'delivery', channel, by: mail ? 'email' : 'webhook', to, about, at, error };
};

export interface Outcomes {
  readonly sent: number;
  readonly failed: number;
  readonly last_failure: {
    time: string;
    event: string;
    record: number | null;
    error: string;
  } | null;
  /** Why notices wait, while the channel is down. */
  readonly down: string | null;
}

export const HEARTBEAT_MS = 2000;
/** A lock that has not been touched for this long was left by a sender that died. */
const STALE_MS = 30_000;
const SENDER = fileURLToPath(new URL('../../monitor/notify/sender.js', import.meta.url));

export class Outbox {
  readonly folder: string;
  readonly #lock: string;
  readonly #traffic: string;

  constructor(folder: string) {
    this.folder = folder;
    this.#lock = join(folder, 'sender.lock');
    this.#traffic = join(folder, 'traffic');
  }

  put(notice: Notice): void {
    writeJson(this.#path(notice.subject, '.notice'), notice);
  }

  /** When there last was traffic that no checkpoint of this channel covers. */
  get lastTraffic(): number | null {
    return statSync(this.#traffic, { throwIfNoEntry: false })?.mtimeMs ?? null;
  }

  noteTraffic(): void {
    writeFileSync(this.#traffic, '\n', { mode: 0o600 });
  }

  forgetTraffic(): void {
    rmSync(this.#traffic, { force: true });
  }

  /** Paths, in the ledger's order. */
  waiting(): string[] {
    return this.#paths('.notice');
  }

  /** The paths of receipts, likewise. */
  unrecorded(): string[] {
    return this.#paths('.receipt');
  }

  get outcomes(): Outcomes {
    const none = { sent: 0, failed: 0, last_failure: null, down: null };
    return { ...none, ...readJson<Outcomes>(join(this.folder, 'outcomes.json')) };
  }

  /** Counts a notice as sent, or with an `error` as given up, and leaves a receipt. */
  settle(settings: Settings, subject: Notice['subject'], attempt: Attempt): void {
    const [{ type, index, time }, { error }] = [subject, attempt];
    const event = deliveryOf(basename(this.folder), settings, index, attempt);
    // The client's copy of a checkpoint is its receipt. A record of it would be one that none covers.
    if (type !== 'checkpoint')
      writeJson(this.#path(subject, '.receipt'), { event, time } satisfies Receipt);
    const before = this.outcomes;
    const which = { time: event.at, event: type, record: index };
    const change =
      error === null
        ? { sent: before.sent + 1 }
        : { failed: before.failed + 1, last_failure: { ...which, error } };
    this.note({ ...change, down: null });
  }

  note(change: Partial<Outcomes>): void {
    writeJson(join(this.folder, 'outcomes.json'), { ...this.outcomes, ...change });
  }

  /** Starts a sender, unless one is at work. */
  wake(): void {
    if (!this.lock()) return;
    const { spawn } = process.getBuiltinModule('node:child_process');
    const options = { detached: true, stdio: 'ignore', windowsHide: true } as const;
    // The sender is Remit itself, and needs the store's login to record what it has sent.
    const { REMIT_STORE, PGPASSWORD } = process.env;
    spawn(process.execPath, [SENDER, this.folder], {
      ...options,
      env: { ...childEnvironment(process.env), REMIT_STORE, PGPASSWORD },
    })
      .on('error', () => this.unlock())
      .unref();
  }

  lock(): boolean {
    const held = statSync(this.#lock, { throwIfNoEntry: false });
    if (held && Math.abs(Date.now() - held.mtimeMs) < STALE_MS) return false;
    try {
      if (held) rmSync(this.#lock);
      closeSync(openSync(this.#lock, 'wx', 0o600));
      return true;
    } catch {
      return false;
    }
  }

  keepLock(): void {
    utimesSync(this.#lock, new Date(), new Date());
  }

  unlock(): void {
    rmSync(this.#lock, { force: true });
  }

  #path({ type, index }: Notice['subject'], ending: string): string {
    const kind = type === 'checkpoint' ? '.signed' : '';
    return join(this.folder, `${String(index).padStart(12, '0')}${kind}${ending}`);
  }

  #paths(ending: string): string[] {
    const names = readdirSync(this.folder).filter((name) => name.endsWith(ending));
    return names.sort().map((name) => join(this.folder, name));
  }
}
