// Which alerts are recorded, how often, and what they do to testing.
import { expect, test } from 'vitest';
import { ALERT_SPAN_MS, alertMeter, JustAlerted, raiseAlert } from '../../src/control/alerts.js';
import {
  append,
  beforeNextWrite,
  begin,
  closeGate,
  gateAt,
  get,
  heldClock,
  heldTimers,
  monitorOf,
  openGate,
  raise,
  recorded,
  turnAt,
} from '../support/gate.js';
import { sleep } from '../support/load.js';

const onAlert = (on_alert) => ({ rules_of_engagement: { on_alert } });
const alert = (host, kind = 'sensitive_data') => ({ kind, host, message: 'card numbers' });
const snapshot = (responses = {}, controlState = {}) => ({
  terms: { onAlert: responses },
  controlState,
});

test('an alert is recorded once, whichever gate raises it, and changes nothing by itself', async () => {
  const { at, gate } = await openGate();
  await raise(gate, { ...alert('a.test'), about: 2 });
  await raise(await gateAt(at), alert('a.test'));
  expect(await recorded(at, 'alert')).toMatchObject([
    { kind: 'sensitive_data', severity: 'high', host: 'a.test', about: 2, response: 'tell' },
  ]);
  expect(await recorded(at, 'pause')).toEqual([]);
  expect(gate.state.closure).toBeNull();
});

test('where the ROE says so, an alert pauses or stops every gate', async () => {
  const { at, gate } = await openGate(onAlert({ sensitive_data: 'pause', compromise: 'stop' }));
  const other = await gateAt(at, { impatient: true });
  await raise(gate, alert('a.test'));
  const [{ index }] = await recorded(at, 'alert');
  expect(await recorded(at, 'pause')).toMatchObject([
    { index: index + 1, why: `alert ${index}: card numbers` },
  ]);
  expect((await other.admit(get('http://127.0.0.2/'))).reason).toBe('stopped');
  await raise(gate, alert('a.test', 'compromise'));
  expect(await recorded(at, 'stop')).toHaveLength(1);
});

test('a slight kind is raised ten times in a span, and again in the next', () => {
  const tx = turnAt();
  for (let n = 0; n < 30; n++) raiseAlert(tx, snapshot(), alert(`${n}.test`, 'redirects'));
  expect(tx.records).toHaveLength(10);
  expect(raiseAlert(tx, snapshot(), alert('0.test', 'refusal'))).toBe(10);
  tx.now += ALERT_SPAN_MS - 1;
  expect(raiseAlert(tx, snapshot(), alert('0.test', 'redirects'))).toBeNull();
  tx.now += 1;
  expect(raiseAlert(tx, snapshot(), alert('0.test', 'redirects'))).toBe(11);
});

test('a grave kind is recorded for every host, and told ten times in each span', () => {
  const tx = turnAt();
  const raiseFor = (host) => raiseAlert(tx, snapshot(), alert(host, 'compromise'));
  for (let n = 0; n < 10; n++) raiseFor(`${n}.test`);
  tx.now += 1;
  for (let n = 10; n < 500; n++) raiseFor(`${n}.test`);
  expect([raiseFor('0.test'), raiseFor('499.test')]).toEqual([null, null]);
  expect(tx.meter(alertMeter('compromise')).length).toBeLessThan(8000);
  tx.now += ALERT_SPAN_MS - 1;
  raiseFor('later.test');
  expect(tx.records.map(({ quiet }) => quiet ?? false)).toEqual([
    ...Array(10).fill(false),
    ...Array(490).fill(true),
    false,
  ]);
});

test('that limit never holds back a pause, and a pause in force is not recorded again', () => {
  const tx = turnAt();
  const responses = { sensitive_data: 'pause' };
  for (let n = 0; n < 10; n++)
    raiseAlert(tx, snapshot(responses, { pause: {} }), alert(`${n}.test`));
  raiseAlert(tx, snapshot(responses), alert('new.test'));
  expect(tx.records.map(({ type }) => type)).toEqual([...Array(11).fill('alert'), 'pause']);
});

test('a span is ten minutes, and a process asks the ledger ten times a second for a slight kind', () => {
  const [clock, just] = [heldClock(), new JustAlerted()];
  const admitted = (response) =>
    Array.from({ length: 12 }, (_, n) => alert(`${n}.test`, 'redirects')).filter((each) =>
      just.admits(each, response),
    ).length;
  expect([ALERT_SPAN_MS, admitted(), admitted('pause')]).toEqual([600_000, 10, 2]);
  clock.now += 999;
  expect(admitted('pause')).toBe(0);
  clock.now += 1;
  expect(admitted()).toBe(10);
});

test('an alert that nobody waits for is not lost at the close', async () => {
  const { at, gate } = await openGate();
  beforeNextWrite(() => sleep(50));
  void raise(gate, alert('a.test'));
  await closeGate(gate);
  expect(await recorded(at, 'alert')).toHaveLength(1);
});

const SHELL = '<title>c99shell</title>';
const received = (text) => ({ head: '', body: Buffer.from(text), sent: () => '' });

test("each kind of sign in a capture raises one alert, and a command's echo of it none", async () => {
  const { at, gate } = await openGate();
  const marking = 'TOP SECRET//NOFORN';
  const mail = Array.from({ length: 60 }, (_, n) => `person${n}@acme.com`).join(' ');
  const key = `-----BEGIN RSA PRIVATE KEY-----\n${'MIIEpAIB'.repeat(16)}`;
  const capture = async (texts, host) => {
    const about = { kind: 'http', of: 1, host };
    const id = await gate.capture({
      about,
      bytes: Buffer.from('seen'),
      received: received(texts.join('\n')),
    });
    await monitorOf(gate).alerts.recorded;
    return id;
  };
  const first = await capture([marking, key, mail], 'a.test');
  await capture([key], 'b.test');
  const last = await capture([marking, SHELL]);
  expect(await recorded(at, 'alert')).toMatchObject([
    {
      ...{ kind: 'sensitive_data', host: 'a.test', about: first },
      message: `An answer from a.test seems to hold regulated data: many people's email addresses, a classification marking. See evidence ${first}.`,
    },
    { kind: 'credentials', host: 'a.test' },
    { kind: 'credentials', host: 'b.test' },
    {
      message: `A command's output shows signs of an earlier break-in: a web shell's title. See evidence ${last}.`,
    },
  ]);
});

test('a sign in a capture that is not kept raises its alert all the same', async () => {
  const { at, gate } = await openGate({ evidence_rules: { capture: false } });
  void gate.capture({
    about: { kind: 'http', of: 1 },
    bytes: Buffer.from('seen'),
    received: received(SHELL),
  });
  await closeGate(gate);
  expect((await recorded(at, 'alert'))[0].message).toContain('No evidence was kept.');
});

test("a sign in a run's capture pauses testing without waiting for a request or a tick", async () => {
  const { at, gate } = await openGate(onAlert({ compromise: 'pause' }));
  heldTimers();
  await begin(gate);
  void gate.capture({
    about: { kind: 'http', of: 1 },
    bytes: Buffer.from('seen'),
    received: received(SHELL),
  });
  await monitorOf(gate).alerts.recorded;
  expect(await recorded(at, 'pause')).toHaveLength(1);
});

test('alerts that were answered do not crowd out a new one that pauses', async () => {
  const { gate, at } = await openGate({ rules_of_engagement: { on_alert: { refusal: 'pause' } } });
  const alert = (host) => raise(gate, { kind: 'refusal', host, message: host });
  const known = Array.from({ length: 10 }, (_, n) => `host${n}.lab.test`);
  await Promise.all(known.map(alert));
  await append(at, { type: 'resume', why: 'looked at' });
  await gate.state.refresh();
  await Promise.all([...known, 'new.lab.test'].map(alert));
  expect((await recorded(at, 'pause')).map(({ why }) => why.split(': ')[1])).toEqual([
    'host0.lab.test',
    'new.lab.test',
  ]);
});
