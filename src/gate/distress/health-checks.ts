// Makes the ROE's scheduled checks while any run is under way. A meter says when each is due, so
// that all gates together make it once.
import { setTimeout as sleep } from 'node:timers/promises';
import type { HealthCheck } from '../../authority/health-terms.js';
import { parseAuthority, parseTarget, type Target } from '../../scope/target.js';
import { Gate } from '../gate.js';
import { isLink, type Network } from '../network/network.js';
import type { Sample } from './health.js';
import { sendAgain } from './known-good.js';

const LOOK_MS = 1000;
const PATIENCE_MS = 10_000;
/** How long the end of a run waits for a check that is under way. */
const LAST_WAIT_MS = 1000;

export const checkName = ({ host, port, url }: HealthCheck): string => url ?? `${host}:${port}`;
const dueMeter = (check: HealthCheck): string => `check ${checkName(check)}`;

export class HealthChecks {
  readonly #gate: Gate;
  readonly #networkOf: (gate: Gate) => Network;
  readonly #timer = setInterval(() => this.#look(), LOOK_MS).unref();
  /** By meter: when to ask again whether it is due. */
  readonly #askAt = new Map<string, number>();
  readonly #tasks = new Set<Promise<void>>();
  /** A check is not the doing of the run's tool, and must not spend or ask for its approvals. */
  #own: Promise<Network> | null = null;
  #closed = false;
  #cuts = 0;

  constructor(gate: Gate, networkOf: (gate: Gate) => Network) {
    this.#gate = gate;
    this.#networkOf = networkOf;
    gate.on('change', this.#follow);
    this.#look();
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    await Promise.race([Promise.all(this.#tasks), sleep(LAST_WAIT_MS, null, { ref: false })]);
    this.#closed = true;
    this.#gate.off('change', this.#follow);
    const own = await this.#own;
    await own?.close();
    await own?.gate.close();
  }

  /** The checks' gate keeps no watch, so it cuts what is refused when the run's gate does. */
  readonly #follow = async (): Promise<void> => {
    const own = this.#tasks.size > 0 ? await this.#own : null;
    if (!own || this.#closed) return;
    await own.gate.refresh().catch(() => {});
    own.gate.emit('change');
  };

  /** Its connections count as the run's, so that a stop is confirmed only once they are closed. */
  async #open(): Promise<Network> {
    const { engagement, via, roll } = this.#gate;
    const caller = { door: 'health', action: 'recon', impatient: true, via } as const;
    const own = this.#networkOf(await Gate.open(engagement, caller));
    own.on('cut', () => this.#cuts++);
    const [runs, checks] = [roll.links, own.gate.roll.links];
    roll.links = {
      get size() {
        return runs.size + checks.size;
      },
    };
    return own;
  }

  #look(): void {
    const { terms, facts, standing } = this.#gate.warrant;
    if (!('health' in terms) || this.#gate.closure || standing.pause || standing.stopping) return;
    for (const check of terms.health.checks) {
      const meter = dueMeter(check);
      if (facts.halted?.has(check.host) || performance.now() < (this.#askAt.get(meter) ?? 0))
        continue;
      this.#askAt.set(meter, Number.POSITIVE_INFINITY);
      const task = this.#makeIfDue(check, terms.health.everyMs).then((askAt) => {
        this.#askAt.set(meter, askAt);
        this.#tasks.delete(task);
      });
      this.#tasks.add(task);
    }
  }

  /** Gives the time at which to ask again. */
  async #makeIfDue(check: HealthCheck, everyMs: number): Promise<number> {
    const [meter, began] = [dueMeter(check), performance.now()];
    let [due, waitMs] = [false, 0];
    const asked = await this.#gate.transact([meter], (turn) => {
      const age = Math.abs(turn.now - Number(turn.meter(meter) ?? 0));
      due = age >= everyMs - LOOK_MS / 2;
      waitMs = due ? everyMs : everyMs - age;
      if (due) turn.setMeter(meter, String(turn.now));
    });
    if (asked && due && !this.#closed) {
      this.#own ??= this.#open();
      const own = await this.#own;
      if (!this.#closed) await own.gate.refresh();
      const cuts = this.#cuts;
      const sample = this.#closed ? null : await make(own, check);
      // A check that Remit cut says nothing of the host.
      if (sample && !this.#closed && cuts === this.#cuts)
        await own.distress.checked(check, checkName(check), sample);
    }
    return began + waitMs - LOOK_MS / 2;
  }
}

/** Null where the gate would not let it go, or the jump host failed. */
async function make(network: Network, { host, port, url }: HealthCheck): Promise<Sample | null> {
  if (url === null) return knock(network, parseAuthority(host, port) as Target);
  const { protocol, host: authority, origin, pathname, search } = new URL(url);
  const { terms } = network.gate.warrant;
  const fields = [
    ['Host', authority],
    ['Accept', '*/*'],
    ['Connection', 'close'],
    ...('requiredHeaders' in terms ? terms.requiredHeaders : []),
  ];
  const head = `GET ${pathname}${search} HTTP/1.1\r\n${fields.map((each) => `${each.join(': ')}\r\n`).join('')}\r\n`;
  const { path } = parseTarget(origin + pathname) as Target;
  const tls = protocol === 'https:';
  return sendAgain(network, { host, port, path, address: undefined, tls, head }, PATIENCE_MS);
}

async function knock(network: Network, target: Target): Promise<Sample | null> {
  const manner = { urgent: true, timeoutMs: PATIENCE_MS };
  const link = await network.connect({ target, stage: 'connect' }, manner);
  if (isLink(link)) {
    link.socket.destroy();
    return { kind: 'answered', ms: link.dialMs, path: 0 };
  }
  if (!('failed' in link) || link.inconclusive) return null;
  return { kind: link.failed === 'silent' ? 'silent' : 'reset', ms: 0, path: 0 };
}
