// An approval that nothing could use is refused, with the cause.
import { expect, onTestFinished, test } from 'vitest';
import { findEngagement } from '../../dist/base/engagement.js';
import { answerProposal, propose, readProposal } from '../../dist/control/approvals/approvals.js';
import { Engagement } from '../support/engagement.js';
import { append } from '../support/fill-ledger.js';
import { getThrough } from '../support/load.js';
import { startTarget } from '../support/target.js';

test.each(['ends', 'is killed', 'ends within a door that stays'])(
  'a proposal expires when its run %s',
  async (how) => {
    const engagement = await Engagement.authorized({
      type: 'lab',
      in_scope_targets: ['127.0.0.1'],
    });
    const [files, target] = [findEngagement(engagement.folder), await startTarget()];
    const proxy = await engagement.proxy('--agent', '--action', 'exploit');
    onTestFinished(proxy.end);
    await getThrough(proxy, target.url);
    const [{ id, run, state }] = await engagement.json('approvals');
    expect(state).toBe('pending');

    if (how === 'ends within a door that stays')
      await append(engagement, 1, () => ({ type: 'run_end', run, status: 0 }));
    else {
      proxy.child.kill(how === 'ends' ? 'SIGTERM' : 'SIGKILL');
      await proxy.done;
    }
    expect((await readProposal(files, id)).state).toBe('expired');
    await expect(answerProposal(files, id, 'approved', { why: 'late' })).rejects.toThrow(
      /run that made proposal \d+ has ended/,
    );
    expect(await engagement.log('--type', 'approval')).toEqual([]);
  },
);

test('an approval is narrowed only to what is in scope', async () => {
  const engagement = await Engagement.authorized({
    in_scope_targets: ['*.lab.test', '192.0.2.0/25', 'shop.test:443'],
    out_of_scope_targets: ['pay.lab.test', '192.0.2.64/26'],
  });
  const files = findEngagement(engagement.folder);
  const { id } = await propose(files, { actor: 'agent', targets: [], command: ['curl'] });
  const narrow = (...only) => answerProposal(files, id, 'approved', { why: 'agreed', only });
  for (const outside of [
    'elsewhere.test',
    'pay.lab.test',
    'shop.test:22',
    '*.elsewhere.test',
    '198.51.100.0/24',
    '192.0.2.70-192.0.2.80',
  ])
    await expect(narrow('app.lab.test', outside), outside).rejects.toThrow('out of scope');
  const inside = [
    'app.lab.test:443',
    'shop.test',
    '*.eu.lab.test',
    '192.0.2.0/28',
    '192.0.2.1-192.0.2.9',
  ];
  expect((await narrow(...inside)).approvals).toMatchObject([{ only: inside }]);
});
