// The rare records: approvals, stops and distress, and what became of evidence.

import { counted, perSecond } from '../../../base/text.js';
import { SIGNS } from '../../../control/wording.js';
import { describeCorrection } from '../../../records/clock.js';
import type { LedgerRecord } from '../../../records/events.js';
import { type Listed, list, listed, Rows } from './bounded.js';

export interface NotableEvent {
  readonly record: number;
  readonly time: string;
  readonly type: string;
  readonly operator: string;
  readonly what: string;
}

/** A proposal's command and request are restricted, and are never read here. */
export interface Approval {
  readonly record: number;
  readonly time: string;
  readonly actor: string;
  readonly action: string;
  readonly tool: string | null;
  readonly targets: readonly string[];
  answer: { approved: boolean; who: string; why: string; time: string } | null;
  used: boolean;
  /** Where it was approved for a length of time: the end, and who ended it sooner. */
  until?: string | undefined;
  withdrawn?: { who: string; why: string; time: string };
}

export interface NotableEvents {
  readonly operators: readonly string[];
  /** Those that acted or read for `remit run`. */
  readonly models: readonly string[];
  readonly approvals: Listed<Approval>;
  /** Changes of authority other than a new ROE. */
  readonly authority: Listed<NotableEvent>;
  readonly interruptions: Listed<NotableEvent>;
  readonly custody: Listed<NotableEvent>;
  /** How many records there are of each type. */
  readonly counts: Readonly<Record<string, number>>;
  readonly destroyed: number;
}

type Told = readonly [list: 'authority' | 'interruptions' | 'custody', what: string];

const CAUSES = { asked: 'on request', overdue: 'as overdue', close: 'at close' } as const;

function tell(record: LedgerRecord): Told | null {
  switch (record.type) {
    case 'authorizers': {
      const by = record.signatures.map(({ signer }) => signer).length;
      const signed = by > 0 ? `, with ${counted(by, 'signature')}` : '';
      return ['authority', `The list of keys that may authorize was pinned${signed}.`];
    }
    case 'authorization_refused':
      return ['authority', `An ROE was not accepted: ${counted(record.errors, 'error')}.`];
    case 'revocation':
      return ['authority', `Revoked ${record.revoked.join(', ')}: ${record.why}`];
    case 'support':
      return ['authority', `The tester added ${record.host} as a supporting host: ${record.why}`];
    case 'stop':
      return ['interruptions', `Emergency stop: ${record.why}`];
    case 'stopping':
      return ['interruptions', `Stopping, with grace until ${record.until}: ${record.why}`];
    case 'stop_notified':
      return ['interruptions', `The stop at record ${record.stop} was reported: ${record.call}`];
    case 'pause':
      return ['interruptions', `Paused: ${record.why}`];
    case 'resume':
      return ['interruptions', `Resumed: ${record.why}`];
    case 'clock_correction':
      return [
        'interruptions',
        `The tester corrected the clock, and ${describeCorrection(record)}: ${record.why}`,
      ];
    case 'lift':
      return ['interruptions', `The halt or slowing of ${record.host} was lifted: ${record.why}`];
    case 'cap_reached':
      return ['interruptions', `The cap of ${record.limit} ${record.cap} was reached.`];
    case 'distress': {
      const { state, signal, rate = 0 } = record;
      const host = record.folder ? `One folder of ${record.host}` : record.host;
      if (state === 'recovering') return null;
      if (state === 'recovered') return ['interruptions', `${host} recovered.`];
      const step = state === 'halted' ? 'halted' : `slowed to ${perSecond(rate)}`;
      const sign = signal ? SIGNS[signal] : 'distress';
      return ['interruptions', `${host} showed ${sign}. Traffic to it was ${step}.`];
    }
    case 'destruction': {
      const what = counted(record.count, `${record.class ?? ''} item`.trim());
      const why = record.why ? `: ${record.why}` : '.';
      return ['custody', `Destroyed ${what} ${CAUSES[record.cause]}${why}`];
    }
    case 'restore':
      return [
        'custody',
        `Restored from a backup of ${record.as_of}. Later records may be lost. Restricted items that came back: ${record.restricted}`,
      ];
    case 'hold':
      return ['custody', `A legal hold suspended destruction: ${record.why}`];
    case 'hold_lifted':
      return ['custody', `The legal hold was lifted: ${record.why}`];
    case 'reveal':
      return ['custody', `Evidence ${record.item} was viewed with its secrets.`];
    case 'close':
      return ['custody', 'The engagement was closed.'];
    default:
      return null;
  }
}

export class NotableEventsFold {
  readonly #operators = new Rows<string>();
  readonly #models = new Rows<string>();
  readonly #approvals = listed<Approval>();
  readonly #lists = {
    authority: listed<NotableEvent>(),
    interruptions: listed<NotableEvent>(),
    custody: listed<NotableEvent>(),
  };
  readonly #counts: Record<string, number> = {};
  #destroyed = 0;

  add(record: LedgerRecord): void {
    const { index, time, type, operator } = record;
    this.#counts[type] = (this.#counts[type] ?? 0) + 1;
    this.#operators.at(operator, () => operator);
    const model =
      record.type === 'step' ? record.model : record.type === 'step_end' && record.reader?.model;
    if (model) this.#models.at(model, () => model);
    if (record.type === 'destruction') this.#destroyed += record.count;
    if (record.type === 'proposal') {
      const { actor, action, tool = null, targets } = record;
      const asked = { record: index, time, actor, action, tool, targets };
      list(this.#approvals, { ...asked, answer: null, used: false });
    } else if ('proposal' in record) {
      const asked = this.#approvals.items.find((each) => each.record === record.proposal);
      if (!asked) return;
      if (record.type === 'approval_used') asked.used = true;
      else if (record.type === 'rejection' && asked.until)
        asked.withdrawn ??= { who: record.who, why: record.why, time };
      else {
        const approved = record.type === 'approval';
        const first = approved && asked.answer?.approved ? asked.answer : null;
        const words =
          approved && record.only
            ? `only for ${record.only.join(', ')}: ${record.why}`
            : record.why;
        const [who, why] = first
          ? [`${first.who} and ${record.who}`, `${first.why}; ${words}`]
          : [record.who, words];
        // The narrowest approval settles it.
        const ends = approved ? [record.until, ...(first ? [asked.until] : [])] : [];
        asked.until = ends.includes(undefined) ? undefined : ends.sort()[0];
        asked.answer = { approved, who, why, time };
      }
    }
    const told = tell(record);
    if (told) list(this.#lists[told[0]], { record: index, time, type, operator, what: told[1] });
  }

  result(): NotableEvents {
    return {
      operators: this.#operators.result().items,
      models: this.#models.result().items,
      approvals: this.#approvals,
      ...this.#lists,
      counts: this.#counts,
      destroyed: this.#destroyed,
    };
  }
}
