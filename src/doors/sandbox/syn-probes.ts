// A scanner's hand-written SYN. The gate connects, hangs up, and answers as the target did.
import { isLink, type Network } from '../../gate/network/network.js';
import type { Failure } from '../../gate/permit.js';
import type { Request } from '../../policy/scope/request.js';

/** Longer than the three seconds in which a host on this link is found absent. A scanner repeats a probe itself. */
const TIMEOUT_MS = 3500;
/** Each holds a socket until it is answered. */
const MAX_DIALLING = 4096;

export type ProbeResult = 'open' | 'refused' | Failure['failed'];

export interface Probe {
  /** Settles once it has had its turn under the ROE's rate, or was refused. */
  readonly sent: Promise<unknown>;
  readonly result: Promise<ProbeResult>;
}

const placeOf = ({ target }: Request): string =>
  target.kind === 'malformed' ? '' : `${target.host} ${target.port}`;

export class SynProbes {
  readonly #network: Network;
  /** Those that wait for their turn, by place. */
  readonly #waiting = new Map<string, { probe: Probe; onDial: () => void }>();
  readonly #waitingForRoom: (() => void)[] = [];
  #dialling = 0;

  constructor(network: Network) {
    this.#network = network;
    network.gate.state.events.on('dial', ({ permit }) =>
      this.#waiting.get(placeOf(permit.request))?.onDial(),
    );
  }

  /** A scanner repeats a probe that the rate holds up. The repeat shares the first one's turn and answer. */
  start(request: Request, abandoned: () => boolean): Probe {
    const place = placeOf(request);
    const earlier = this.#waiting.get(place);
    if (earlier) return earlier.probe;
    let markSent = (): void => {};
    const dialled = new Promise<void>((resolve) => {
      markSent = resolve;
    });
    const onDial = (): void => {
      if (this.#waiting.get(place)?.probe === probe) this.#waiting.delete(place);
      markSent();
    };
    const result = this.#dial(request, abandoned);
    const probe: Probe = { sent: Promise.race([dialled, result]).finally(onDial), result };
    this.#waiting.set(place, { probe, onDial });
    return probe;
  }

  async #dial(request: Request, abandoned: () => boolean): Promise<ProbeResult> {
    if (this.#dialling++ >= MAX_DIALLING)
      await new Promise<void>((resolve) => this.#waitingForRoom.push(resolve));
    try {
      const connection = await this.#network.connect(request, {
        timeoutMs: TIMEOUT_MS,
        abandoned,
        mayBeScan: true,
      });
      if (!isLink(connection)) return 'failed' in connection ? connection.failed : 'refused';
      connection.socket.destroy();
      return 'open';
    } finally {
      this.#dialling--;
      this.#waitingForRoom.shift()?.();
    }
  }
}
