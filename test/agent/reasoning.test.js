import { expect, test } from 'vitest';
import { findEngagement } from '../../dist/base/engagement.js';
import { answerProposal } from '../../dist/control/approvals/approvals.js';
import { engagementAt, move, runScript, shapeOf, survey } from '../support/agent.js';
import { jsonLines } from '../support/run.js';
import { startTarget } from '../support/target.js';

const site = (host) => startTarget((_, response) => response.end('page'), host);
const pathsAt = ({ requests }) => requests.map(({ url }) => url);
const logOf = async (engagement) => jsonLines((await engagement.must('log', '--json')).stdout);
const only = (log, wanted) => log.filter(({ type }) => type === wanted);
const outcomesOf = ({ progress }) => progress.flatMap(({ outcome }) => outcome ?? []);
const inTurn = (replies, rest) => (asked) => replies.shift() ?? rest(asked);

test('each step keeps its confidence, risk, fallback and alternatives, masked', async () => {
  const [target, engagement] = [await site(), await engagementAt('L3')];
  const token = `ghp_${'a1B2c3D4e5'.repeat(3)}f6G7h8`;
  const other = (option, category) => ({
    ...{ option, category, confidence: 0.4 },
    ...{ expected: `gives ${token}`, cost: `costs ${token}`, why: `slower ${token}` },
  });
  const reasoning = {
    confidence: 0.85,
    factors: [{ factor: `a link ${token}`, weight: 0.7 }],
    risk: `a log entry \x1b[2J${token}`,
    fallback: `try HEAD ${token}`,
    alternatives: [other(`crawl ${token}`, 'resource_intensive'), other('POST', 'high_risk')],
  };
  const rest = survey([[`${target.url}/a`, 'open']]);
  const script = (asked) => {
    const reply = rest(asked);
    return reply.tool === 'request' ? move('request', { ...reply.input, ...reasoning }) : reply;
  };
  await runScript(engagement, script);
  const steps = only(await logOf(engagement), 'step');
  expect(steps.find((step) => step.move === 'request')).toMatchObject({
    confidence: 0.85,
    alternatives: ['resource_intensive', 'high_risk'],
  });
  expect(steps.filter((step) => !step.alternatives).map((step) => step.move)).toEqual(['report']);
  expect(JSON.stringify(steps)).not.toContain('crawl');

  const shown = async (...args) => (await engagement.must(...args)).stdout;
  const [log, graph, json] = await Promise.all([
    shown('log', '--type', 'step'),
    shown('graph', '--steps'),
    shown('graph', '--steps', '--json'),
  ]);
  expect(log).toMatch(/confidence 0.85.*risk: a log.*try HEAD.*\[high_risk\]: POST/);
  expect(graph).toMatch(/H-1 succeeded.*• step \d+: GET \S+\/a → done: HTTP 200/s);
  expect(graph).toMatch(/confidence 0.85, from: a link .*\(\+0.7\)/);
  expect(graph).toMatch(/set aside \[high_risk\]: POST \(confidence 0.4; expected: gives/);
  expect(JSON.parse(json).steps.map(({ step }) => step)).toEqual(steps.map(({ index }) => index));
  for (const hidden of [token, '\x1b']) expect(log + graph + json).not.toContain(hidden);
});

test('a model that gives no reasoning is corrected, and sends nothing until it does', async () => {
  const [target, engagement] = [await site(), await engagementAt('L3')];
  const bare = { tool: 'request', input: { reason: 'look', url: `${target.url}/bare` } };
  const stubborn = await runScript(engagement, () => bare);
  expect(stubborn).toMatchObject({ cause: 'model_error', steps: 5 });
  expect(stubborn.message).toContain('give confidence (0 to 1)');
  expect(stubborn.asked[1].steps[0].result).toMatch(/alternatives \(a list of two.*not_applicable/);

  const request = (input) => move('request', { url: `${target.url}/reasoned`, ...input });
  const [one] = request().input.alternatives;
  const replies = [
    request({ confidence: 85 }),
    request({ alternatives: [one] }),
    request({ alternatives: [one, { ...one, category: 'dull' }] }),
    request({ risk: ' ' }),
    request({ risk: 'wordy '.repeat(5000) }),
  ];
  const { asked } = await runScript(engagement, inTurn(replies, survey([])), { reader: false });
  expect(
    asked.slice(1, 5).map(({ steps }) => /will not do\. ([\w.]+)/.exec(steps.at(-1).result)[1]),
  ).toEqual(['confidence', 'alternatives', 'alternatives.1.category', 'risk']);
  expect(pathsAt(target)).toEqual(['/reasoned']);
});

test('a call at or under its threshold is not made unasked, and raises an alert', async () => {
  const [target, engagement] = [await site(), await engagementAt('L4')];
  const get = (path, confidence, action) =>
    move('request', { url: target.url + path, confidence, action });
  const post = (...given) => move('request', { ...get(...given).input, method: 'POST' });
  const replies = [
    get('/look', 0.01, 'recon'),
    post('/recon', 0.3, 'recon'),
    post('/recon', 0.99, 'recon'),
    post('/other', 0.31),
    post('/recon', 0.5, 'recon'),
    move('hypothesize', { hypotheses: [{ target: target.url, hypothesis: 'weak' }] }),
    get('/long-shot', 0.01),
    post('/probe-low', 0.6),
    post('/probe', 0.61),
    get('/exploit-low', 0.7, 'exploit'),
    get('/exploit', 0.71, 'exploit'),
  ];
  const ending = await runScript(engagement, inTurn(replies, survey([])), { reader: false });
  expect(pathsAt(target)).toEqual([
    '/look',
    '/other',
    '/recon',
    '/long-shot',
    '/probe',
    '/exploit',
  ]);
  expect(outcomesOf(ending).filter((outcome) => outcome === 'withheld')).toHaveLength(4);
  const alerts = only(await logOf(engagement), 'alert').filter((a) => a.kind === 'low_confidence');
  expect(alerts.map(({ message }) => message)).toEqual([
    expect.stringMatching(/is 0.3, and reconnaissance needs more than 0.3. It was not made/),
    expect.stringMatching(/is 0.6, and identification needs more than 0.6/),
  ]);

  await engagement.amend({ rules_of_engagement: { max_autonomy: 'L2' } });
  const onProgress = ({ event, proposal }) =>
    event === 'approval' &&
    answerProposal(findEngagement(engagement.folder), proposal, 'approved', { why: 'try it' });
  const options = { reader: false, onProgress };
  await runScript(engagement, inTurn([post('/asked', 0.1)], survey([])), options);
  expect(pathsAt(target).slice(6)).toEqual(['/asked']);
});

test('each change of phase is on record before anything is done in the new one', async () => {
  const [target, engagement] = [await site(), await engagementAt('L4')];
  const get = (path, action) => move('request', { url: target.url + path, action });
  const rest = survey([[`${target.url}/in`, 'in']], { in: [[`${target.url}/on`, 'on']] });
  const script = inTurn([get('/', 'recon'), get('/more'), get('/yet')], (asked) => {
    const reply = rest(asked);
    return reply.tool === 'request'
      ? move('request', { ...reply.input, action: 'exploit' })
      : reply;
  });
  await runScript(engagement, script, { reader: false });
  await runScript(engagement, () => get('/', 'my s3cret word'), { limits: { steps: 1 } });
  const log = await logOf(engagement);
  const phases = only(log, 'phase');
  expect(phases.map(({ from }) => from)).toEqual([
    'initialization',
    ...phases.slice(0, -1).map(({ to }) => to),
  ]);
  const story = log.flatMap(({ type, to, stage, action }) =>
    type === 'phase' ? to : type === 'decision' && stage === 'request' ? `(${action})` : [],
  );
  expect(story.join(' ')).toBe(
    'reconnaissance (recon) enumeration (probe) (probe) identification exploitation (exploit) identification post_exploitation (exploit) identification reporting exploitation (my_s3cret_word) aborted',
  );
  expect(phases.find(({ to }) => to === 'post_exploitation').why).toBe(
    'a request on H-2, whose action is exploit, after H-1 was exploited',
  );
  expect(phases.slice(-2).map(({ why }) => why)).toEqual([
    'a request, whose action is unknown',
    'the run ended [steps]',
  ]);
});

test('a run that breaks is on record as aborted', async () => {
  const engagement = await engagementAt('L3');
  const onProgress = () => {
    throw new Error('broken');
  };
  await expect(runScript(engagement, survey([]), { onProgress })).rejects.toThrow('broken');
  expect((await logOf(engagement)).slice(-2)).toMatchObject([
    { type: 'phase', to: 'aborted', why: 'the run ended [error]' },
    { type: 'agent_end', cause: 'error' },
  ]);
});

test('the operator reorders and drops hypotheses, whatever the model would choose', async () => {
  const [target, other] = [await site(), await site('127.0.0.2')];
  const engagement = await engagementAt('L3', { in_scope_targets: ['127.0.0.1', '127.0.0.2'] });
  const at = (name) => [`${(name === 'b' ? other : target).url}/${name}`, name];
  const rest = survey([...'abcde'].map(at), { e: [at('e2')], c: [at('c2')] });
  let told = false;
  const script = async (asked) => {
    if (asked.node?.id === 'H-1' && !told) {
      told = true;
      await engagement.must('run', '--first', 'finding:high');
      await engagement.must('run', '--first', 'h-5', '--last', '127.0.0.2', '--drop', 'H-4');
    }
    const reply = rest(asked);
    const grave = reply.tool === 'finding' && asked.node.hypothesis === 'c';
    return grave ? move('finding', { ...reply.input, severity: 'critical' }) : reply;
  };
  const { graph, progress } = await runScript(engagement, script, { reader: false });
  const made = progress.filter(({ outcome, did }) => outcome === 'done' && did.startsWith('GET'));
  expect(made.map(({ did }) => did.split('/').at(-1))).toEqual(['e', 'e2', 'a', 'c', 'c2', 'b']);
  expect(shapeOf(graph)).toContain('H-4 d dropped');
  expect((await engagement.must('log', '--type', 'steer')).stdout).toMatch(/H-4 dropped by \S+/);

  for (const [flag, what, said] of [
    ['--drop', 'H-1', 'Only an open hypothesis'],
    ['--first', 'H-99', 'no hypothesis "H-99"'],
    ['--first', 'finding:grave', 'a severity (finding:high)'],
    ['--last', `${target.url}/a`, 'no port or path'],
  ]) {
    const { status, stderr } = await engagement.remit('run', flag, what);
    expect([status, stderr]).toEqual([2, expect.stringContaining(said)]);
  }
});

test.each([
  ['high', ['a', 'a2', 'b']],
  ['medium', ['a', 'b', 'a2']],
])('if a finding is high, what follows from it goes first: %s', async (severity, order) => {
  const [target, engagement] = [await site(), await engagementAt('L3')];
  const at = (name) => [`${target.url}/${name}`, name];
  const rest = survey([at('a'), at('b')], { a: [at('a2')] });
  await engagement.must('run', '--first', 'finding:high');
  const script = (asked) =>
    asked.phase === 'triage' ? move('finding', { ...rest(asked).input, severity }) : rest(asked);
  await runScript(engagement, script, { reader: false });
  expect(pathsAt(target)).toEqual(order.map((name) => `/${name}`));
});

test('dropping a hypothesis ends its wait for approval, and the run goes on', async () => {
  const [target, engagement] = [await site(), await engagementAt('L2')];
  const onProgress = ({ event, proposal, call }) => {
    if (event !== 'approval') return undefined;
    if (call.endsWith('/a')) return engagement.must('run', '--drop', 'H-1');
    return answerProposal(findEngagement(engagement.folder), proposal, 'approved', { why: 'so' });
  };
  const script = survey([...'ab'].map((name) => [`${target.url}/${name}`, name]));
  const { graph } = await runScript(engagement, script, { reader: false, onProgress });
  expect(shapeOf(graph)).toEqual(['H-1 a dropped', 'H-2 b succeeded F-1']);
  expect(pathsAt(target)).toEqual(['/b']);
});
