// Bubblewrap's child is tied to its parent only once its mounts are made. A run that ends before
// then must not leave the tool running.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findEngagement } from '../../../dist/base/engagement.js';
import { Toolbox } from '../../../dist/doors/toolbox/toolbox.js';
import { Engagement, NO_DNS } from '../../support/engagement.js';

const SECONDS = `20.${process.pid}`;

/** The command lines of the tool, and of all that is starting it. */
const commandLines = () =>
  readdirSync('/proc').flatMap((pid) => {
    try {
      const line = readFileSync(`/proc/${pid}/cmdline`, 'latin1');
      return line.endsWith(`sleep\0${SECONDS}\0`) ? line : [];
    } catch {
      return [];
    }
  });

/** Ends the run as soon as bubblewrap has started, and then as soon as its child has. */
async function expectNoSurvivor(begin) {
  for (const count of [1, 2, 2]) {
    const end = begin(['sleep', SECONDS]);
    const started = () => commandLines().filter((line) => line.startsWith('bwrap')).length >= count;
    await vi.waitUntil(started, { interval: 1, timeout: 30_000 });
    const ended = end();
    await expect.poll(commandLines, { timeout: 10_000 }).toEqual([]);
    await ended;
  }
}

const authorized = () => Engagement.authorized({ rules_of_engagement: { max_autonomy: 'L3' } });

test('a command that is cancelled while its sandbox is being built is ended', async () => {
  const { folder, work } = await authorized();
  const options = { door: 'mcp', actor: 'agent', work, resolver: NO_DNS[1] };
  const toolbox = await Toolbox.open(findEngagement(folder), options);
  onTestFinished(() => toolbox.close());
  await expectNoSurvivor((command) => {
    const cancel = new AbortController();
    const running = toolbox.command({ command, signal: cancel.signal });
    return async () => {
      cancel.abort();
      expect(await running).toMatchObject({ status: 137, cancelled: true });
    };
  });
});

test('a gate that is killed while its sandbox is being built leaves no tool', async () => {
  const engagement = await authorized();
  await expectNoSurvivor((command) => {
    const { child } = engagement.start(['exec', ...NO_DNS, '--', ...command]);
    return () => child.kill('SIGKILL');
  });
});
