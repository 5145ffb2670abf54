// At the default level, an agent's command is put to a person only once it turns to a target.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { engagementAt } from '../../dist/base/engagement.js';
import { answerProposal, listProposals } from '../../dist/control/approvals/approvals.js';
import { move, runScript, survey } from '../support/agent.js';
import { Engagement } from '../support/engagement.js';
import { overStdio } from '../support/mcp.js';
import { startTarget } from '../support/target.js';

async function lab() {
  const [target, helper] = [await startTarget(), await startTarget(undefined, '127.0.0.2')];
  const engagement = await Engagement.authorized({ in_scope_targets: ['127.0.0.1'] });
  await engagement.must('support', 'add', helper.place, '--reason', 'packages');
  const at = engagementAt(engagement.folder);
  const answer = (id, verdict) => answerProposal(at, id, verdict, { why: 'looked' });
  return { target, helper, engagement, answer, proposals: () => listProposals(at) };
}

test("a hook's command runs unasked until it turns to a target, and then once for each approval", async () => {
  const { target, helper, engagement, answer, proposals } = await lab();
  const call = (script, ...more) => engagement.sh(script, '--agent', '--tool-call', ...more);
  expect((await call(`echo one > body; curl -fs ${helper.url}`)).status).toBe(0);
  expect((await call(`curl -fs ${helper.url}`, '--target', helper.place)).status).toBe(0);
  expect([helper.requests.length, await proposals()]).toEqual([2, []]);

  const send = () => call(`curl -fs -d @body ${target.url} > out; date +%N >> out`);
  const { stderr } = await send();
  expect(stderr).toMatch(/Wait until it is approved, then run the very same command again/);
  await send();
  const [first, ...others] = await proposals();
  expect([first.state, first.targets, others]).toEqual(['pending', ['127.0.0.1'], []]);

  // What was approved is the command with the data that it had.
  await answer(first.id, 'approved');
  writeFileSync(join(engagement.work, 'body'), 'two\n');
  await send();
  expect(target.connections).toBe(0);
  await answer((await proposals()).at(-1).id, 'approved');
  await call(`curl -fs ${target.url}/other`);
  expect(target.connections).toBe(0);
  await send();
  await send();
  expect(target.requests).toHaveLength(1);
  await engagement.must('verify');
});

test('over MCP, such a command is refused with its proposal', async () => {
  const { target, engagement, answer, proposals } = await lab();
  const { call } = await overStdio(engagement);
  const shell = (script) => call('run_command', { command: ['sh', '-c', script] });
  expect(await shell('echo hi > made')).toMatchObject({ outcome: 'ok', status: 0 });
  expect(readFileSync(engagement.path('work/made'), 'utf8')).toBe('hi\n');
  expect(await proposals()).toEqual([]);

  const script = `curl -s ${target.url}`;
  const { reason, proposal, message } = await shell(script);
  expect([reason, target.connections]).toEqual(['needs_approval', 0]);
  expect(message).toContain('make the very same call again');
  await answer(proposal, 'approved');
  expect(await shell(script)).toMatchObject({ outcome: 'ok', refusals: [] });
  await answer((await shell(script)).proposal, 'rejected');
  expect((await shell(script)).reason).toBe('rejected');
  expect(target.requests).toHaveLength(1);
});

test("Remit's own agent waits for the answer, and then runs the command again", async () => {
  const { target, engagement, answer, proposals } = await lab();
  const moves = [['ls'], ['curl', target.url]].map((command) => move('command', { command }));
  const before = [];
  const onProgress = ({ event, proposal }) => {
    if (event !== 'approval') return;
    before.push(target.connections);
    void answer(proposal, 'approved');
  };
  const script = (asked) => moves.shift() ?? survey([])(asked);
  await runScript(engagement, script, { onProgress, reader: false });
  expect([before, target.requests.length]).toEqual([[0], 1]);
  expect((await proposals()).map(({ tool, state }) => [tool, state])).toEqual([['curl', 'used']]);
});
