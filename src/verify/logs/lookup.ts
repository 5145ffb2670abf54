// "Was this the testers, at 14:03, on this host?", answered from a verified ledger.

import { counted, duration, stamp } from '../../base/text.js';
import { typedPlace } from './sites.js';
import type { Sent, Traffic } from './traffic.js';

/** As for `remit log --around`. */
const AROUND_MS = 300_000;
const MAX_AROUND = 10;
const NOUNS: Partial<Record<Sent['stage'], string>> = {
  request: 'request',
  connect: 'connection',
  stream: 'unopened connection',
  passthrough: 'unopened connection',
  datagram: 'flow',
  callback: 'callback',
};

export interface Question {
  /** A name, an address or a URL, with or without a port. */
  readonly host: string;
  /** In milliseconds. With `until`, the question is about all the time between them. */
  readonly time: number;
  readonly until?: number | undefined;
  /** Writes a time for the reader. */
  readonly show?: ((time: number) => string) | undefined;
}

export interface Lookup {
  readonly answer: 'yes' | 'possibly' | 'no';
  readonly lines: string[];
  /** The records nearest in time, in order. */
  readonly around: { time: number; text: string }[];
}

const nounOf = ({ stage, method }: Sent): string =>
  `${stage === 'request' && method ? `${method} ` : ''}${NOUNS[stage]}`;

export function wasItThem(traffic: Traffic, question: Question): Lookup {
  const { time, until = time, show = stamp } = question;
  const { host, port } = typedPlace(question.host);
  const concerned = traffic.kinds.map(
    ({ names, address, stage }) => stage in NOUNS && (address === host || names.includes(host)),
  );
  const away = (entry: number): number =>
    Math.max(time - traffic.start(entry), traffic.start(entry) - until, 0);
  const counts = new Map<string, number>();
  let nearest: number[] = [];
  const keepNearest = (): void => {
    nearest = nearest.sort((a, b) => away(a) - away(b)).slice(0, MAX_AROUND);
  };
  let openUntil = -Infinity;
  for (let entry = 0; entry < traffic.size; entry++) {
    if (!concerned[traffic.kindOf(entry)] || (port !== null && traffic.port(entry) !== port))
      continue;
    if (nearest.push(entry) > 10 * MAX_AROUND) keepNearest();
    const noun = nounOf(traffic.sent(entry));
    if (away(entry) <= AROUND_MS) counts.set(noun, (counts.get(noun) ?? 0) + 1);
    else if (traffic.start(entry) < time) openUntil = Math.max(openUntil, traffic.end(entry));
  }
  keepNearest();
  const around = nearest
    .toSorted((a, b) => a - b)
    .map((entry) => {
      const [sent, to] = [traffic.sent(entry), traffic.port(entry)];
      const details = `${to ? `, port ${to}` : ''}${sent.tool ? `, by ${sent.tool}` : ''}`;
      const text = `${nounOf(sent)} to ${sent.host}${details} (record ${traffic.index(entry)})`;
      return { time: traffic.start(entry), text };
    });
  const [first] = nearest;
  const closest =
    first === undefined
      ? ['The ledger has no traffic to it at any time. Try its other names, or its address.']
      : away(first) === 0
        ? []
        : [
            `The nearest was ${duration(away(first))} ${traffic.start(first) < time ? 'earlier' : 'later'}, at ${show(traffic.start(first))}.`,
          ];
  const reply = (answer: Lookup['answer'], said: string, ...more: string[]): Lookup => ({
    answer,
    lines: [said, ...closest, ...more],
    around,
  });
  const when = `${question.host.trim()} between ${show(time - AROUND_MS)} and ${show(until + AROUND_MS)}`;
  const amounts = [...counts].map(([noun, count]) => counted(count, noun)).join(', ');
  if (amounts) return reply('yes', `Yes. The testers sent traffic to ${when}: ${amounts}.`);
  if (openUntil >= time) {
    return reply(
      'possibly',
      `Possibly. Nothing new was sent to ${when}, but something sent earlier may have been open until ${show(openUntil)}.`,
    );
  }
  if (until > traffic.to && !traffic.closed) {
    return reply(
      'possibly',
      `Possibly. This ledger ends at ${show(traffic.to)}, so it cannot say what was sent later.`,
    );
  }
  return reply(
    'no',
    `No. The testers sent nothing through Remit to ${when}.`,
    'The ledger does not know of traffic that was sent around Remit.',
  );
}
