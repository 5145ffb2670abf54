// Runs Remit's own agent in this process, against the scripted model server.
import { onTestFinished } from 'vitest';
import { runAgent } from '../../dist/agent/loop.js';
import { openModel } from '../../dist/agent/models.js';
import { findEngagement } from '../../dist/base/engagement.js';
import { NO_REASONING, startScriptedModel } from '../../dist/demo/scripted-model.js';
import { Toolbox } from '../../dist/doors/toolbox/toolbox.js';
import { Engagement, UNLIMITED } from './engagement.js';

export const engagementAt = (max_autonomy, fields = {}) =>
  Engagement.authorized({
    type: 'lab',
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { ...UNLIMITED.rules_of_engagement, max_autonomy },
    ...fields,
  });

export const move = (tool, input = {}) => ({
  tool,
  input: { reason: `to ${tool}`, ...NO_REASONING, ...input },
});

/** For the length of one test. `asked` holds every request that it was sent. */
export async function scriptedModel(script) {
  const asked = [];
  const server = await startScriptedModel((each) => {
    asked.push(each);
    return script(each);
  });
  onTestFinished(server.close);
  return { ...server, asked, flags: ['--model', server.model, '--base-url', server.url] };
}

/** Gives the ending, with the run's `progress` and what the model was `asked`. */
export async function runScript(engagement, script, { reader = true, ...options } = {}) {
  const server = await scriptedModel(script);
  const actor = options.actor ?? (await openModel(server.model, server.url, {}));
  const toolbox = await Toolbox.open(findEngagement(engagement.folder), {
    door: 'run',
    actor: 'agent',
    work: engagement.work,
    resolver: '127.0.0.1:9',
  });
  const progress = [];
  const onProgress = (event) => {
    progress.push(event);
    options.onProgress?.(event);
  };
  try {
    const models = { actor, reader: reader ? actor : null };
    const ending = await runAgent({ retryMs: 1, ...options, ...models, toolbox, onProgress });
    return { ...ending, progress, asked: server.asked };
  } finally {
    await toolbox.close();
  }
}

/**
 * A script that tests each of `roots`, as `[target, hypothesis]`, with one GET. A 200 is a success
 * and a finding. `next` gives a hypothesis's children.
 */
export const survey =
  (roots, next = {}) =>
  ({ phase, node, steps }) => {
    if (phase === 'reader') return { text: '{"services":["http"]}' };
    if (phase === 'report') return move('report');
    if (phase === 'triage')
      return move('finding', { title: node.hypothesis, severity: 'low', evidence: node.evidence });
    if (phase === 'attempt') {
      const answer = steps.findLast(({ did }) => did.startsWith('GET'))?.result;
      if (!answer || answer.startsWith('Noted')) return move('request', { url: node.target });
      return move('conclude', { state: answer.startsWith('HTTP 200') ? 'succeeded' : 'failed' });
    }
    const listed = node ? (next[node.hypothesis] ?? []) : roots;
    const hypotheses = listed.map(([target, hypothesis]) => ({ target, hypothesis }));
    return move('hypothesize', { hypotheses });
  };

export const shapeOf = (graph) =>
  graph.map(({ id, parent, relation, hypothesis, state, finding }) =>
    [id, relation, parent, hypothesis, state, finding].filter(Boolean).join(' '),
  );
