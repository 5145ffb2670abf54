import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findEngagement } from '../../dist/base/engagement.js';
import { readFindings } from '../../dist/casework/evidence/finding.js';
import { answerProposal } from '../../dist/control/approvals/approvals.js';
import { withLedger } from '../../dist/ledger/open.js';
import { engagementAt, move, runScript, scriptedModel, shapeOf, survey } from '../support/agent.js';
import { jsonLines } from '../support/run.js';
import { startTarget } from '../support/target.js';

const SEED = Number(process.env.KILL_SEED ?? 6);

/** Each hypothesis makes a POST that needs approval, insists on it if it was lost, and then looks. */
function scriptFor({ url }) {
  const place = (name) => [`${url}/${name}`, name];
  const rest = survey([place('a'), place('gone')], {
    a: [place('b'), ['http://127.0.0.2:9/', 'elsewhere']],
    gone: [place('c')],
  });
  return (asked) => {
    const posts = asked.steps.filter(({ did }) => did.startsWith('POST'));
    const settled = posts.length === 2 || posts.some(({ result }) => result.startsWith('HTTP'));
    // A look that was interrupted is the model's to make again.
    const steps = asked.steps.filter(({ result }) => !result.includes('interrupted'));
    if (asked.phase !== 'attempt' || settled) return rest({ ...asked, steps });
    return move('request', { url: asked.node.target, method: 'POST', action: 'exploit' });
  };
}

/** Approves whatever it is asked, so only Remit keeps an action from being made twice. */
const approver = (engagement) => (event) =>
  event.event === 'approval' &&
  answerProposal(findEngagement(engagement.folder), event.proposal, 'approved', {
    why: 'agreed',
  }).catch((error) => expect(error.message).toMatch(/approved|used/));

test('killed at random points, it reaches the same graph and repeats no approved action', async () => {
  let posts = [];
  let onPost = () => {};
  const target = await startTarget(({ method, url }, response) => {
    if (method === 'POST') onPost(posts.push(url));
    response.writeHead(url === '/gone' ? 404 : 200).end('page');
  });
  const script = scriptFor(target);
  const [calm, engagement] = await Promise.all([engagementAt('L3'), engagementAt('L3')]);
  const control = await runScript(calm, script, { onProgress: approver(calm) });
  expect(posts).toEqual(['/a', '/gone', '/b', '/c']);
  posts = [];

  const model = await scriptedModel(script);
  const moments = fc.noBias(fc.tuple(fc.integer({ min: 2, max: 10 }), fc.nat(40)));
  // The first kill comes at the worst moment: the target has the action, and has not answered.
  const points = ['arrival', ...fc.sample(moments, { seed: SEED, numRuns: 8 }), 'never'];
  let [kills, last] = [0, undefined];
  for (const point of points) {
    const { child, done, seen } = engagement.start([
      'run',
      '--json',
      ...model.flags,
      ...engagement.dns,
    ]);
    const kill = () => child.kill('SIGKILL');
    onPost = point === 'arrival' ? kill : () => {};
    const answers = [];
    let heard = 0;
    child.stdout.on('data', () => {
      for (const event of jsonLines(seen.stdout.replace(/[^\n]*$/, '')).slice(heard)) {
        answers.push(approver(engagement)(event));
        if (++heard === point[0]) setTimeout(kill, point[1]);
      }
    });
    last = await done;
    await Promise.all(answers);
    if (last.signal !== 'SIGKILL') break;
    kills++;
  }

  const ending = jsonLines(last.stdout).at(-1);
  expect(ending.cause).toBe('exhausted');
  expect(kills).toBeGreaterThanOrEqual(5);
  expect(shapeOf(ending.graph)).toEqual(shapeOf(control.graph));
  expect(posts).toEqual([...new Set(posts)]);
  expect(posts).toContain('/a');
  expect(await withLedger(findEngagement(engagement.folder), readFindings)).toHaveLength(3);
  const outcomes = (await engagement.log('--type', 'step_end')).map(({ outcome }) => outcome);
  expect(outcomes).toEqual(expect.arrayContaining(['lost', 'refused']));
  await engagement.must('verify');
}, 240_000);

test('a GET that reached the target before a kill is not sent again', async () => {
  let child;
  const target = await startTarget((_, response) =>
    child.killed ? response.end() : child.kill('SIGKILL'),
  );
  const engagement = await engagementAt('L3');
  const model = await scriptedModel(survey([[`${target.url}/delete?id=7`, 'a']]));
  const flags = ['run', '--json', ...model.flags, ...engagement.dns];
  const first = engagement.start(flags);
  child = first.child;
  await first.done;
  await engagement.start(flags).done;
  const outcomes = (await engagement.log('--type', 'step_end')).map(({ outcome }) => outcome);
  expect(outcomes).toContain('interrupted');
  expect(target.requests).toHaveLength(1);
});

test('killed among the calls of one reply, it sends each once', async () => {
  let child;
  const target = await startTarget(({ url }, response) =>
    url === '/b' ? child.kill('SIGKILL') : response.end(),
  );
  const urls = [...'abc'].map((name) => `${target.url}/${name}`);
  const rest = survey([[target.url, 'three']]);
  const model = await scriptedModel((asked) => {
    const left = urls.filter((url) => !asked.steps.some(({ did }) => did.includes(url)));
    if (asked.phase !== 'attempt') return rest(asked);
    if (left.length === 0) return move('conclude', { state: 'failed' });
    return { calls: left.map((url) => move('request', { url })) };
  });
  const engagement = await engagementAt('L3');
  const flags = ['run', '--json', ...model.flags, ...engagement.dns];
  const first = engagement.start(flags);
  child = first.child;
  expect((await first.done).signal).toBe('SIGKILL');
  const results = jsonLines((await engagement.start(flags).done).stdout).filter(({ did }) => did);
  expect(results.slice(0, 2).map(({ outcome }) => outcome)).toEqual(['interrupted', 'done']);
  expect(target.requests.map(({ url }) => url)).toEqual(['/a', '/b', '/c']);
  await engagement.must('verify');
});
