import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import dns from 'dns-packet';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { engagementAt } from '../../dist/base/engagement.js';
import { Coverage } from '../../dist/casework/report/coverage.js';
import { Gate } from '../../dist/gate/gate.js';
import { Contacts } from '../../dist/monitor/contacts.js';
import { recordDiscovery } from '../../dist/monitor/skips.js';
import { Engagement } from '../support/engagement.js';
import { getThrough, sleep } from '../support/load.js';
import { jsonLines } from '../support/run.js';
import { startTarget } from '../support/target.js';

const SCOPE = {
  in_scope_targets: [{ host: '*.lab.test', resolves_to: ['127.0.0.0/8'] }, 'db.shop.test:5432'],
  out_of_scope_targets: ['billing.lab.test'],
  supporting_hosts: [{ host: 'login.idp.test', reason: 'single sign-on' }],
};

/** Each listed host's reason, or else its state. */
async function fates(engagement) {
  const lists = [[], ['--pending'], ['--tested']].map(async (flags) =>
    jsonLines((await engagement.must('skips', '--json', ...flags)).stdout).slice(0, -1),
  );
  const all = (await Promise.all(lists)).flat();
  return Object.fromEntries(
    all.map(({ host, repeat, reason, state }) => [
      repeat ? `${host} again` : host,
      reason ?? state,
    ]),
  );
}

/** `gone` has no address, `sale` is parked, and any other name is this machine. */
async function nameServer() {
  const socket = createSocket('udp4').on('message', (bytes, { port, address }) => {
    const { id, questions } = dns.decode(bytes);
    const [{ name, type }] = questions;
    const data = '1.parkingcrew.net';
    const answers = [];
    if (name.startsWith('sale.')) answers.push({ type: 'CNAME', name, data });
    else if (type === 'A' && !name.startsWith('gone.'))
      answers.push({ type, name, data: '127.0.0.1' });
    const flags = name.startsWith('gone.') ? 3 : 0;
    socket.send(dns.encode({ type: 'response', id, flags, questions, answers }), port, address);
  });
  await once(socket.bind(0, '127.0.0.1'), 'listening');
  onTestFinished(() => socket.close());
  return ['--resolver', `127.0.0.1:${socket.address().port}`];
}

test('every host that a door was asked about has one fate', async () => {
  const [site, shut] = [await startTarget(), await startTarget()];
  await shut.close();
  const engagement = await Engagement.authorized(SCOPE);
  const input = 'web.lab.test\ngone.lab.test\nlater.lab.test\nbilling.lab.test\nnot one\n';
  await engagement.start(['filter'], { input }).done;
  await engagement.remit('check', 'login.idp.test', 'db.shop.test:5432', 'db.shop.test:22');
  await engagement.remit('check', '--action', 'dos', 'flood.lab.test');
  const resolver = await nameServer();
  for (let round = 0; round < 2; round++) {
    const proxy = await engagement.proxy(...resolver);
    for (const name of ['web', 'gone', 'sale'])
      await getThrough(proxy, site.url.replace('127.0.0.1', `${name}.lab.test`));
    await getThrough(proxy, shut.url.replace('127.0.0.1', 'shut.lab.test'));
    await proxy.end();
  }
  expect(site.requests).toHaveLength(2);
  expect(await fates(engagement)).toEqual({
    'web.lab.test': 'tested',
    'shut.lab.test': 'tested',
    'gone.lab.test': 'dead',
    'sale.lab.test': 'parked',
    'billing.lab.test': 'out_of_scope',
    'flood.lab.test': 'needs_approval',
    'later.lab.test': 'pending',
    'db.shop.test': 'pending',
  });
  expect(await engagement.log('--type', 'skip', '--target', 'gone.lab.test')).toHaveLength(1);
  expect(await engagement.log('--type', 'reached')).toHaveLength(2);
  expect((await engagement.must('skips', '--reason', 'dead')).stdout).toMatch(
    /^gone\.lab\.test +dead .*\n.*1 malformed\.\n.*\n8 discovered = 2 tested \+ 4 skipped \+ 2 pending\n$/,
  );
  await engagement.must('verify');
});

test("a sandboxed tool's lookup shows a name to be dead or parked", async () => {
  const engagement = await Engagement.authorized(SCOPE);
  const script = 'for name in gone sale web; do getent ahostsv4 $name.lab.test.; done';
  await engagement.sh(script, ...(await nameServer()));
  expect(await fates(engagement)).toEqual({
    'gone.lab.test': 'dead',
    'sale.lab.test': 'parked',
    'web.lab.test': 'pending',
  });
});

test("silence and no route are dead; this machine's faults and a cut are not", async () => {
  const engagement = await Engagement.authorized(SCOPE);
  const gate = await Gate.open(engagementAt(engagement.folder), { door: 'check' });
  const contacts = new Contacts(gate.state);
  const dial = async (name, outcome) =>
    contacts.follow({
      permit: await recordDiscovery(gate, `${name}.lab.test:80`),
      failure: outcome,
    });
  await dial('silent', { failed: 'silent' });
  await dial('far', { failed: 'unreachable', code: 'EHOSTUNREACH' });
  await dial('local', { failed: 'unreachable', code: 'EMFILE' });
  await dial('cut', { failed: 'unreachable', code: '' });
  await dial('mixed', { failed: 'silent' });
  await dial('mixed', { failed: 'closed' });
  void dial('slow', new Promise(() => {}));
  await recordDiscovery(gate, 'https://copy.lab.test/a', { reason: 'duplicate', by: 'agent' });
  await recordDiscovery(gate, 'elsewhere.test', { reason: 'parked' });
  await sleep(1100);
  contacts.giveUpDials();
  await contacts.saved;
  await gate.close();
  expect(await fates(engagement)).toEqual({
    'silent.lab.test': 'dead',
    'far.lab.test': 'dead',
    'slow.lab.test': 'dead',
    'local.lab.test': 'pending',
    'cut.lab.test': 'pending',
    'mixed.lab.test': 'tested',
    'copy.lab.test': 'duplicate',
    'elsewhere.test': 'out_of_scope',
  });
});

test('filter --unique passes each target once in a run, and the host stays pending', async () => {
  const engagement = await Engagement.authorized(SCOPE);
  const kept = ['a.lab.test', 'https://b.lab.test/?x=1', 'https://b.lab.test/?x=2'];
  const input = [...kept, 'A.lab.test.', 'a.lab.test', 'https://b.lab.test:443/?x=1#y'].join('\n');
  for (const flags of [[], [], ['--roe', engagement.path('roe.yaml')]]) {
    const result = await engagement.start(['filter', '--unique', ...flags], { input }).done;
    expect(result).toMatchObject({ status: 0, stdout: `${kept.join('\n')}\n` });
    expect(result.stderr).toContain('3 duplicates');
  }
  expect(await engagement.log('--type', 'skip')).toHaveLength(2);
  expect(await fates(engagement)).toEqual({
    'a.lab.test': 'pending',
    'b.lab.test': 'pending',
    'a.lab.test again': 'duplicate',
    'b.lab.test again': 'duplicate',
  });
});

test('skips add records a judgement as text, and refuses bad input', async () => {
  const engagement = await Engagement.authorized(SCOPE);
  const add = (...args) => engagement.remit('skips', 'add', ...args);
  await add('https://Old.lab.test/x', '--reason', 'parked', '--note', 'for \x1b[2Jsale');
  await engagement.remit('check', 'old.lab.test', 'login.idp.test');
  for (const bad of [
    ['a.lab.test'],
    ['a.lab.test', '--reason', 'boring'],
    ['*.lab.test', '--reason', 'dead'],
    ['login.idp.test', '--reason', 'dead'],
    ['a.lab.test', '--reason', 'dead', '--note', 'x'.repeat(501)],
  ])
    expect((await add(...bad)).status, bad.join(' ')).toBe(2);
  const { stdout } = await engagement.must('skips');
  expect(stdout).toContain('old.lab.test  parked  for \\u001b[2Jsale\n');
  expect(stdout).toContain('1 discovered = 0 tested + 1 skipped + 0 pending');
});

test('discovered = tested + skipped + pending after every record', () => {
  const host = fc.constantFrom('a.test', 'b.test', 'c.test', 'd.test', '[::1]', '192.0.2.1');
  const stage = fc.constantFrom('ask', 'lookup', 'connect', 'request', 'stream', 'passthrough');
  const of = (type, fields) => fc.record({ type: fc.constant(type), ...fields });
  const roe = fc.constantFrom('one', 'two');
  const refusal = fc.constantFrom('out_of_scope', 'over_budget', 'stopped', 'forbidden');
  const ok = fc.constant('ok');
  const event = fc.oneof(
    of('decision', { host, stage, roe, reason: ok }),
    of('decision', { host: fc.option(host), stage, roe, reason: refusal }),
    of('decision', {
      host: fc.constant('sso.test'),
      stage,
      reason: ok,
      role: fc.constant('supporting'),
    }),
    of('skip', {
      host,
      reason: fc.constantFrom('dead', 'parked'),
      by: fc.constantFrom('remit', 'person'),
    }),
    of('skip', { host, reason: fc.constant('duplicate'), repeat: fc.constant(true) }),
    of('reached', { host }),
  );
  const hosts = (events, wanted) => new Set(events.filter(wanted).map((each) => each.host));
  const carried = ({ type, reason, stage }) =>
    type === 'reached' || (reason === 'ok' && ['request', 'stream'].includes(stage));
  const property = fc.property(fc.array(event, { maxLength: 40, size: 'max' }), (events) => {
    const coverage = new Coverage();
    events.forEach((each, index) => {
      coverage.add({ ...each, index });
      const past = events.slice(0, index + 1).filter(({ host }) => host && host !== 'sso.test');
      const all = hosts(past, ({ repeat }) => !repeat);
      const repeats = hosts(past, ({ repeat }) => repeat).size;
      const tested = hosts(past, carried);
      const noted = hosts(past, ({ type, repeat }) => type === 'skip' && !repeat);
      const pending = [...all].filter((name) => {
        if (tested.has(name) || noted.has(name)) return false;
        const own = past.filter((one) => one.host === name && !one.repeat);
        const at = own.findLastIndex(({ reason }) => reason === 'ok');
        const partial = ({ reason, roe }) => reason === 'out_of_scope' && roe === own[at].roe;
        return at >= 0 && own.slice(at + 1).every(partial);
      });
      const totals = coverage.totals();
      expect([totals.discovered, totals.tested, totals.pending]).toEqual([
        all.size + repeats,
        tested.size,
        pending.length,
      ]);
      expect(totals.tested + totals.skipped + totals.pending).toBe(all.size + repeats);
      expect(Object.values(totals.reasons).reduce((a, b) => a + b, 0)).toBe(totals.skipped);
    });
  });
  fc.assert(property, { seed: 6, numRuns: 300 });
});
