import { expect, test } from 'vitest';
import { ALERT_SPAN_MS, raiseAlert } from '../../src/gate/alerts/alerts.js';
import { gateAt, get, openGate, recorded, turnAt } from '../support/gate.js';

const onAlert = (on_alert) => ({ rules_of_engagement: { on_alert } });
const alert = (host, kind = 'sensitive_data') => ({ kind, host, message: 'card numbers' });
const warrant = (responses = {}, standing = {}) => ({ terms: { onAlert: responses }, standing });

test('an alert is recorded once, whichever gate raises it, and changes nothing by itself', async () => {
  const { at, gate } = await openGate();
  await gate.alert({ ...alert('a.test'), about: 2 });
  await (await gateAt(at)).alert(alert('a.test'));
  expect(await recorded(at, 'alert')).toMatchObject([
    { kind: 'sensitive_data', severity: 'high', host: 'a.test', about: 2, response: 'tell' },
  ]);
  expect(await recorded(at, 'pause')).toEqual([]);
  expect(gate.closure).toBeNull();
});

test('where the ROE says so, an alert pauses or stops every gate', async () => {
  const { at, gate } = await openGate(onAlert({ sensitive_data: 'pause', compromise: 'stop' }));
  const other = await gateAt(at, { impatient: true });
  await gate.alert(alert('a.test'));
  const [{ index }] = await recorded(at, 'alert');
  expect(await recorded(at, 'pause')).toMatchObject([
    { index: index + 1, why: `alert ${index}: card numbers` },
  ]);
  expect((await other.admit(get('http://127.0.0.2/'))).reason).toBe('stopped');
  await gate.alert(alert('a.test', 'compromise'));
  expect(await recorded(at, 'stop')).toHaveLength(1);
});

test('a kind is told ten times in a span, and again in the next', () => {
  const turn = turnAt();
  for (let n = 0; n < 30; n++) raiseAlert(turn, warrant(), alert(`${n}.test`));
  expect(turn.records).toHaveLength(10);
  expect(raiseAlert(turn, warrant(), alert('0.test', 'refusal'))).toBe(10);
  turn.now += ALERT_SPAN_MS - 1;
  expect(raiseAlert(turn, warrant(), alert('0.test'))).toBeNull();
  turn.now += 1;
  expect(raiseAlert(turn, warrant(), alert('0.test'))).toBe(11);
});

test('that limit never holds back a pause, and a pause in force is not recorded again', () => {
  const turn = turnAt();
  const responses = { sensitive_data: 'pause' };
  for (let n = 0; n < 10; n++)
    raiseAlert(turn, warrant(responses, { pause: {} }), alert(`${n}.test`));
  raiseAlert(turn, warrant(responses), alert('new.test'));
  expect(turn.records.map(({ type }) => type)).toEqual([...Array(11).fill('alert'), 'pause']);
});
