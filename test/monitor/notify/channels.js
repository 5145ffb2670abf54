// Engagements whose senders end with the test, and things to tell them of.
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { engagementAt } from '../../../dist/base/engagement.js';
import { Gate } from '../../../dist/gate/gate.js';
import { channelsOf, removeChannel } from '../../../dist/ledger/outbox/channels.js';
import { Monitor } from '../../../dist/monitor/monitor.js';
import { Engagement } from '../../support/engagement.js';
import { startTarget } from '../../support/target.js';

export const SECRET = '/services/T0/s3cret';

export async function receiver(answer = (response) => response.end()) {
  const messages = [];
  const server = await startTarget(async (request, response) => {
    messages.push(JSON.parse(await text(request)));
    answer(response, messages.length);
  });
  return { ...server, messages, url: server.url + SECRET };
}

export async function engagementWith(fields) {
  const engagement = await Engagement.authorized(fields);
  onTestFinished(() => channelsOf(engagement.path('.remit')).forEach(removeChannel));
  return engagement;
}

export async function raise({ folder }, ...alerts) {
  const monitor = new Monitor(await Gate.open(engagementAt(folder), { door: 'library' }));
  for (const alert of alerts) await monitor.alerts.raise(alert);
  await monitor.close();
}

export const stopAt = (index, why = 'x') => ({
  engagement: 'E',
  subject: { type: 'stop', index, time: new Date().toISOString(), operator: 'op', why },
});
