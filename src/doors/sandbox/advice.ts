// What a tester should know as a tool starts. It allows and refuses nothing.
import { readFileSync } from 'node:fs';
import { chargesFor } from '../../gate/budget/budget.js';
import type { GateState } from '../../gate/state.js';
import { foldTool } from '../../policy/scope/actions.js';
import type { Request } from '../../policy/scope/request.js';
import { CAPTURES, UNSENT } from './packet-kinds.js';
import type { Sender } from './protocol.js';
import { scanLength } from './scan-length.js';

/** How many such requests the ROE lets go in a second. */
export const rateOf = (request: Request, { snapshot }: GateState): number =>
  Math.min(...chargesFor(request, 'target', snapshot).map(({ perSecond }) => perSecond));

export class Advice {
  readonly #state: GateState;
  /** The folders in /proc of the scans that have been looked at. */
  readonly #seen = new Set<string>();

  constructor(state: GateState) {
    this.#state = state;
  }

  beforeStarting(command: readonly string[]): void {
    const tool = foldTool(command.find((word) => word !== 'sudo') ?? '');
    if (!CAPTURES.test(tool)) return;
    const cause = 'link_layer';
    this.#state.events.emit('incomplete', { cause, message: UNSENT[cause], tool });
  }

  /** At nmap's first packet, so that it is said in a script or a shell too. */
  about({ programs: [program], process: folder }: Sender): void {
    if (program?.name !== 'nmap' || !folder || this.#seen.has(folder)) return;
    this.#seen.add(folder);
    const { terms } = this.#state.snapshot;
    if (!('rates' in terms)) return;
    let words: string[];
    try {
      words = readFileSync(`${folder}/cmdline`, 'utf8').split('\0');
    } catch {
      return;
    }
    const length = scanLength(words.slice(1), terms.rates.connects);
    if (length) this.#state.events.emit('notice', length);
  }
}
