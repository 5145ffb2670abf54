// A bundle whose requests were sent at given times in November 2025, and log lines to go with it.
import { Engagement, UNLIMITED } from '../support/engagement.js';
import { decision } from '../support/fill-ledger.js';
import { bundleOf, forge } from './proof.js';

export const TESTER = '203.0.113.7';
const START = '2025-11-01T00:00:00.000Z';

/** `requests` are pairs of a host and a time. */
export async function bundleWith(requests) {
  const engagement = await Engagement.authorized({
    ...UNLIMITED,
    in_scope_targets: ['app.lab.test', 'api.lab.test'],
    time_window: { start: START, end: new Date(Date.now() + 7_200_000).toISOString() },
  });
  const honest = await bundleOf(engagement);
  const { roe, operator, machine } = honest.records.find(({ type }) => type === 'authorization');
  const sent = requests.map(([host, time]) => ({
    ...decision({ host, rule: host, roe, address: '192.0.2.10', tool: 'curl' }),
    operator,
    machine,
    time: new Date(time).toISOString(),
    scope_ref: `${host}::probe::${new Date(time).toISOString()}`,
  }));
  const records = [...honest.records.map((record) => ({ ...record, time: START })), ...sent];
  return { text: forge(engagement, { ...honest, records }), key: engagement.key.line };
}

export function logLine(client, time) {
  const [, day, month, year, clock] = new Date(time).toUTCString().split(' ');
  return `${client} - - [${day}/${month}/${year}:${clock} +0000] "GET / HTTP/1.1" 200 5 "-" "curl"\n`;
}
