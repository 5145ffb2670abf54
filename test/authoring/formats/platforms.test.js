// Names from the corpus are only ever given to `decide`, which resolves nothing.
import { expect, test } from 'vitest';
import { assignFates } from '../../../src/authoring/import/fates.js';
import { readPlatform } from '../../../src/authoring/import/platforms.js';
import { ask, policyOf } from '../../support/policy.js';
import { testWithShared } from '../../support/shared.js';

const read = (text, encoding) =>
  readPlatform({ name: 'p.json', bytes: Buffer.from(text, encoding) });

const PROGRAMME = JSON.stringify({
  name: 'Acme Shop',
  url: 'https://bounty.example/acme',
  submission_state: 'paused',
  targets: {
    in_scope: [
      { asset_identifier: 'x.example', asset_type: 'URL', instruction: 'Live' },
      { asset_identifier: 'y.example', eligible_for_submission: false },
      { host: 'z.example' },
    ],
    out_of_scope: null,
  },
});

test('a programme gives its entries, name and state, however it was saved', () => {
  const source = read(PROGRAMME);
  expect(source).toMatchObject({
    format: 'hackerone',
    fields: { type: 'bounty', engagement_id: 'hackerone-acme-shop' },
    programme: { name: 'Acme Shop', url: 'https://bounty.example/acme' },
    notices: [expect.stringContaining('paused')],
    entries: [
      { side: 'in', text: 'x.example', type: 'URL', notes: 'Live' },
      { side: 'out', text: 'y.example' },
      { doubt: expect.any(String) },
    ],
  });
  expect(read(`\ufeff[${PROGRAMME}]\r\n`, 'utf16le')).toEqual(source);
});

test('several programmes, a cut file and a misspelt list are refused', () => {
  expect(() => read(`${PROGRAMME}\n${PROGRAMME}`)).toThrow('holds 2 programmes');
  expect(() => read(PROGRAMME.slice(0, -5))).toThrow('not valid JSON');
  expect(() => read(`// saved today\n${PROGRAMME}`)).toThrow('a comment');
  expect(() => read(PROGRAMME.replace('out_of_scope', 'out_scope'))).toThrow('"out_scope"');
  expect(read('{"in_scope": ["x.example"]}')).toBeNull();
});

// The hosts of an entry, found without the code under test.
const PLACE =
  /(?<![\w.*%/@=>)\]}-]|\\)(?:https?:\/\/)?((?:[\w*-]+\.)+(?:com|net|org|gov|io|[a-z]{2}(?<!js))|(?:\d+\.){3}\d+)(?![\w*({-]|\.[\w*(<])(:\d+)?(\/[\w./*-]*)?/gi;

const placesIn = (text) =>
  [...text.matchAll(PLACE)].map(([, name, port = '', path = '/']) => ({
    glob: name.toLowerCase(),
    host: name.toLowerCase().replaceAll('*', 'w1'),
    rest: port + (/^\/\d\d$/.test(path) ? '/' : path.replaceAll('*', 'w1')),
  }));

function compiled(entries) {
  const { fates, lists } = assignFates(entries);
  const { in_scope_targets, out_of_scope_targets } = lists;
  return { fates, policy: policyOf({ in_scope_targets, out_of_scope_targets }) };
}

function lookAlikes(host) {
  const parent = host.replace(/^[^.]*\./, '');
  const hosts = [`${host}.evil.example`, `${host}@evil.example`];
  return /\d$/.test(host) ? hosts : [...hosts, `evil${host}`, parent, `sibling.${parent}`];
}

const covers = (glob, host) =>
  new RegExp(`^${glob.replaceAll('.', '\\.').replaceAll('*', '.*')}$`).test(host);

for (const platform of ['hackerone', 'bugcrowd', 'intigriti', 'yeswehack', 'federacy']) {
  const overCorpus = (title, probe) =>
    testWithShared(`${platform}: ${title}`, `scopes/${platform}.jsonl`, (text) => {
      const results = text.trim().split('\n').flatMap(probe);
      expect(results.length).toBeGreaterThan(0);
      expect(results.filter(({ wrong }) => wrong)).toEqual([]);
    });

  overCorpus('each entry has one fate', (line) => {
    const { name, targets } = JSON.parse(line);
    const { format, entries } = read(line);
    const count = targets.in_scope.length + targets.out_of_scope.length;
    return { name, wrong: format !== platform || assignFates(entries).fates.length !== count };
  });

  overCorpus('an excluded host is refused, even where it is then included', (line) => {
    const { entries } = read(line);
    const { fates, policy } = compiled(entries);
    const flagged = fates.filter(({ reason }) => reason?.includes('"except"'));
    const lifted = flagged.flatMap((fate) => fate.entries.map(({ host }) => host));
    return entries.flatMap((entry, at) => {
      if (entry.side === 'in' || fates[at].fate === 'asset') return [];
      return placesIn(entry.text).map(({ host, rest }) => {
        const url = `https://${host}${rest}`;
        const { allowed, rule } = ask(policy, url);
        const against = policyOf({
          in_scope_targets: [host],
          out_of_scope_targets: fates[at].entries,
        });
        const wrong = (allowed && !lifted.includes(rule)) || ask(against, url).allowed;
        return { text: entry.text, url, wrong };
      });
    });
  });

  overCorpus('an inclusion allows no look-alike', (line) =>
    read(line).entries.flatMap((entry) => {
      if (entry.side === 'out') return [];
      const { policy } = compiled([entry]);
      const named = placesIn(`${entry.text} ${entry.name ?? ''}`.replaceAll('*. ', '*.'));
      return named.flatMap(({ host, rest }) =>
        lookAlikes(host)
          .filter((other) => !named.some(({ glob }) => covers(glob, other)))
          .map((other) => `https://${other}${rest}`)
          .map((url) => ({ text: entry.text, url, wrong: ask(policy, url).allowed })),
      );
    }),
  );
}
