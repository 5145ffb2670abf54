// Decisions a second against a small and a large scope. Each includes parsing the target's text.

import { decide, parseTarget } from '../dist/index.js';
import { compileTerms } from '../dist/policy/roe/terms.js';
import { interleave, printTable, spread, whole } from './rounds.js';

/** Entries in the scope, and how many of them are asked about. */
const SIZES = [
  [10, 10],
  [100_000, 100_000],
  [100_000, 10],
];
const QUESTIONS = 50_000;
const ROUNDS = 9;
const NOW = Date.parse('2026-06-02T00:00:00Z');

const network = (n) => `10.${n >> 12}.${(n >> 4) & 255}.`;

/** Each gives an entry, a target that it covers, and a near miss. The last is an exclusion. */
const FORMS = [
  (n) => [`app.c${n}.test`, `https://app.c${n}.test/a`, `https://beta.c${n}.test/a`],
  (n) => [`*.c${n}.test`, `https://a.b.c${n}.test/a`, `https://c${n}.test/a`],
  (n) => [`https://c${n}.test/v2/`, `https://c${n}.test/v2/a`, `https://c${n}.test/v3/a`],
  (n) => {
    const first = (n & 15) * 16;
    return [`${network(n)}${first}/29`, network(n) + (first + 1), network(n) + (first + 9)];
  },
  (n) => [`pay.c${n - 3}.test`, `https://pay.c${n - 3}.test/a`, `https://pays.c${n - 3}.test/a`],
];

function subjectOf([size, asked]) {
  const cases = Array.from({ length: size }, (_, n) => FORMS[n % FORMS.length](n));
  const excludes = (n) => n % FORMS.length === FORMS.length - 1;
  const policy = compileTerms({
    in_scope_targets: cases.filter((_, n) => !excludes(n)).map(([entry]) => entry),
    out_of_scope_targets: cases.filter((_, n) => excludes(n)).map(([entry]) => entry),
    time_window: { start: '2026-06-01T00:00:00Z', end: '2026-06-14T00:00:00Z' },
  });
  // A prime stride scatters the questions over the entries, which defeats the processor's cache.
  const questions = Array.from({ length: QUESTIONS }, (_, at) => {
    const n = (at * 7919) % asked;
    const covered = at < QUESTIONS / 2;
    return { text: cases[n][covered ? 1 : 2], allowed: covered !== excludes(n) };
  });
  // Copied, so that reading the questions costs the same for every size.
  return { policy, questions: structuredClone(questions) };
}

function rate({ policy, questions }) {
  const began = performance.now();
  for (const { text, allowed } of questions) {
    const decision = decide(policy, { target: parseTarget(text) }, { now: NOW });
    if (decision.allowed !== allowed) throw new Error(`${text} was misjudged: ${decision.message}`);
  }
  return (questions.length * 1000) / (performance.now() - began);
}

export async function run() {
  const subjects = SIZES.map(subjectOf);
  subjects.forEach(rate);
  const rates = await interleave(subjects, ROUNDS, rate);
  printTable(
    ['Entries', 'Entries asked about', 'Decisions a second', 'Range', 'Cost'],
    rates.map((each, at) => [
      ...SIZES[at].map(whole),
      whole(each.median),
      spread(each),
      (rates[0].median / each.median).toFixed(2),
    ]),
  );
  console.log('\nCost is relative to the first row. The aim is 2 or less.');
}
