// Tools that account for the hosts which were found and not tested.
import { z } from 'zod';
import { maskText } from '../../casework/evidence/secrets.js';
import { skipEvent } from '../../monitor/skips.js';
import { showText } from './target-text.js';
import { next, offset, pageOf, READS, RECORDS, refused, target, tool } from './tool.js';

const HOSTS_SHOWN = 100;
const LINE = 150;

export const addSkip = tool({
  name: 'add_skip',
  title: 'Skip a host',
  description:
    'Records why a host that is in scope goes untested. For a host outside the scope, check is enough. A skip allows and refuses nothing.',
  annotations: RECORDS,
  input: {
    target,
    reason: z.enum(['dead', 'parked', 'duplicate']),
    note: z.string().max(400).optional(),
  },
  output: {},
  async run({ target, reason, note }, client) {
    const event = skipEvent(target, reason, 'agent', note && (await maskText(note)));
    const toolbox = await client.toolbox();
    const answer = await toolbox.check(target);
    if (!answer.allowed && answer.reason !== 'needs_approval') return refused(answer);
    const record = await toolbox.gate.state.record(event);
    if (record !== null) return { outcome: 'ok', record };
    return { outcome: 'refused', reason: 'unrecordable', message: toolbox.gate.state.closure?.[1] };
  },
});

export const readSkips = tool({
  name: 'read_skips',
  title: 'Read what was skipped',
  description:
    'Lists the hosts that were skipped, and why. It can instead list those that are pending (allowed, and not yet reached) or tested.',
  annotations: READS,
  input: { state: z.enum(['skipped', 'pending', 'tested']).default('skipped'), offset },
  output: {
    content: z.string().describe('One host to a line, inside <untrusted>.'),
    total: z.number(),
    next,
  },
  async run({ state, offset }, client) {
    const all = [...(await client.options.statuses())].filter((status) => status.state === state);
    const { page, next } = pageOf(all, offset, HOSTS_SHOWN);
    const lines = page.map(async ({ host, reason, note, incomplete }) => {
      const line = await maskText(
        [host, reason, incomplete && '(incomplete)', note].filter(Boolean).join(' '),
      );
      return line.replace(/\s+/g, ' ').slice(0, LINE);
    });
    const content = await showText('hosts', (await Promise.all(lines)).join('\n'));
    return { outcome: 'ok', content, total: all.length, next };
  },
});
