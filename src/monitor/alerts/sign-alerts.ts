// Turns what the screen saw in a capture into alerts.

import type { Alert } from '../../control/alerts.js';
import type { AlertKind } from '../../policy/scope/alert-kinds.js';
import type { Sign } from '../../records/evidence-events.js';

const SAYS: Record<Sign['kind'], string> = {
  sensitive_data: 'seems to hold regulated data',
  credentials: 'seems to hold credentials',
  compromise: 'shows signs of an earlier break-in',
  suspect_text: 'may be meant to steer the agent',
} satisfies Partial<Record<AlertKind, string>>;

/** One alert for each kind. A null host stands for a command's output. */
export function alertsOf(
  signs: readonly Sign[],
  host: string | null,
  evidence: number | null,
): Alert[] {
  return [...new Set(signs.map(({ kind }) => kind))].map((kind) => {
    const names = signs.flatMap((sign) => (sign.kind === kind ? sign.name : [])).join(', ');
    const source = host === null ? "A command's output" : `An answer from ${host}`;
    const kept = evidence === null ? 'No evidence was kept' : `See evidence ${evidence}`;
    const message = `${source} ${SAYS[kind]}: ${names}. ${kept}.`;
    return { kind, host, about: evidence, message, subject: `${host ?? ''} ${names}` };
  });
}

/** The signs in one gate's answers, so that a command which prints them again is no news. */
export class SignsSeen {
  readonly #names = new Set<string>();

  news(signs: readonly Sign[], host: string | null): readonly Sign[] {
    if (host === null) return signs.filter(({ name }) => !this.#names.has(name));
    for (const { name } of signs) this.#names.add(name);
    return signs;
  }
}
