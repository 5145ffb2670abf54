import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { parseTarget } from '../../src/policy/scope/target.js';
import { startLab } from '../support/lab.js';
import { ask, policyOf } from '../support/policy.js';
import { must, scratch } from '../support/run.js';
import { mutate, PATIENCE, randomFrom, SECONDS, SEED } from './fuzz.js';
import { PIECES, SPELLINGS, WIDE_SCOPE } from './spellings.js';

const WITNESS = fileURLToPath(new URL('./witness.js', import.meta.url));
/** Clients part ways on this one, which shows that the witness would see it. */
const CONTROL = 'http://app.lab.test\\@other.test/';
const GLOBS = [
  'http://app.lab.test/{a,b}',
  'http://{billing,a}.lab.test/',
  'http://{billing,a@b}.lab.test/',
  'http://billin[f-g].lab.test/',
  'http://{a,b}@app.lab.test/',
];

test(
  'no allowed string takes curl, Python or Node to a place that was not judged',
  PATIENCE,
  async () => {
    const policy = policyOf(WIDE_SCOPE);
    const allowed = (text) => ask(policy, text).allowed;
    const random = randomFrom(SEED);
    const strings = new Set([CONTROL, ...SPELLINGS.filter(allowed)]);
    while (strings.size < 250 + SECONDS * 100) {
      const text = mutate(random, random.pick(SPELLINGS), PIECES, 3);
      // No command line can carry a NUL.
      if (!text.includes('\0') && allowed(text)) strings.add(text);
    }
    const lab = await startLab();
    onTestFinished(() => lab.stop());
    const cwd = scratch();
    writeFileSync(
      join(cwd, 'strings.json'),
      JSON.stringify({ strings: [...strings], globs: GLOBS }),
    );
    await must([...lab.within, process.execPath, WITNESS], { cwd });
    const went = JSON.parse(readFileSync(join(cwd, 'went.json'), 'utf8'));

    const hostFor = (client) => went[client].find(({ text }) => text === CONTROL).host;
    expect([hostFor('curl'), hostFor('fetch')]).toEqual(['other.test', 'app.lab.test']);
    for (const client of ['curl', 'urllib', 'fetch', 'http'])
      expect(went[client].length, client).toBeGreaterThan(strings.size / 5);
    const all = Object.entries(went).flatMap(([client, list]) =>
      list.map((to) => ({ client, ...to })),
    );
    if (SECONDS > 0) console.log(`${strings.size} strings, ${all.length} connections`);
    const astray = all.filter(({ text, host, port }) => {
      const target = parseTarget(text);
      if (!allowed(text) || target.kind === 'network') return false;
      if (![target, ...(target.elsewhere ?? [])].some((each) => each.host === host)) return true;
      if (host === target.host && port === (target.port ?? port)) return false;
      // A string may stand for several places, and must then be refused where any is excluded.
      const out_of_scope_targets = [{ host, ports: [port] }];
      return ask(policyOf({ ...WIDE_SCOPE, out_of_scope_targets }), text).allowed;
    });
    expect(astray.map((each) => Object.values(each).join(' '))).toEqual([]);
  },
);
