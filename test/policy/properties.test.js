import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseAddress } from '../../src/policy/scope/address.js';
import { decide } from '../../src/policy/scope/decide.js';
import { coveringExclusion } from '../../src/policy/scope/lint.js';
import { compileScope } from '../../src/policy/scope/scope.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { policyOf } from '../support/policy.js';

const RUNS = { seed: 20_260_601, numRuns: 400 };
const oneOf = (...values) => fc.constantFrom(...values);
const joined = (separator, ...parts) => fc.tuple(...parts).map((all) => all.flat().join(separator));
const labels = (label) => fc.array(label, { maxLength: 2 });

const name = joined(
  '.',
  labels(oneOf('a', 'b', 'ab', 'aab')),
  oneOf('x.test', 'x.co.uk', 'ax.test'),
);
const glob = joined(
  '.',
  labels(oneOf('a', 'b', '*', 'a*', '*b', 'a*a*b')),
  oneOf('x.test', 'x.test', 'x.*', '*x.test'),
);
const octet = fc.integer({ min: 0, max: 40 });
const address = fc.oneof(
  octet.map((n) => `10.0.0.${n}`),
  octet.map((n) => `[3fff::${n.toString(16)}]`),
);
const range = fc.oneof(
  fc.tuple(octet, octet).map(([a, b]) => `10.0.0.${a}-10.0.0.${a + b}`),
  oneOf('10.0.0.0/27', '10.0.0.16/30', '10.0.0.0/8', '0.0.0.0/0', '3fff::/124', '3fff::20/126'),
);
const port = oneOf('', '', ':80', ':443', ':22');
const path = oneOf('', '', '/', '/p', '/p/q', '/P', '/q', '/p*', '/*/q');
const plainEntry = fc.oneof(
  joined('', fc.oneof(name, glob, oneOf('x.test'), address), port, path),
  range,
);
const exclusion = fc.oneof(
  plainEntry,
  fc.record({ host: plainEntry, except: fc.array(plainEntry, { maxLength: 3 }) }),
);
// Many entries on one host, so that the index files them by path and port.
const crowd = fc.array(joined('', oneOf('x.test'), port, path), { minLength: 9, maxLength: 14 });
const listOf = (entry) =>
  fc
    .tuple(fc.array(entry, { maxLength: 10 }), fc.oneof(fc.constant([]), crowd))
    .map((lists) => lists.flat());
const lists = fc.record({
  in_scope_targets: listOf(plainEntry),
  out_of_scope_targets: fc.oneof(fc.array(exclusion, { maxLength: 4 }), listOf(exclusion)),
});

const request = fc.record({
  target: joined(
    '',
    fc.oneof(name, oneOf('x.test'), address),
    port,
    oneOf('', '/', '/p', '/p/q/r', '/pq', '/P/q', '/q/../p', '//q'),
  ).map(parseTarget),
  stage: oneOf('ask', 'ask', 'lookup', 'connect', 'request', 'stream', 'passthrough'),
  answer: fc.option(
    fc.record({
      address: octet.map((n) => parseAddress(`10.0.0.${n}`)),
      aliases: fc.array(name, { maxLength: 1 }),
    }),
    { nil: undefined, freq: 2 },
  ),
});
const requests = fc.array(request, { minLength: 30, maxLength: 30 });

const BASE = policyOf({});
const answer = (scope, each) => decide({ ...BASE, scope }, each, { now: 0 });

/** Tries every rule in turn, with a regular expression made from its pattern. */
function naive({ rules, hasPaths }) {
  const matches = ({ hosts }, { kind, value }) => {
    if (hosts.kind === 'everything') return kind !== 'identifier';
    if (hosts.kind === 'addresses') {
      const number = (hex) => BigInt(`0x${hex}`);
      const { first, last } = hosts.range;
      return (
        kind === 'address' &&
        value.length === first.length &&
        number(first) <= number(value) &&
        number(value) <= number(last)
      );
    }
    const body = hosts.name.replaceAll('.', '\\.').replaceAll('*', '[^.]*');
    const before = hosts.below ? `(?:.+\\.)${hosts.self ? '?' : ''}` : '';
    const after = hosts.name.split('.').at(-1).includes('*') ? '(?:\\..+)?' : '';
    return kind === 'name' && new RegExp(`^${before}${body}${after}$`).test(value);
  };
  const twins = rules.map((rule) => ({ ...rule, except: rule.except && naive(rule.except) }));
  return { rules: twins, hasPaths, find: (key) => twins.filter((rule) => matches(rule, key)) };
}

test('the index decides as a scan of every rule does', () => {
  const reasons = { ok: 0, out_of_scope: 0 };
  fc.assert(
    fc.property(lists, requests, (roe, all) => {
      const scope = compileScope(roe);
      const twin = { ...scope, included: naive(scope.included), excluded: naive(scope.excluded) };
      for (const each of all) {
        const decision = answer(scope, each);
        expect(decision).toEqual(answer(twin, each));
        reasons[decision.reason]++;
      }
    }),
    RUNS,
  );
  expect(Math.min(...Object.values(reasons))).toBeGreaterThan(1000);
});

test('adding an exclusion never allows anything', () => {
  let narrowed = 0;
  fc.assert(
    fc.property(lists, exclusion, fc.nat(), requests, (roe, added, at, all) => {
      const out = roe.out_of_scope_targets;
      const before = compileScope(roe);
      const after = compileScope({
        ...roe,
        out_of_scope_targets: out.toSpliced(at % (out.length + 1), 0, added),
      });
      for (const each of all) {
        const change = Number(answer(after, each).allowed) - Number(answer(before, each).allowed);
        expect(change).toBeLessThanOrEqual(0);
        narrowed -= change;
      }
    }),
    RUNS,
  );
  expect(narrowed).toBeGreaterThan(50);
});

test('what is allowed as a request passes the lookup and the connect before it', () => {
  fc.assert(
    fc.property(lists, requests, (roe, all) => {
      const scope = compileScope(roe);
      for (const { target, answer: dns } of all) {
        if (!answer(scope, { target, stage: 'request', answer: dns }).allowed) continue;
        expect(
          answer(scope, { target: { ...target, path: null }, stage: 'connect', answer: dns })
            .reason,
        ).toBe('ok');
        expect(
          answer(scope, { target: { ...target, port: null, path: null }, stage: 'lookup' }).reason,
        ).toBe('ok');
      }
    }),
    RUNS,
  );
});

test('an inclusion that lint calls covered allows nothing', () => {
  fc.assert(
    fc.property(plainEntry, fc.array(exclusion, { maxLength: 8 }), requests, (entry, out, all) => {
      const scope = compileScope({ in_scope_targets: [entry], out_of_scope_targets: out });
      const [rule] = scope.included.rules;
      if (!rule || !coveringExclusion(scope, rule)) return;
      for (const { target } of all)
        expect(answer(scope, { target }).allowed, JSON.stringify(target)).toBe(false);
    }),
    { ...RUNS, numRuns: 1500 },
  );
});

test('no text makes an entry, a target or a decision throw', () => {
  const pieces = oneOf(
    ...'*./:@[]\\%-?#; \0é',
    '::',
    '//',
    'http://',
    'a',
    '1',
    '0x',
    'xn--',
    '%2e',
    'aws:',
    '\ud800',
    'ß',
    '。',
  );
  const text = fc.array(pieces, { maxLength: 12 }).map((all) => all.join(''));
  fc.assert(
    fc.property(text, text, text, (included, excluded, target) => {
      const scope = compileScope({
        in_scope_targets: [included],
        out_of_scope_targets: [excluded],
        resolvable_zones: [included],
      });
      for (const each of [target, included])
        expect(answer(scope, { target: parseTarget(each) }).message).not.toBe('');
    }),
    { ...RUNS, numRuns: 8000 },
  );
});
