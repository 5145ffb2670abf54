// Against a real mail server on loopback.
import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { SMTPServer } from 'smtp-server';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { channelSettings } from '../../../dist/cli/channel-settings.js';
import { channelsOf, saveChannel } from '../../../dist/ledger/outbox/channels.js';
import { Outbox } from '../../../dist/ledger/outbox/outbox.js';
import { drain, tryOnce } from '../../../dist/monitor/notify/delivery.js';
import { until } from '../../support/load.js';
import { scratch } from '../../support/run.js';
import { engagementWith, raise, stopAt } from './channels.js';

const PASSWORD = 'p@ss/wörd #1%';
const LOGIN = `remit%40lab.test:${encodeURIComponent(PASSWORD)}@`;
let tls;

beforeAll(() => {
  const path = join(scratch(), 'mail.pem');
  const args = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=mail -days 2'.split(' ');
  const own = ['-addext', 'subjectAltName=IP:127.0.0.1', '-keyout', `${path}.key`, '-out', path];
  execFileSync('openssl', [...args, ...own], { stdio: 'pipe' });
  tls = { path, key: readFileSync(`${path}.key`), cert: readFileSync(path) };
});

async function mailServer(options = {}) {
  const [letters, logins] = [[], []];
  const server = new SMTPServer({
    key: tls.key,
    cert: tls.cert,
    authOptional: true,
    allowInsecureAuth: true,
    disableReverseLookup: true,
    hideDSN: false,
    closeTimeout: 100,
    onAuth({ username, password }, { secure }, done) {
      logins.push({ username, password, secure });
      if (password === PASSWORD) done(null, { user: username });
      else done(new Error(`${password} is wrong`));
    },
    async onData(stream, { envelope }, done) {
      const [head, ...body] = (await text(stream)).split('\r\n\r\n');
      letters.push({
        to: envelope.rcptTo.map(({ address }) => address),
        receipts: envelope.rcptTo[0].args.NOTIFY,
        head: head.replaceAll('\r\n ', ' '),
        body: body.join('\n').replaceAll('=\r\n', ''),
      });
      done();
    },
    ...options,
  }).on('error', () => {});
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  return { letters, logins, place: `127.0.0.1:${server.server.address().port}` };
}

const refusal = (responseCode) => Object.assign(new Error('no'), { responseCode });
const listAt = (url, to = ['lead@lab.test']) => ({
  url,
  format: 'email',
  on: ['stops'],
  mail: { from: 'remit@lab.test', to },
});

test('email reaches each role from its least severity, over TLS, and each delivery is on record', async () => {
  const [upgraded, secure] = [await mailServer(), await mailServer({ secure: true })];
  const engagement = await engagementWith();
  const env = { NODE_EXTRA_CA_CERTS: tls.path };
  const remit = (args, input) => engagement.start(args.split(' '), { input, env }).done;
  const said = [
    await remit(
      `notify add smtp://remit%40lab.test@${upgraded.place} --to lead@lab.test,tester@LAB.test`,
      `${PASSWORD}\r\n`,
    ),
    await remit(
      'notify add - --to ciso@lab.test --min-severity critical',
      `smtps://${LOGIN}${secure.place}\n`,
    ),
    await remit('pause'),
    await remit('stop --reason outage'),
  ];
  await until(async () => (await engagement.log('--type', 'delivery')).length === 3);
  const subjects = ({ letters }) => letters.map(({ head }) => /^Subject: (\[.*?\])/m.exec(head)[1]);
  expect(subjects(upgraded)).toEqual(['[HIGH]', '[CRITICAL, action needed]']);
  expect(subjects(secure)).toEqual(['[CRITICAL, action needed]']);
  expect(secure.letters[0]).toMatchObject({ to: ['ciso@lab.test'], receipts: 'SUCCESS,FAILURE' });
  expect(secure.letters[0].head).toMatch(/^Disposition-Notification-To: remit@lab.test/m);
  expect(secure.letters[0].body).toMatch(/STOPPED by .*outage\nWhat to do: Call/);
  const login = { username: 'remit@lab.test', password: PASSWORD, secure: true };
  expect([...upgraded.logins, ...secure.logins]).toEqual([login, login, login]);

  const [{ index }] = await engagement.log('--type', 'stop');
  const told = (await engagement.log('--type', 'delivery')).filter(({ about }) => about === index);
  expect(told.map(({ by, to, error }) => [by, to.join(), error]).sort()).toEqual([
    ['email', 'ciso@lab.test', null],
    ['email', 'lead@lab.test,tester@lab.test', null],
  ]);
  said.push(await remit('notify test'), await remit('notify list'), await remit('log --json'));
  expect(said.map(({ status }) => status)).toEqual(said.map(() => 0));
  expect(said.map(({ output }) => output).join()).not.toMatch(/p(@|%40)ss|smtps?:/);
});

test('an alert still goes by email while another channel hangs', async () => {
  const [silent, server] = [await mailServer({ onConnect() {} }), await mailServer()];
  const engagement = await engagementWith();
  for (const { place } of [silent, server])
    saveChannel(engagement.path('.remit'), { ...listAt(`smtp://${place}`), on: ['alerts'] });
  await raise(engagement, { kind: 'credentials', host: 'a.test', message: 'a.test gave a key' });
  const [{ head, body }] = await until(() => server.letters.length > 0 && server.letters);
  expect(head).toMatch(/^Subject: \[HIGH, action needed\] ACME-TEST: a.test gave a key\./m);
  expect(body).toMatch(/What to do: Do not use them.*kind: credentials/s);
  expect(silent.letters).toEqual([]);
});

test('no password goes to a server without TLS, or with a certificate that does not verify', async () => {
  const [plain, unknown] = [
    await mailServer({ disabledCommands: ['STARTTLS'] }),
    await mailServer(),
  ];
  const errorAt = async (url) => (await tryOnce(listAt(url), stopAt(1))).error;
  expect(await errorAt(`smtp://${LOGIN}${plain.place}`)).toMatch(/would not start TLS/);
  expect(await errorAt(`smtp://${LOGIN}${unknown.place}`)).toMatch(/certificate did not verify/);
  expect([plain, unknown].flatMap(({ logins, letters }) => [...logins, ...letters])).toEqual([]);
  expect(await errorAt(`smtp://${plain.place}`)).toBeNull();
  expect(plain.letters).toHaveLength(1);
});

test('a private CA is kept with its channel, so that any process can send', async () => {
  const [upgraded, secure] = [await mailServer(), await mailServer({ secure: true })];
  const engagement = await engagementWith();
  const add = (url, ...flags) => {
    const args = ['notify', 'add', '-', '--to', 'a@lab.test', '--from', 'b@lab.test', ...flags];
    return engagement.start(args, { input: url }).done;
  };
  await add(`smtps://${LOGIN}${secure.place}`);
  expect((await engagement.remit('notify', 'test')).stdout).toMatch(/did not verify.*--ca/);
  const der = join(scratch(), 'ca.cer');
  writeFileSync(der, new X509Certificate(tls.cert).raw);
  await add(`smtps://${LOGIN}${secure.place}`, '--ca', der);
  await add(`smtp://${upgraded.place}`, '--ca', tls.path);
  rmSync(der);
  await engagement.must('stop');
  await until(() => upgraded.letters.length === 1 && secure.letters.length === 1);

  const plain = await mailServer({ disabledCommands: ['STARTTLS'] });
  const settings = { ...listAt(`smtp://${plain.place}`), ca: [tls.cert.toString()] };
  expect((await tryOnce(settings, stopAt(1))).error).toMatch(/would not start TLS/);
  expect((await add(`smtp://${plain.place}`, '--ca', `${tls.path}.key`)).stderr).toMatch(
    /--ca needs/,
  );
});

test('a reason stays text in the headers', async () => {
  const { place, letters } = await mailServer();
  const { subject } = stopAt(1, 'x\r\nBcc: b@lab.test\r\n');
  await tryOnce(listAt(`smtp://${place}`), { engagement: '=?utf-8?Q?a?=', subject });
  expect(letters).toMatchObject([{ to: ['lead@lab.test'] }]);
  expect(letters[0].head).toContain('x\\u000d\\u000aBcc: b@lab.test');
  expect(letters[0].head).not.toMatch(/^Bcc|=\?/m);
});

test('4xx is tried again, 5xx is not, and a refused recipient is named', async () => {
  const replies = [451, 550];
  const { place, letters } = await mailServer({
    onMailFrom: (_from, _session, done) => done(replies.length ? refusal(replies.shift()) : null),
    onRcptTo: ({ address }, _session, done) => done(/^gone/.test(address) ? refusal(550) : null),
  });
  const folder = scratch();
  saveChannel(folder, listAt(`smtp://${place}`, ['gone@lab.test', 'lead@lab.test']));
  const outbox = new Outbox(channelsOf(folder)[0].folder);
  for (const index of [1, 2]) outbox.put(stopAt(index));
  await drain(outbox, [1, 1, 1]);
  expect(outbox.unrecorded().map((path) => JSON.parse(readFileSync(path)).event)).toMatchObject([
    { about: 1, error: expect.stringMatching(/\(SMTP 550\), after 2 tries$/) },
    { about: 2, error: 'the server refused gone@lab.test', to: ['lead@lab.test'] },
  ]);
  expect(letters).toHaveLength(1);
});

const LIST = { to: ['a@lab.test'], from: 'b@lab.test' };

test.each([
  ['smtps://u:s3cret@127.0.0.1', LIST, /leave the password out/],
  ['smtp://127.0.0.1?requireTLS=false', LIST, /nothing after it/],
  ['smtp://127.0.0.1', { ...LIST, to: undefined }, /needs --to/],
  ['smtp://127.0.0.1', { ...LIST, to: ['a@lab.test\nBcc: s3cret@lab.test'] }, /needs --to/],
  ['smtp://127.0.0.1', { ...LIST, from: undefined }, /needs --from/],
  ['smtp://127.0.0.1', { ...LIST, format: 'slack' }, /is for webhooks/],
  ['smtp://127.0.0.1', { ...LIST, minSeverity: 's3cret' }, /low, medium, high, critical/],
  ['http://127.0.0.1', LIST, /go with a URL/],
])('%s with %j is refused', async (url, flags, cause) => {
  const { message } = await channelSettings(flags, url).catch((error) => error);
  expect(message).toMatch(cause);
  expect(message).not.toContain('s3cret');
});
