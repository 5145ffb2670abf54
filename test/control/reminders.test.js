// When people are told that a proposal has gone unanswered.
import { expect, test } from 'vitest';
import { answerProposal, propose } from '../../src/control/approvals/approvals.js';
import { Reminders } from '../../src/control/approvals/reminders.js';
import { amend, claim, gateAt, heldDate, inForce, raise, recorded } from '../support/gate.js';

const wish = (n, lifetime = 600) => ({ actor: 'agent', targets: [`${n}.lab.test`], lifetime });

/** `toldAt` moves the clock to so many milliseconds after the start, and gives what is told then. */
async function reminding() {
  const open = await inForce();
  const [date, gate] = [heldDate(), await gateAt(open.at)];
  const began = date.now;
  const reminders = new Reminders((meters, work) => gate.state.transact(meters, work));
  let seen = 0;
  async function toldAt(ms) {
    date.now = began + ms;
    await gate.state.refresh();
    await reminders.attend(gate.state.ledger, gate.state.snapshot);
    const alerts = (await recorded(open.at, 'alert')).slice(seen);
    seen += alerts.length;
    return alerts.map(({ message }) => message.replace(/, (and silence|which).*?(Z|no)\./g, ''));
  }
  return { ...open, gate, toldAt };
}

test('each proposal is told of once at half-time, and once when it has expired', async () => {
  const { at, toldAt } = await reminding();
  const [short, long] = [await propose(at, wish(1)), await propose(at, wish(2, 1200))];
  expect(await toldAt(299_999)).toEqual([]);
  expect(await toldAt(300_000)).toEqual([`Proposal ${short.id} is not approved at half-time`]);
  expect(await toldAt(599_999)).toEqual([]);
  expect(await toldAt(600_000)).toEqual([`Proposal ${long.id} is not approved at half-time`]);
  expect(await toldAt(600_001)).toEqual([`Proposal ${short.id} has expired without approval`]);
  expect(await toldAt(1_200_001)).toEqual([`Proposal ${long.id} has expired without approval`]);
  expect(await toldAt(2_000_000)).toEqual([]);
});

test('all that is due goes into one alert, which names ten', async () => {
  const { at, toldAt } = await reminding();
  const ids = [];
  for (let n = 0; n < 21; n++) ids.push((await propose(at, wish(n, n < 10 ? 60 : 600))).id);
  const [over, late] = [ids.slice(0, 10).join(', '), ids.slice(10, 20).join(', ')];
  expect(await toldAt(300_000)).toEqual([
    `Proposals ${late} and 1 more are not approved at half-time Proposals ${over} have expired without approval`,
  ]);
});

test('nothing is told of one that was answered, used, or made under an earlier ROE', async () => {
  const { at, files, gate, toldAt } = await reminding();
  await propose(at, wish(0));
  await amend({ at, files });
  for (const [n, verdict] of ['rejected', 'approved', 'approved'].entries()) {
    const { id } = await propose(at, wish(n));
    await answerProposal(at, id, verdict, { why: 'seen' });
    if (n === 2) expect(await claim(gate, id, wish(n))).toBe(null);
  }
  const { id } = await propose(at, wish(3));
  expect(await toldAt(600_001)).toEqual([`Proposal ${id} has expired without approval`]);
});

test('an alert that is held back as one of too many comes later', async () => {
  const { at, gate, toldAt } = await reminding();
  const { id } = await propose(at, wish(1, 60));
  for (let n = 0; n < 10; n++)
    await raise(gate, { kind: 'unanswered', message: '', subject: `${n}` });
  expect(await toldAt(0)).toHaveLength(10);
  expect(await toldAt(590_000)).toEqual([]);
  expect(await toldAt(619_999)).toEqual([]);
  expect(await toldAt(620_000)).toEqual([`Proposal ${id} has expired without approval`]);
});
