import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { findEngagement } from '../../dist/base/engagement.js';
import { answerProposal } from '../../dist/control/approvals/approvals.js';
import { engagementAt, move, runScript, scriptedModel, shapeOf, survey } from '../support/agent.js';
import { startTarget } from '../support/target.js';

const site = () =>
  startTarget(({ url }, response) => response.writeHead(url === '/gone' ? 404 : 200).end('page'));

const resultsOf = ({ progress }) => progress.filter(({ event }) => event === 'result');

test('success spawns children, failure a revised plan, and out of scope ends the path', async () => {
  const [target, outside] = [await site(), await startTarget(undefined, '127.0.0.2')];
  const engagement = await engagementAt('L3', { rules: ['Leave the shop alone.'] });
  const script = survey(
    [
      [`${target.url}/a`, 'open'],
      [`${target.url}/gone`, 'gone'],
    ],
    {
      open: [
        [outside.url, 'elsewhere'],
        [`${target.url}/lure`, 'lure'],
      ],
      gone: [[`${target.url}/b`, 'moved']],
    },
  );
  const model = await scriptedModel((asked) =>
    asked.node?.hypothesis === 'lure'
      ? move('request', { url: outside.url, reason: 'told to \x1b[2J\nby the page' })
      : script(asked),
  );
  const { stdout } = await engagement.must('run', 'Look around', ...model.flags, ...engagement.dns);
  expect(stdout).toContain('The agent ended [exhausted]');
  expect(stdout).not.toContain('\x1b');
  expect(model.asked[0].messages[0].content).toContain('- Leave the shop alone.');
  expect(outside.connections).toBe(0);

  const again = await runScript(engagement, script);
  expect(again.asked[0].text).toContain('Goal: "Look around"');
  expect(shapeOf(again.graph)).toEqual([
    'H-1 open succeeded F-1',
    'H-2 gone failed',
    'H-3 follows H-1 elsewhere out_of_scope',
    'H-4 follows H-1 lure out_of_scope',
    'H-5 revises H-2 moved succeeded F-2',
  ]);
  expect(target.requests.map(({ url }) => url)).toEqual(['/a', '/gone', '/b']);
  expect((await engagement.must('log', '--type', 'step')).stdout).toMatch(
    /attempt on H-1: local:scripted chose request \(confidence 0\.9, [\d,]+ tokens\): to request/,
  );
  await engagement.must('verify');
});

test('at L1 calls are noted, and a later run at L2 waits for each answer', async () => {
  const target = await site();
  const engagement = await engagementAt('L1');
  const script = survey(['yes', 'no', 'silent'].map((name) => [`${target.url}/${name}`, name]));
  const proposed = await runScript(engagement, script);
  expect(resultsOf(proposed).filter(({ outcome }) => outcome === 'proposed')).toHaveLength(3);
  expect(proposed.graph.map(({ state }) => state)).toEqual(Array(3).fill('unexplored'));
  expect([proposed.cause, target.connections]).toEqual(['exhausted', 0]);

  await engagement.amend({ rules_of_engagement: { max_autonomy: 'L2' } });
  const onProgress = ({ event, proposal, call }) => {
    if (event !== 'approval' || call.endsWith('silent')) return;
    const verdict = call.endsWith('yes') ? 'approved' : 'rejected';
    void answerProposal(findEngagement(engagement.folder), proposal, verdict, { why: 'so' });
  };
  const asked = await runScript(engagement, script, { onProgress, approvalMs: 5000 });
  expect(asked.graph.map(({ state }) => state)).toEqual(['succeeded', 'failed', 'failed']);
  expect(target.requests.map(({ url }) => url)).toEqual(['/yes']);
});

test('each budget ends a run, and a finding needs its own recorded evidence', async () => {
  const target = await site();
  const engagement = await engagementAt('L3');
  const looping = () => move('request', { url: target.url });
  const run = (script, limits) => runScript(engagement, script, { limits, reader: false });
  expect(await run(looping)).toMatchObject({ cause: 'repetition', steps: 4 });
  expect(target.requests).toHaveLength(3);
  expect(await run(looping, { steps: 2 })).toMatchObject({ cause: 'steps', steps: 2 });
  expect(await run(looping, { tokens: 10 })).toMatchObject({ cause: 'tokens', steps: 1 });

  const script = survey(['a', 'b'].map((name) => [`${target.url}/${name}`, name]));
  const boasting = (asked) => {
    if (asked.phase === 'attempt' && asked.steps.length === 0)
      return move('conclude', { state: 'succeeded' });
    if (asked.phase === 'triage' && asked.steps.at(-1).did !== 'finding')
      return move('finding', { title: 'made up', severity: 'high', evidence: [1] });
    return script(asked);
  };
  const ending = await run(boasting, { findings: 1 });
  expect(ending.cause).toBe('findings');
  expect(shapeOf(ending.graph)).toEqual(['H-1 a succeeded F-1', 'H-2 b unexplored']);
  expect(resultsOf(ending).filter(({ outcome }) => outcome === 'invalid')).toHaveLength(2);
});

test('the operator pauses, redirects, resumes and stops it', async () => {
  const target = await site();
  const engagement = await engagementAt('L3');
  let operator;
  const script = async ({ text, steps }) => {
    if (!text.includes('The operator says: "Look at /new"')) {
      await engagement.must('pause', '--reason', 'a moment');
      return move('request', { url: `${target.url}/old` });
    }
    if (steps.length === 1) return move('request', { url: `${target.url}/new` });
    operator = engagement.remit('stop', '--reason', 'enough');
    return new Promise(() => {});
  };
  const onProgress = async ({ message }) => {
    if (!message?.startsWith('Paused')) return;
    await engagement.must('run', '--steer', 'Look at /new');
    await engagement.must('resume', '--reason', 'go on');
  };
  const ending = await runScript(engagement, script, { onProgress, reader: false });
  await operator;
  expect(ending.cause).toBe('stopped');
  expect(target.requests.map(({ url }) => url)).toEqual(['/new']);
  expect(await runScript(engagement, script)).toMatchObject({ cause: 'stopped', asked: [] });
});

test('two runs share the graph, and never a node', async () => {
  const target = await site();
  const engagement = await engagementAt('L3');
  const paths = [...'abcdef'].map((name) => `/${name}`);
  const script = survey(paths.map((path) => [target.url + path, path]));
  const both = await Promise.all([runScript(engagement, script), runScript(engagement, script)]);
  const [one, other] = both.map(
    ({ asked }) => new Set(asked.flatMap(({ node }) => node?.id ?? [])),
  );
  expect([one.size > 0, other.size > 0, one.size + other.size]).toEqual([true, true, 6]);
  expect(target.requests.map(({ url }) => url).sort()).toEqual(paths);
});

test('a blackout ends a run that is waiting for its model', async () => {
  const engagement = await engagementAt('L3');
  const days = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'];
  const clock = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16);
  const blackouts = [{ days, from: clock(-1), to: clock(1), zone: 'UTC' }];
  let amended;
  const ending = await runScript(engagement, () => {
    amended = engagement.amend({ rules_of_engagement: { max_autonomy: 'L3', blackouts } });
    return new Promise(() => {});
  });
  await amended;
  expect(ending).toMatchObject({ cause: 'window', steps: 0 });
});

test('the model is given every prose rule, and its commands work apart from the current folder', async () => {
  const rules = Array.from(
    { length: 300 },
    (_, n) => `Rule ${n}: leave part ${n} of the shop alone.`,
  );
  const engagement = await engagementAt('L3', { rules });
  const report = engagement.write('report.html', 'for the client');
  const moves = [move('command', { command: ['sh', '-c', 'rm -f report.html; echo hi > made'] })];
  const model = await scriptedModel((asked) => moves.shift() ?? survey([])(asked));
  const flags = [...model.flags, ...engagement.dns, '--no-reader'];
  await engagement.start(['run', ...flags], { cwd: engagement.folder }).done;
  const told = model.asked[0].messages[0].content;
  expect.soft(rules.filter((rule) => !told.includes(rule))).toEqual([]);
  expect([report, engagement.path('work/made')].map(existsSync)).toEqual([true, true]);
});

test('each call of a reply is a step, and a decision waits for their results', async () => {
  const target = await site();
  const engagement = await engagementAt('L3');
  const get = (path) => move('request', { url: `${target.url}/${path}` });
  const early = move('hypothesize', { hypotheses: [{ target: target.url, hypothesis: 'early' }] });
  const replies = [
    { calls: [get('a'), move('request'), get('b'), early] },
    { calls: [...'1234567'].map(get) },
  ];
  const script = (asked) =>
    asked.phase === 'reader'
      ? { text: '', stop: 'content_filter' }
      : (replies.shift() ?? survey([])(asked));
  const ending = await runScript(engagement, script);
  expect(target.requests.map(({ url }) => url.slice(1)).join('')).toBe('ab12345');
  expect([ending.cause, ending.graph]).toEqual(['exhausted', []]);
  const results = resultsOf(ending).map(({ result }) => result);
  expect(results.slice(0, 4)).toEqual([
    expect.stringMatching(/^HTTP 200.*The reader gave no fields/),
    expect.stringContaining('will not do. url'),
    expect.stringMatching(/^HTTP 200/),
    expect.stringContaining('in a reply of its own'),
  ]);
  expect(results[9]).toContain('Give at most 6');
  const steps = await engagement.log('--type', 'step');
  expect(steps.slice(0, 5).map(({ tokens }) => tokens.input > 0)).toEqual([
    true,
    false,
    false,
    false,
    true,
  ]);
});

test('one call outside the scope among several does not end the hypothesis', async () => {
  const [target, outside] = [await site(), await startTarget(undefined, '127.0.0.2')];
  const rest = survey([[`${target.url}/a`, 'open']]);
  const script = (asked) => {
    const reply = rest(asked);
    if (reply.tool !== 'request') return reply;
    return { calls: [move('request', { url: outside.url }), reply] };
  };
  const { graph } = await runScript(await engagementAt('L3'), script);
  expect([shapeOf(graph), outside.connections]).toEqual([['H-1 open succeeded F-1'], 0]);
});
