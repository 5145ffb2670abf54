// Gathers the ways in which a run's results may be incomplete, puts them on record, and hands them
// to the door that tells the user. Cases of one cause, tool and host are counted together.
import { counted } from '../base/text.js';
import { mayCapture } from '../gate/captures.js';
import type { Shortfall } from '../gate/events.js';
import type { GateState } from '../gate/state.js';
import type { Ledger, Transaction } from '../ledger/ledger.js';
import { toolName } from '../policy/scope/tool-name.js';
import { packContent, wholeBody } from '../records/content.js';
import { type IncompleteEvent, whereIncomplete } from '../records/incomplete.js';

/** A kind's first cases are recorded this soon, so that a run which is killed is marked too. */
const RECORD_MS = 1000;
/** Past this many kinds, further hosts are counted together. */
const MAX_KINDS = 1000;
const MAX_PORTS = 20;
const MAX_LOST_CHARACTERS = 4 * 1024 * 1024;
const MAX_SHOWN = 5;

export interface Incomplete extends Omit<IncompleteEvent, 'type' | 'run'> {
  /** What was lost, each once. It is unmasked. */
  readonly lost: readonly string[];
}

interface Kind extends Pick<Incomplete, 'cause' | 'message' | 'tool' | 'host'> {
  readonly run: number | undefined;
  readonly ports: Set<number>;
  readonly lost: Set<string>;
  count: number;
  recorded: number;
  /** Some of what was lost did not fit. */
  cut?: true;
  evidence?: number | undefined;
}

export class Shortfalls {
  readonly #state: GateState;
  readonly #kinds = new Map<string, Kind>();
  #room = MAX_LOST_CHARACTERS;
  #timer: NodeJS.Timeout | undefined;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(state: GateState) {
    this.#state = state;
    state.events.on('incomplete', (shortfall) => this.#note(shortfall));
  }

  /** Records and gives all that has come since the last call, or only what is about `host`. */
  async take(host?: string): Promise<Incomplete[]> {
    const taken = [...this.#kinds].filter(([, kind]) => !host || (kind.host ?? host) === host);
    for (const [key] of taken) this.#kinds.delete(key);
    if (this.#kinds.size === 0) this.#room = MAX_LOST_CHARACTERS;
    if (taken.length > 0) await this.#record(taken.map(([, kind]) => kind));
    return taken.map(([, { cause, message, tool, host, ports, count, evidence, lost }]) => ({
      ...{ cause, message, tool, host, count, evidence },
      ports: [...ports],
      lost: [...lost],
    }));
  }

  /** Records what is left. It can still be taken. */
  async finish(): Promise<void> {
    clearTimeout(this.#timer);
    await this.#record([...this.#kinds.values()]);
  }

  #note({ cause, message, host, port, tool = this.#state.caller.tool, lost }: Shortfall): void {
    const { run } = this.#state.runOf({ tool });
    const own = `${run} ${cause} ${tool} ${host}`;
    const apart = this.#kinds.size < MAX_KINDS || this.#kinds.has(own);
    const key = apart ? own : `${run} ${cause}`;
    let kind = this.#kinds.get(key);
    if (!kind) {
      const about = apart && { tool: tool && toolName(tool), host };
      kind = {
        run,
        cause,
        message,
        ...about,
        ports: new Set(),
        lost: new Set(),
        count: 0,
        recorded: 0,
      };
      this.#kinds.set(key, kind);
      this.#timer ??= setTimeout(() => {
        this.#timer = undefined;
        void this.#record([...this.#kinds.values()].filter(({ recorded }) => recorded === 0));
      }, RECORD_MS).unref();
    }
    kind.count++;
    if (port !== undefined && kind.ports.size < MAX_PORTS) kind.ports.add(port);
    if (lost === undefined || kind.lost.has(lost)) return;
    this.#room -= lost.length;
    if (this.#room >= 0) kind.lost.add(lost);
    else kind.cut = true;
  }

  /** One write at a time, so that no case is counted twice. A failed one is made up by the next. */
  #record(kinds: readonly Kind[]): Promise<unknown> {
    this.#writing = this.#writing.then(async () => {
      const due = kinds.filter(({ count, recorded }) => count > recorded);
      if (due.length === 0) return;
      let written: Partial<Kind>[] = [];
      const committed = await this.#state.transact([], (tx, snapshot) => {
        const keeps = snapshot.authorization !== null && mayCapture(snapshot, tx.now);
        written = due.map((kind) => this.#append(tx, kind, keeps));
      });
      if (committed) for (const [at, kind] of due.entries()) Object.assign(kind, written[at]);
    });
    return this.#writing;
  }

  #append(tx: Transaction, kind: Kind, keeps: boolean): Partial<Kind> {
    const { ledger } = this.#state;
    const { run, cause, message, tool, host, lost } = kind;
    let evidence: number | undefined;
    if (keeps && lost.size > 0) {
      const body = wholeBody(Buffer.from(`${[...lost].join('\n')}\n`));
      const note = kind.cut ? 'the first of what was lost' : 'what was lost';
      const bytes = packContent({ kind: 'file', name: 'lost.txt', note, body });
      const digest = (ledger as Ledger).keys.digestOfBytes(tx.next, bytes);
      const item = { kind: 'file', class: 'restricted', of: run, host, digest } as const;
      evidence = tx.append({ type: 'evidence', ...item }, bytes);
    }
    const ports = kind.ports.size > 0 ? [...kind.ports] : undefined;
    const count = kind.count - kind.recorded;
    tx.append({ type: 'incomplete', run, tool, cause, message, host, ports, count, evidence });
    return { recorded: kind.count, evidence };
  }
}

function firstOf(all: readonly string[], separator: string): string {
  const more = all.length - MAX_SHOWN;
  const shown = all.slice(0, MAX_SHOWN).map((each) => each.replace(/(?<=^.{200}).+/s, '…'));
  return [...shown, ...(more > 0 ? [`and ${more.toLocaleString('en')} more`] : [])].join(separator);
}

/** What to tell the user: for each cause, where it happened, what to do, and what was lost. */
export function incompleteLines(all: readonly Incomplete[]): string[] {
  return [...new Set(all.map(({ cause }) => cause))].flatMap((cause) => {
    const kinds = all.filter((kind) => kind.cause === cause);
    const { message } = kinds[0] as Incomplete;
    const same = kinds.filter((kind) => kind.message === message);
    const others = kinds.filter((kind) => kind.message !== message);
    const lost = kinds.flatMap((kind) => kind.lost);
    const items = kinds.flatMap(({ evidence }) => evidence ?? []);
    const list =
      items.length > 1
        ? `"remit log --type incomplete" names the ${counted(items.length, 'list')}`
        : items.length === 1 && `"remit evidence show ${items[0]}" lists all`;
    return [
      `INCOMPLETE (${firstOf(same.map(whereIncomplete), '; ')}): ${message}`,
      ...others
        .slice(0, MAX_SHOWN)
        .map((kind) => `INCOMPLETE (${whereIncomplete(kind)}): ${kind.message}`),
      others.length > MAX_SHOWN &&
        `And ${others.length - MAX_SHOWN} more like it: see "remit log --type incomplete".`,
      lost.length > 0 &&
        `Lost: ${firstOf(lost, ', ')}${list && lost.length > MAX_SHOWN ? ` (${list})` : ''}`,
    ].filter((line) => typeof line === 'string');
  });
}
