import { expect, test } from 'vitest';
import { engagementAt } from '../../../dist/base/engagement.js';
import { alertMeter, raiseAlert } from '../../../dist/control/alerts.js';
import { Gate } from '../../../dist/gate/gate.js';
import { engagementWith, raise, receiver } from './channels.js';

test('a channel hears of a halt once, whichever topics it has', async () => {
  const engagement = await engagementWith();
  const [both, one] = [await receiver(), await receiver()];
  await engagement.must('notify', 'add', both.url, '--on', 'alerts,distress');
  await engagement.must('notify', 'add', one.url, '--on', 'distress');
  const gate = await Gate.open(engagementAt(engagement.folder), { door: 'library' });
  await gate.state.transact([alertMeter('distress')], (turn, snapshot) => {
    const halt = (host) =>
      turn.append({ type: 'distress', host, state: 'halted', signal: 'errors' });
    const host = 'alerted.test';
    raiseAlert(turn, snapshot, { kind: 'distress', host, about: halt(host), message: 'halted' });
    halt('unalerted.test');
  });
  await gate.close();
  const heard = () =>
    [both, one].map(({ messages }) => messages.map((m) => `${m.event} ${m.host}`));
  await expect.poll(heard, { timeout: 20_000 }).toEqual([
    ['alert alerted.test', 'distress unalerted.test'],
    ['distress alerted.test', 'distress unalerted.test'],
  ]);
});

test('of twelve hosts with a ransom note, ten are told and all are listed', async () => {
  const [engagement, hook] = [await engagementWith(), await receiver()];
  await engagement.must('notify', 'add', hook.url);
  const hosts = Array.from({ length: 12 }, (_, n) => `h${n}.test`);
  await raise(engagement, ...hosts.map((host) => ({ kind: 'compromise', host, message: host })));
  await engagement.must('stop');
  await expect
    .poll(() => hook.messages.map(({ host, event }) => host ?? event), { timeout: 20_000 })
    .toEqual([...hosts.slice(0, 10), 'stop']);
  expect((await engagement.log('--type', 'alert')).map(({ host }) => host)).toEqual(hosts);
});
