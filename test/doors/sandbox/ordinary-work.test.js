import { realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { LedgerKeys } from '../../../src/ledger/keys.js';
import { CHROMIUM, NO_CHROMIUM } from '../../support/chromium.js';
import { Engagement } from '../../support/engagement.js';
import { ADDRESS, LAB_ROE, startLab } from '../../support/lab.js';
import { PROJECT } from '../../support/run.js';

let lab;
let engagement;

beforeAll(async () => {
  lab = await startLab();
  engagement = await Engagement.authorized(LAB_ROE, lab);
});
beforeEach(async () => {
  await lab.seen();
});
afterAll(() => lab?.stop());

test('Chromium logs in through a supporting single-sign-on host', async (context) => {
  context.skip(!CHROMIUM, NO_CHROMIUM);
  const playwright = realpathSync(join(PROJECT, 'node_modules/playwright-core'));
  const program = `
    const browser = await require("${playwright}").chromium.launch({ executablePath: "${CHROMIUM}" });
    const page = await browser.newPage();
    await page.goto("https://app.lab.test/account");
    await page.fill("input", "tester");
    await page.click("button");
    console.log(await page.textContent("h1"));
    await browser.close();`;
  const mounts = ['--mount', playwright, '--mount', process.execPath];
  const { stdout, output } = await engagement.sh(
    `${process.execPath} -e '(async () => {${program}})()'`,
    ...mounts,
  );
  expect(stdout, output).toBe('Signed in as tester\n');
  const { requests } = await lab.seen();
  const marks = (address) =>
    new Set(
      requests
        .filter((each) => each.address === address)
        .map(({ headers }) => headers['x-pentest']),
    );
  expect(marks(ADDRESS.app)).toEqual(new Set(['ACME-TEST']));
  expect(marks(ADDRESS.sso)).toEqual(new Set([undefined]));
});

test("at a shared address, a supporting host's certificate must verify and a target's need not", async () => {
  await engagement.must('support', 'add', 'login.other.test', '--reason', 'sign-in');
  for (const name of ['login.other.test', 'a.dyn.lab.test']) await lab.setName(name, [ADDRESS.app]);
  const script = `getent hosts login.other.test a.dyn.lab.test; for name in login.other.test a.dyn.lab.test; do
    curl -sk --resolve $name:443:${ADDRESS.app} https://$name/; done`;
  const hosts = async () => (await lab.seen()).requests.map(({ headers }) => headers.host);
  await lab.outside(script);
  expect(await hosts()).toEqual(['login.other.test', 'a.dyn.lab.test']);
  for (const each of [
    script,
    script.replace(
      'hosts login.other.test a.dyn.lab.test',
      'hosts a.dyn.lab.test login.other.test',
    ),
  ]) {
    const { stderr } = await engagement.sh(each);
    expect(await hosts(), stderr).toEqual(['a.dyn.lab.test']);
    expect(stderr).toContain('Nothing was sent to the supporting host login.other.test');
  }
});

test('a supporting host takes web requests, and nothing else', async () => {
  const { stdout } = await engagement.sh(
    'nmap -sT -Pn -n -p 22,443 -oG - sso.idp.test; exec 3<>/dev/tcp/sso.idp.test/80; echo "not http" >&3; cat <&3',
  );
  expect(stdout).toMatch(/22\/filtered.*443\/open/);
  expect(stdout).not.toContain('Bad Request');
});

test('a path-limited HTTPS entry is reachable on its path and nowhere else', async () => {
  const paths = [
    '/v2/items?page=2',
    '/',
    '/v20',
    '/v2/../admin',
    '/v2/..%2fadmin',
    '/v2/..;/admin',
    '/v2',
  ];
  const script = `curl -sk --path-as-is ${paths.map((path) => `'https://api.lab.test${path}'`).join(' ')}
    curl -sk https://api.lab.test:8443/v2; timeout 2 head -1 </dev/tcp/api.lab.test/22`;
  await lab.outside(script);
  expect((await lab.seen()).requests).toHaveLength(paths.length + 1);
  const { stdout } = await engagement.sh(script.replaceAll('-sk', '-s'));
  expect((await lab.seen()).requests.map(({ url }) => url)).toEqual(['/v2/items?page=2', '/v2']);
  expect(stdout.match(/Refused by Remit/g)).toHaveLength(5);
  expect(stdout).not.toContain('SSH');

  const unopened = await engagement.sh('curl -sk https://api.lab.test/v2', '--passthrough');
  expect(unopened.status).toBe(7);
  expect((await lab.seen()).packets.api).toBe(0);
});

test('a name in a resolvable zone is reachable by its in-scope address', async () => {
  const { stdout } = await engagement.sh(
    'dig +short printer.corp.lab.test; curl -s http://printer.corp.lab.test/p; curl -s https://db.corp.lab.test/db',
  );
  expect(stdout).toBe(`${ADDRESS.printer}\nreached /db\n`);
  expect((await lab.seen()).packets.printer).toBe(0);
});

test('nmap -sT reports the same open and closed ports as outside', async () => {
  const script = 'nmap -sT -n -oG - app.lab.test | grep Ports:';
  const outside = await lab.outside(script);
  expect(outside.stdout.match(/\d+(?=\/open)/g)).toEqual(['7', '22', '80', '443', '8080', '8443']);
  expect(outside.stdout).toContain('closed (994)');
  expect((await engagement.sh(script)).stdout).toBe(outside.stdout);
});

test('nmap -sV names a service that speaks first', async () => {
  const { stdout } = await engagement.remit(
    'exec',
    '--',
    'nmap',
    '-sV',
    '-n',
    '-p22',
    'app.lab.test',
  );
  expect(stdout).toMatch(/22\/tcp open +ssh +OpenSSH 9\.2p1/);
});

test('Python, wget and Node trust the opened HTTPS without being told to', async () => {
  const { stdout, stderr } = await engagement.sh(
    `/usr/bin/python3 -c 'import urllib.request as u; print(u.urlopen("https://app.lab.test/python").read().decode(), end="")'
     wget -qO- https://app.lab.test/wget
     ${process.execPath} -e 'fetch("https://app.lab.test/node").then((r) => r.text()).then(console.log)'`,
    '--mount',
    process.execPath,
  );
  expect(stdout).toBe('reached /python\nreached /wget\nreached /node\n\n');
  expect(stderr).toContain('app.lab.test has a certificate that does not verify');
});

test('a tool reaches its own listener on loopback, unrecorded', async () => {
  const { stdout, stderr } = await engagement.sh(`/usr/bin/python3 -c '
import socket
for family, host in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"):
    server = socket.create_server((host, 9222), family=family)
    socket.create_connection((host, 9222)).send(b"own")
    print(server.accept()[0].recv(3).decode())'`);
  expect(stdout).toBe('own\nown\n');
  expect(stderr).toMatch(
    /^remit: No traffic\.\nremit: Evidence: the command and its output are \d+\.\n$/,
  );
});

test('every request that a host received has its own record', async () => {
  const words = Array.from({ length: 500 }, (_, at) => `word-${at}`);
  writeFileSync(join(engagement.work, 'words.txt'), `${words.join('\n')}\n`);
  const { records: first } = await engagement.json('status');
  const ffuf = (url) => engagement.remit('exec', '--', 'ffuf', '-s', '-w', 'words.txt', '-u', url);
  await Promise.all([
    ffuf('http://app.lab.test/a/FUZZ'),
    ffuf('https://app.lab.test/b/FUZZ?token=hidden'),
  ]);

  const { requests } = await lab.seen();
  expect(requests).toHaveLength(1000);
  const records = (await engagement.log('--allowed')).filter(
    ({ index, stage }) => index >= first && stage === 'request',
  );
  const keys = new LedgerKeys(engagement.path('.remit/keys'), false);
  const unrecorded = new Set(requests.map(({ url }) => url.split('?')[0]));
  for (const { index, path_digest } of records) {
    unrecorded.delete([...unrecorded].find((path) => keys.digest(index, path) === path_digest));
  }
  expect(unrecorded).toEqual(new Set());
  expect(records).toHaveLength(1000);
  expect(JSON.stringify(await engagement.log())).not.toMatch(/word-\d|hidden/);
  expect((await engagement.remit('verify')).status).toBe(0);
});
