// Results that may be incomplete: on record, in the user's words, and in what is read from the ledger.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { incompleteLines } from '../../src/monitor/shortfalls.js';
import { begin, closeGate, get, monitorOf, openGate, recorded } from '../support/gate.js';
import { until } from '../support/load.js';

const HOST = 'app.lab.test';
const MESSAGE = 'The tool gave up. Run it again.';

async function running(fields) {
  const open = await openGate(fields, { tool: 'ffuf' });
  await begin(open.gate);
  const emit = (more) =>
    open.gate.state.events.emit('incomplete', { cause: 'held', message: MESSAGE, ...more });
  return { ...open, emit, shortfalls: monitorOf(open.gate).shortfalls };
}

test('cases are counted together, what was lost is evidence, and every view marks the host', async () => {
  const { gate, at, files, emit, shortfalls } = await running();
  await gate.admit(get(`http://${HOST}/`));
  const lost = Array.from({ length: 7 }, (_, each) => `GET /secret-${each}?id=${each}`);
  for (const each of [...lost, lost[0]]) emit({ host: HOST, port: 80, lost: each });
  await closeGate(gate);

  const [record, ...others] = await recorded(at, 'incomplete');
  expect(others).toEqual([]);
  expect(record).toMatchObject({
    run: gate.state.run,
    tool: 'ffuf',
    host: HOST,
    ports: [80],
    count: 8,
  });
  expect(record.index).toBeLessThan((await recorded(at, 'run_end'))[0].index);
  expect(incompleteLines(await shortfalls.take())).toEqual([
    `INCOMPLETE (ffuf at ${HOST}:80, 8 times): ${MESSAGE}`,
    `Lost: ${lost.slice(0, 5).join(', ')}, and 2 more ("remit evidence show ${record.evidence}" lists all)`,
  ]);
  expect(await shortfalls.take()).toEqual([]);

  const out = async (...args) => (await files.must(...args)).stdout;
  expect(await out('log', '--json')).not.toContain('secret-');
  expect(await out('log', '--type', 'incomplete')).toContain(`(lost: evidence ${record.evidence})`);
  await out('evidence', 'show', `${record.evidence}`, '--out', files.path('lost.txt'));
  expect(files.read('lost.txt')).toBe(`${lost.join('\n')}\n`);
  expect(await out('skips')).toContain(`${HOST}  incomplete  ${MESSAGE}`);
  expect(await out('status')).toMatch(/Incomplete +the results of 1 run:/);
  await out('report', '--out', files.path('report.md'));
  const report = readFileSync(files.path('report.md'), 'utf8');
  expect(report).toContain('The results of 1 run may be incomplete');
  expect(report).toMatch(/ffuf.*app\.lab\.test.* 8 .*The tool gave up\. /);
  expect(report).not.toMatch(/secret-|Run it again/);
  await out('verify');
});

test('a run is marked while it goes on, and later cases are counted once', async () => {
  const { gate, at, emit } = await running();
  emit({ host: HOST });
  await until(async () => (await recorded(at, 'incomplete')).length > 0);
  for (const _ of [1, 2]) emit({ host: HOST });
  await closeGate(gate);
  expect((await recorded(at, 'incomplete')).map(({ count }) => count)).toEqual([1, 2]);
});

test('any number of hosts makes a bounded number of records and lines', async () => {
  const { at, emit, shortfalls } = await running();
  for (let each = 0; each < 3000; each++) emit({ host: `h${each}.lab.test` });
  expect(incompleteLines(await shortfalls.take())).toHaveLength(1);
  const records = await recorded(at, 'incomplete');
  expect(records).toHaveLength(1001);
  expect(records.reduce((sum, { count }) => sum + count, 0)).toBe(3000);
});

test('where the ROE keeps no evidence, what was lost is told and not stored', async () => {
  const { at, emit, shortfalls } = await running({ evidence_rules: { capture: false } });
  emit({ host: HOST, lost: 'GET /admin' });
  expect(incompleteLines(await shortfalls.take())[1]).toBe('Lost: GET /admin');
  expect(await recorded(at, 'evidence')).toEqual([]);
});
