// What is recorded of DNS answers and redirects, and which of them raise an alert.
import { describe, expect, test } from 'vitest';
import { Answers } from '../../src/monitor/dns-answers.js';
import { Redirects } from '../../src/monitor/redirects.js';
import { parseTarget } from '../../src/policy/scope/target.js';
import { get, heldClock, heldDate, openGate, recorded } from '../support/gate.js';

describe('DNS', () => {
  const [GOOD, BAD, GOOD6, BAD6] = ['93.184.216.34', '10.0.0.1', '2606:2800::1', 'fd00::1'];

  /** `hears` gives the gate an answer with these addresses, and gives the kinds of alert so far. */
  async function hearing(fields, host = 'app.lab.test') {
    const { at, gate } = await openGate(fields);
    const answers = new Answers(gate.state);
    async function hears(type, addresses, more) {
      const records = addresses.map((data, at) => ({ type, name: host, data, ttl: 90 - at }));
      const resolution = { status: 'NOERROR', aliases: [], records, validated: false, ...more };
      await answers.note(parseTarget(host), type, resolution);
      return (await recorded(at, 'alert')).map(({ kind }) => kind);
    }
    return { at, hears };
  }

  test('a record has the least TTL and 32 addresses, and says which are refused', async () => {
    const { at, hears } = await hearing();
    await hears('A', [GOOD], { validated: undefined });
    await hears(
      'A',
      Array.from({ length: 40 }, (_, n) => `93.184.216.${n}`),
    );
    await hears('A', [GOOD, BAD]);
    const [many, mixed, ...more] = await recorded(at, 'resolution');
    expect([many.addresses.length, many.ttl, many.refused]).toEqual([32, 51, undefined]);
    expect([mixed.refused, more]).toEqual([[BAD], []]);
  });

  test.each([
    [
      'from allowed to refused',
      [
        ['A', [GOOD]],
        ['A', [BAD]],
      ],
      1,
    ],
    [
      'from refused to refused',
      [
        ['A', [BAD]],
        ['A', ['10.0.0.2']],
      ],
      0,
    ],
    [
      'from allowed, by refused, to refused',
      [
        ['A', [GOOD, BAD]],
        ['A', [BAD]],
        ['A', ['10.0.0.2']],
      ],
      1,
    ],
    [
      'to a refused family that it always had',
      [
        ['A', [GOOD]],
        ['AAAA', [BAD6]],
      ],
      0,
    ],
    [
      'to a refused family that it lacked',
      [
        ['AAAA', []],
        ['A', [GOOD]],
        ['AAAA', [BAD6]],
      ],
      1,
    ],
    [
      'to a refused family, losing the other',
      [
        ['AAAA', [GOOD6]],
        ['AAAA', []],
        ['A', [BAD]],
      ],
      1,
    ],
    [
      'to a family whose lookup had failed',
      [
        ['AAAA', [], { status: 'SERVFAIL' }],
        ['A', [GOOD]],
        ['AAAA', [BAD6]],
      ],
      0,
    ],
  ])('a name that goes %s', async (_, answers, alerts) => {
    const { hears } = await hearing();
    for (const answer of answers.slice(0, -1)) expect(await hears(...answer)).toEqual([]);
    expect(await hears(...answers.at(-1))).toEqual(Array(alerts).fill('dns'));
  });

  const ALIAS = { aliases: ['edge.cdn.test'] };

  test('an alias into another domain is told of once', async () => {
    const [{ hears }, date] = [await hearing(), heldDate()];
    expect(await hears('A', [GOOD, BAD], ALIAS)).toEqual(['third_party']);
    date.now += 601_000;
    expect(await hears('A', [GOOD], ALIAS)).toEqual(['third_party']);
  });

  test.each([
    ['that the ROE names', { alias_domains: ['cdn.test'] }, 'app.lab.test', GOOD],
    ['of a supporting host', { supporting_hosts: ['login.idp.test'] }, 'login.idp.test', GOOD],
    ['that is refused', {}, 'app.lab.test', BAD],
  ])('an alias %s is not', async (_, fields, host, address) => {
    const { hears } = await hearing(fields, host);
    expect(await hears('A', [address], ALIAS)).toEqual([]);
  });
});

describe('redirects', () => {
  /** Gives what is told of these hops, each a path, its location, and the wait before it. */
  function toldOf(hops, method = 'GET') {
    const [clock, told] = [heldClock(), []];
    const redirects = new Redirects(
      {
        review: ({ target }) => ({ reason: target.host === 'a.test' ? 'ok' : 'out_of_scope' }),
      },
      { raise: ({ message }) => told.push(message) },
    );
    for (const [path, location, wait = 0] of hops) {
      const url = `http://a.test${path}`;
      clock.now += wait;
      redirects.note({ request: get(url, { method }), index: 1, role: 'target' }, url, location);
    }
    return told.join();
  }
  const LOOP = 'a.test redirects in a loop';

  test('a redirect leads to a web address', () => {
    const places = ['ftp://b.test/', 'xhttp://b.test/', 'httpx://b.test/', 'http://['];
    expect(toldOf(places.map((place) => ['/', place]))).toBe('');
    expect(toldOf([['/', '//b.test/']])).toContain('out of scope');
  });

  test('a loop is made of fetches that follow within ten seconds', () => {
    const twice = (wait) => [
      ['/', '/'],
      ['/', '/', wait],
    ];
    expect([toldOf(twice(9999)), toldOf(twice(10_000))]).toEqual([LOOP, '']);
    expect([toldOf(twice(), 'HEAD'), toldOf(twice(), 'POST')]).toEqual([LOOP, '']);
  });

  test('chains are kept apart, and only of a thousand short addresses', () => {
    const between = (count) => [
      ['/', '/'],
      ...Array.from({ length: count }, (_, n) => [`/from${n}`, `/to${n}`]),
      ['/', '/'],
    ];
    expect([toldOf(between(999)), toldOf(between(1000))]).toEqual([LOOP, '']);
    const loopOf = (length) => Array(2).fill(Array(2).fill(`/${'x'.repeat(length - 14)}`));
    expect([toldOf(loopOf(2048)), toldOf(loopOf(2049))]).toEqual([LOOP, '']);
  });
});
