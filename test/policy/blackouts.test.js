import { expect, test } from 'vitest';
import { Draft } from '../../dist/policy/roe/draft.js';
import { inBlackout, nextBlackout } from '../../dist/policy/scope/window.js';

const draftWith = (...blackouts) =>
  new Draft('roe.yaml', JSON.stringify({ rules_of_engagement: { blackouts } }));
const zone = 'Europe/Berlin';
const minuteOf = (time) => new Date(time).toISOString().slice(5, 16);

// In 2026 Berlin skips 02:00 to 03:00 on 29 March, and repeats it on 25 October.
test.each([
  [
    { start: '2026-06-05 18:00', end: '2026-06-08T06:00', zone },
    '06-01',
    '06-05T16:00',
    '06-08T04:00',
  ],
  [{ start: '2026-03-29', end: '2026-03-29', zone }, '03-01', '03-28T23:00', '03-29T22:00'],
  [
    { start: '2026-10-25 02:30', end: '2026-10-25 02:30', zone },
    '10-01',
    '10-25T00:30',
    '10-25T01:30',
  ],
  [{ from: '02:15', to: '02:45', zone }, '03-29', '03-29T00:15', '03-29T01:45'],
  [{ from: '02:15', to: '02:45', zone }, '10-25', '10-25T00:15', '10-25T01:45'],
  [{ days: ['sat'], from: '22:00', to: '06:00', zone }, '03-23', '03-28T21:00', '03-29T04:00'],
  [{ days: ['sat'], from: '22:00', to: '06:00', zone }, '10-19', '10-24T20:00', '10-25T05:00'],
  [{ days: ['sat', 'sun'], zone }, '10-20', '10-23T22:00', '10-25T23:00'],
  [{ days: ['sun'], zone: 'America/Santiago' }, '09-01', '09-06T03:00', '09-07T03:00'],
  [
    { days: ['mon'], from: '09:00', to: '17:00', zone: 'Asia/Kathmandu' },
    '06-02',
    '06-08T03:15',
    '06-08T11:15',
  ],
])('%j, asked on %s, runs from %s to %s UTC', (blackout, day, start, end) => {
  const { blackouts } = draftWith(blackout).terms;
  const next = nextBlackout(blackouts, Date.parse(`2026-${day}`));
  expect([minuteOf(next.start), minuteOf(next.end + 1)]).toEqual([start, end]);
  const edges = [next.start - 1, next.start, next.end, next.end + 1];
  expect(edges.map((time) => inBlackout(blackouts[0], time))).toEqual([false, true, true, false]);
});

test.each([
  'UTC',
  'Pacific/Kiritimati',
  'Pacific/Pago_Pago',
  'Australia/Lord_Howe',
  'America/St_Johns',
])('for a year, a blackout past midnight agrees with the clocks in %s', (timeZone) => {
  const [blackout] = draftWith({ days: ['sat'], from: '22:00', to: '21:00', zone: timeZone }).terms
    .blackouts;
  const clock = new Intl.DateTimeFormat('en-GB', { timeZone, weekday: 'short', hour: '2-digit' });
  const wrong = [];
  for (let time = Date.parse('2026-01-01'); time < Date.parse('2027-01-01'); time += 47 * 60_000) {
    const [day, hour] = clock.format(time).split(/\W+/);
    const expected = (day === 'Sat' && hour >= 22) || (day === 'Sun' && hour < 21);
    if (inBlackout(blackout, time) !== expected) wrong.push(minuteOf(time));
  }
  expect(wrong).toEqual([]);
});

test.each([
  [{ start: '2026-06-05T18:00Z', end: '2026-06-06 06:00', zone }, /no "Z" or offset/],
  [{ start: '2026-02-30 18:00', end: '2026-06-06 06:00', zone }, /2026-02-30/],
  [{ start: '2026-06-07', end: '2026-06-06', zone }, /before the start/],
  [{ start: '2026-06-05', end: '2026-06-06', zone: 'Europe/Berlim' }, /not a known time zone/],
])('%j is an error, and meanwhile always applies', (blackout, message) => {
  const draft = draftWith(blackout);
  expect(
    draft
      .faults()
      .map((fault) => fault.message)
      .join(),
  ).toMatch(message);
  expect(inBlackout(draft.terms.blackouts[0], 0)).toBe(true);
});
