// The few lines that say, when a run ends, what was allowed and refused.

import { counted, table } from '../../base/text.js';
import { NOUNS } from '../../casework/report/stage-nouns.js';
import type { GateState } from '../../gate/state.js';
import type { Stage } from '../../policy/scope/request.js';
import type { DecisionEvent } from '../../records/events.js';

const MAX_HOSTS_SHOWN = 8;
const MAX_HOSTS_KEPT = 10_000;
const MAX_NOTES = 5;

interface Line {
  readonly host: string;
  readonly verdict: 'allowed' | 'refused';
  readonly why: string;
  readonly counts: Map<Stage, number>;
  total: number;
}

function whyOf({ reason, role, rule, message = '' }: DecisionEvent): string {
  if (reason === 'ok') return role === 'supporting' ? 'supporting host' : '';
  if (reason !== 'out_of_scope') return reason;
  if (rule !== null) return `excluded by ${rule}`;
  return / is not in scope\./.test(message) ? 'not in scope' : 'out_of_scope';
}

export class Tally {
  readonly #lines = new Map<string, Line>();
  /** What a count cannot explain, once for each kind. */
  readonly #notes = new Map<string, string>();

  constructor(state: Pick<GateState, 'events' | 'closure'>) {
    state.events.on('outcome', ({ event }) => event && this.#count(event));
    state.events.on('change', () => {
      const [reason, message] = state.closure ?? [];
      if (reason && message && reason !== 'stopped') this.#note(reason, message);
    });
    state.events.on('cut', (host) =>
      this.#note(`cut ${host}`, `Open connections to ${host} were cut.`),
    );
    state.events.on('failure', (host, { message }) => this.#note(`failure ${host}`, message));
    state.events.on('tls', ({ host, untrusted, version }) => {
      const flaws = [
        untrusted && `a certificate that does not verify (${untrusted})`,
        /^TLSv1(?:\.1)?$/.test(version) && version,
      ];
      const found = flaws.filter(Boolean).join(' and ');
      if (found) this.#note(`tls ${host}`, `${host} has ${found}. Remit recorded that.`);
    });
  }

  lines(): string[] {
    const all = [...this.#lines.values()].sort(
      (a, b) => b.total - a.total || a.host.localeCompare(b.host, 'en', { numeric: true }),
    );
    const rows = (['allowed', 'refused'] as const).flatMap((verdict) => {
      const lines = all.filter((line) => line.verdict === verdict);
      const shown = lines
        .slice(0, MAX_HOSTS_SHOWN)
        .map(({ host, counts, why }) => [verdict, host, describe(counts), why]);
      const more = lines.length - shown.length;
      return more > 0
        ? [...shown, [verdict, `and ${more} more`, `see "remit log --${verdict}"`, '']]
        : shown;
    });
    return [...table(rows), ...this.#notes.values()];
  }

  #count(event: DecisionEvent): void {
    const verdict = event.reason === 'ok' ? 'allowed' : 'refused';
    const reverse =
      event.stage === 'lookup' && event.host?.endsWith('.arpa') && verdict === 'refused';
    const why = whyOf(event);
    let host = reverse ? '(reverse DNS)' : (event.host ?? '(malformed)');
    if (this.#lines.size >= MAX_HOSTS_KEPT && !this.#lines.has(`${host} ${why} ${verdict}`))
      host = '(other hosts)';
    const key = `${host} ${why} ${verdict}`;
    const line = this.#lines.get(key) ?? {
      host,
      verdict,
      why,
      counts: new Map<Stage, number>(),
      total: 0,
    };
    this.#lines.set(key, line);
    line.counts.set(event.stage, (line.counts.get(event.stage) ?? 0) + 1);
    line.total++;
    if (event.message && why === event.reason)
      this.#note(why === 'out_of_scope' ? `${why} ${host}` : why, event.message);
    if (event.alias_elsewhere && verdict === 'allowed') {
      this.#note(
        `alias ${host}`,
        `${host} is an alias of ${event.aliases?.at(-1)}, which may be another organisation's.`,
      );
    }
  }

  #note(key: string, text: string): void {
    if (this.#notes.size < MAX_NOTES && !this.#notes.has(key)) this.#notes.set(key, text);
  }
}

/** Lookups are left out where something followed them. */
function describe(counts: ReadonlyMap<Stage, number>): string {
  const stages = (Object.keys(NOUNS) as Stage[]).filter((stage) => counts.has(stage));
  const shown = stages.length > 1 ? stages.filter((stage) => stage !== 'lookup') : stages;
  return shown.map((stage) => counted(counts.get(stage) as number, NOUNS[stage])).join(', ');
}
