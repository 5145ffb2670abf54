import { expect, onTestFinished, test, vi } from 'vitest';
import { Visits } from '../../dist/console/visits.js';
import { Engagement } from '../support/engagement.js';
import { startConsole } from './console.js';

test('a visit is on record with its operator, address and length, and so are those turned away', async () => {
  const engagement = await Engagement.authorized();
  const server = await startConsole(engagement);
  onTestFinished(server.end);
  for (let n = 0; n < 20; n++) await fetch(`http://127.0.0.1:${server.port}/api/state`);
  for (let n = 0; n < 3; n++) await server.ask('state');
  expect((await server.ask('dismiss', { through: 0 })).error).toMatch(/not an alert/);
  await server.end();
  const records = await engagement.log();
  const of = (type) => records.filter((record) => record.type === type);
  const address = '127.0.0.1';
  expect(of('console_visit')).toMatchObject([{ address, operator: records[0].operator }]);
  expect(of('console_visit_end')).toMatchObject([
    { visit: of('console_visit')[0].index, seconds: expect.any(Number) },
  ]);
  expect(of('console_refused')).toMatchObject([1, 19].map((count) => ({ address, count })));
  await engagement.must('verify');
});

test('a visit ends at its last request, and refusals take one record in ten minutes', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => vi.useRealTimers());
  const notes = [];
  const visits = new Visits({ state: { record: async (event) => notes.push(event) - 1 } });
  for (let minute = 0; minute < 25; minute++) {
    if (minute <= 5 || minute === 24) await visits.admitted('here');
    visits.refused('there');
    await vi.advanceTimersByTimeAsync(60_000);
  }
  await visits.end();
  const field = (type, name) => notes.filter((each) => each.type === type).map((it) => it[name]);
  expect(field('console_visit_end', 'seconds')).toEqual([300, 0]);
  expect(field('console_refused', 'count')).toEqual([1, 9, 10, 5]);
});
