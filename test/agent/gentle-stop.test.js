import { expect, test } from 'vitest';
import { engagementAt, move, runScript } from '../support/agent.js';
import { sleep } from '../support/load.js';
import { startTarget } from '../support/target.js';

test('in a gentle stop the agent finishes its call, and makes no other', async () => {
  const engagement = await engagementAt('L3');
  let stop;
  const target = await startTarget(async (_, response) => {
    stop = engagement.start(['stop', '--grace', '600']);
    await stop.says(/Stopping/);
    await sleep(600);
    response.end('page');
  });
  const script = () => move('request', { url: target.url });
  const ending = await runScript(engagement, script, { reader: false });
  expect(ending.cause).toBe('stopped');
  expect(ending.progress.filter(({ event }) => event === 'result')).toMatchObject([
    { outcome: 'done' },
  ]);
  expect(target.requests).toHaveLength(1);
  expect((await stop.done).status).toBe(0);
});
