import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EXPORT_FORMATS, exportScope } from '../../../src/authoring/export/export.js';
import { readAnyDraft } from '../../../src/authoring/import/import.js';
import { numbers } from '../../../src/authoring/import/regex/fragments.js';
import { Draft } from '../../../src/policy/roe/draft.js';
import { decide } from '../../../src/policy/scope/decide.js';
import { parseTarget } from '../../../src/policy/scope/target.js';
import { scratch } from '../../support/run.js';
import { burpScope, zapScope } from './web-tools.js';

const RUNS = { seed: 3, numRuns: Number(process.env.RUNS ?? 150) };
const words = (text) => text.trim().split(/\s+/);
const pick = (text) => fc.constantFrom(...words(text));

const NAMES = 'x.example *.x.example a.x.example *.a.x.example b.a.x.example a*.x.example';
const ADDRESSES = '192.0.2.5 192.0.2.6 [2001:db8::5] [::ffff:192.0.2.5]';
const RANGES = '192.0.2.0/28 192.0.2.3-192.0.2.9 192.0.0.0/16 2001:db8::/124 ::ffff:c000:200/124';
const ports = fc.constantFrom(
  [443],
  [80, 443],
  [8443],
  ['8440-8445', 22],
  ['1-9000'],
  ['udp/443'],
  ['tcp/443', 'udp/80', 'icmp'],
);

const entry = (names) =>
  fc.oneof(
    fc.record({ host: pick(`${names} ${ADDRESSES} ${RANGES}`) }),
    fc.record({ host: pick(`${names} ${ADDRESSES} ${RANGES}`), ports }),
    fc
      .tuple(
        pick(`${names} ${ADDRESSES}`),
        fc.constantFrom('', '', ':8443'),
        pick('/ /v2 /v2/admin /v*/x'),
      )
      .map((parts) => ({ host: `https://${parts.join('')}` })),
  );

const sometimes = (key, value) => (base) =>
  fc.tuple(base, fc.nat(2), value).map(([e, roll, v]) => (roll === 0 ? { ...e, [key]: v } : e));

const oneLevel = entry('*.x.example *.a.x.example').map((each) =>
  each.host.includes('*.') ? { ...each, depth: 1 } : each,
);

const roes = fc.record({
  in_scope_targets: fc.array(
    fc.oneof(
      entry(NAMES),
      entry(NAMES),
      oneLevel,
      sometimes('methods', fc.constant(['GET']))(entry(NAMES)),
    ),
    { minLength: 1, maxLength: 5 },
  ),
  out_of_scope_targets: fc.array(
    sometimes(
      'except',
      fc.array(entry(NAMES), { minLength: 1, maxLength: 2 }),
    )(entry(`${NAMES} a.x.* *b.x.example`)),
    { maxLength: 3 },
  ),
});

const HOSTS = words(`x.example a.x.example ab.x.example b.a.x.example c.b.a.x.example c.x.example
  c.ab.x.example evilx.example a.x.example.evil.example 192.0.2.2 192.0.2.5 192.0.2.6 192.0.2.10
  192.0.2.50 192.0.9.1 192.1.0.0 [2001:db8::5] [2001:db8::6] [2001:db8::50] [::ffff:c000:205]`);
const PATHS = words(`/ /v2 /V2 /v2/a /v22 /v2/admin /v2/ADMIN/x /v2/%61dmin /v2//admin /v2/admin;x
  /v2/../x /v2/a/../admin /v3/x /v3/y/x`);
const SITES = HOSTS.flatMap((host) => [
  `http://${host}`,
  ...['', ':8443', ':22', ':9999'].map((port) => `https://${host}${port}`),
]);
const URLS = SITES.flatMap((site) => PATHS.map((path) => site + path));
const TARGETS = [...URLS, ...HOSTS, ...HOSTS.map((host) => `${host}:22`)];

const draftOf = (roe) => new Draft('roe.yaml', JSON.stringify(roe));
const REQUESTS = new Map(
  TARGETS.map((text) => [text, { target: parseTarget(text), method: 'POST' }]),
);
const allows = (policy, text) => decide(policy, REQUESTS.get(text), { now: 0 }).allowed;

test.each(EXPORT_FORMATS)(
  'export to %s, then import, never widens',
  async (format) => {
    const file = join(scratch(), 'scope');
    let kept = 0;
    await fc.assert(
      fc.asyncProperty(roes, async (roe) => {
        const draft = draftOf(roe);
        const { text, count } = exportScope(format, draft);
        if (count === 0) return;
        writeFileSync(file, text);
        const back = await readAnyDraft(file);
        expect(back.unreadable).toEqual([]);
        const allowed = TARGETS.filter((target) => allows(back.terms, target));
        kept += Math.min(allowed.length, 1);
        expect(allowed.filter((target) => !allows(draft.terms, target)).slice(0, 3), text).toEqual(
          [],
        );
      }),
      RUNS,
    );
    expect(kept).toBeGreaterThan(RUNS.numRuns / 5);
  },
  300_000,
);

test.each([
  ['burp', burpScope],
  ['zap', zapScope],
])(
  'the expressions for %s match no URL that the ROE refuses',
  (format, scopeOf) => {
    let kept = 0;
    fc.assert(
      fc.property(roes, (roe) => {
        const draft = draftOf(roe);
        const { text, losses } = exportScope(format, draft);
        const matched = new Set(URLS.filter(scopeOf(text)));
        kept += Math.min(matched.size, 1);
        expect([...matched].filter((url) => !allows(draft.terms, url)).slice(0, 3), text).toEqual(
          [],
        );
        // Where no loss is reported, there is none.
        if (losses.some((loss) => /^Left out|"except"/.test(loss))) return;
        const plain = URLS.filter(
          (url) => !matched.has(url) && !/%|;|\.\.|\w\/\/|::ffff/.test(url),
        );
        expect(plain.filter((url) => allows(draft.terms, url)).slice(0, 3), text).toEqual([]);
      }),
      RUNS,
    );
    expect(kept).toBeGreaterThan(RUNS.numRuns / 2);
  },
  300_000,
);

test('a range of numbers is matched exactly', () => {
  fc.assert(
    fc.property(fc.nat(2200), fc.nat(2200), (from, more) => {
      const regex = new RegExp(`^${numbers([[from, from + more]])}$`);
      const matched = Array.from({ length: 4500 }, (_, n) => n).filter((n) => regex.test(n));
      expect([matched[0], matched.at(-1), matched.length]).toEqual([from, from + more, more + 1]);
    }),
    RUNS,
  );
});
