import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { findEngagement } from '../../../dist/base/engagement.js';
import { Vault } from '../../../dist/casework/evidence/vault.js';
import { csvRow } from '../../../dist/casework/report/traffic-rows.js';
import { openDoor } from '../../../dist/cli/open-door.js';
import { BodyTap } from '../../../dist/doors/proxy/capture-body.js';
import { MAX_OUTPUT, OutputTap } from '../../../dist/doors/sandbox/capture-output.js';
import { KeeperLink } from '../../../dist/doors/sandbox/keeper-link.js';
import { runSandboxed } from '../../../dist/doors/sandbox/sandbox.js';
import { BodyAllowance } from '../../../dist/gate/body-allowance.js';
import { withLedger } from '../../../dist/ledger/open.js';
import { Engagement, fromNow, UNLIMITED } from '../../support/engagement.js';
import { jsonLines, must, run, start } from '../../support/run.js';

const BIG = randomBytes(300_000);
const PAGE = Buffer.alloc(1024 * 1024, '<p>row</p>\n');
const TOKEN = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;
let engagement, server, port, site;

const scoped = (fields) =>
  Engagement.authorized({
    ...UNLIMITED,
    in_scope_targets: [{ host: 'app.lab.test', resolves_to: ['127.0.0.1'] }],
    out_of_scope_targets: ['https://billing.lab.test/'],
    ...fields,
  });

const hostsOf = (own) => ['--hosts', own.write('hosts', '127.0.0.1 app.lab.test\n')];

async function itemsOf(own) {
  const records = await own.log('--type', 'capture');
  return withLedger(findEngagement(own.folder), async (ledger) => {
    const vault = await Vault.open(ledger);
    return Promise.all(records.map(({ index }) => vault.get(index)));
  });
}
const lastItem = async () => (await itemsOf(engagement)).at(-1);

beforeAll(async () => {
  server = createServer((request, response) => {
    request.resume().on('end', () => {
      if (request.url === '/stream') response.write('begun\n');
      else if (request.url.startsWith('/page')) response.end(PAGE);
      else if (request.url === '/big') response.write(BIG, () => response.end());
      else response.writeHead(404, { 'Remit-Note': 'theirs' }).end('missing\n');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  port = server.address().port;
  site = `http://app.lab.test:${port}`;
  engagement = await scoped({ evidence_rules: { max_body: 1000 } });
});
afterAll(() => server.close().closeAllConnections());

test('a tap keeps the start, and measures the whole, however it is cut up', () => {
  const pieces = fc.array(fc.uint8Array({ maxLength: 40 }));
  const property = fc.property(pieces, fc.nat(100), (parts, limit) => {
    const tap = new BodyTap(limit);
    for (const part of parts) tap.add(Buffer.from(part));
    const all = Buffer.concat(parts);
    expect(tap.body).toEqual({
      kept: all.subarray(0, limit),
      length: all.length,
      sha256: hash('sha256', all),
    });
  });
  fc.assert(property, { seed: 1 });
});

test.each([MAX_OUTPUT / 2, MAX_OUTPUT / 2 + 1, MAX_OUTPUT])(
  '%i bytes of output are kept whole',
  (size) => {
    const [tap, all] = [new OutputTap(), randomBytes(size)];
    for (let at = 0; at < size; at += 70_001) tap.add(all.subarray(at, at + 70_001));
    expect(tap.body.kept.equals(all)).toBe(true);
  },
);

test('a page is kept whole, also beside a fuzzer whose bodies no longer are', async () => {
  const own = await scoped();
  const proxy = await own.proxy(...hostsOf(own));
  const curl = ['curl', '-s', '-x', proxy.url, '-o', '/dev/null'];
  await must([...curl, '-A', 'fuzzer', `${site}/page?[1-80]`]);
  await must([...curl, `${site}/page`]);
  await proxy.end();
  const kept = (await itemsOf(own)).map(({ content }) => content.response.body.kept);
  expect(kept.pop().equals(PAGE)).toBe(true);
  const whole = kept.filter(({ length }) => length === PAGE.length).length;
  expect(whole).toBeGreaterThanOrEqual(64);
  expect(whole).toBeLessThan(70);
  expect(kept.filter(({ length }) => length === 16 * 1024)).toHaveLength(80 - whole);
}, 120_000);

test('new names gain a fuzzer little, and images leave room for pages', () => {
  const taken = (allowance, sender, type, now = 0) =>
    Array.from({ length: 2000 }, (_, at) => sender(at)).filter((head) =>
      allowance.take(1, head, `\nContent-Type: ${type}`, 1 << 20, now),
    ).length;
  const allowance = new BodyAllowance();
  expect(taken(allowance, (at) => `\nUser-Agent: ${at}`, 'text/html')).toBe(4 + 64);
  const browser = () => '\nUser-Agent: Chrome\r\nSec-Fetch-Mode: cors';
  expect(taken(allowance, browser, 'image/png')).toBe(32);
  expect(taken(allowance, browser, 'text/html')).toBe(32);
  expect(taken(allowance, browser, 'text/html', 301_000)).toBe(10);
});

test('the proxy captures each exchange, also one that is open when it ends', async () => {
  const proxy = await engagement.proxy(...hostsOf(engagement), '--tool', 'curl');
  const curl = ['curl', '-sN', '-x', proxy.url];
  await must([...curl, '-o', '/dev/null', '-d', 'x'.repeat(2000), `${site}/big`]);
  await must([...curl, `${site}/reset/${TOKEN}?q=planted-query&planted-bare`]);
  await must([...curl, `http://billing.lab.test/invoices/7?id=planted-query`]);
  const open = start([...curl, `${site}/stream`]);
  await open.says(/begun/);
  expect((await proxy.end()).stderr).toMatch(/Evidence: 3 requests from \d+ to \d+\./);
  await open.done;

  const [big, missing, stream] = await itemsOf(engagement);
  expect(big.decision).toMatchObject({ method: 'POST', tool: 'curl', reason: 'ok' });
  expect(big.content.request.body).toMatchObject({
    kept: Buffer.from('x'.repeat(1000)),
    length: 2000,
  });
  expect(big.content.response.body).toEqual({
    kept: BIG.subarray(0, 1000),
    length: BIG.length,
    sha256: hash('sha256', BIG),
  });
  expect(big.content.cutShort).toBeUndefined();
  expect(missing.record.status).toBe(404);
  expect(missing.content.url).toBe(`${site}/reset/${TOKEN}?q=planted-query&planted-bare`);
  expect(missing.content.response.head).toContain('\r\nRemit-Note: theirs\r\n');
  expect(stream.content.cutShort).toBe(true);
  expect(stream.content.response.body.kept.toString()).toBe('begun\n');
});

test('the log shows each request once, with its masked path and its status', async () => {
  const { stdout } = await engagement.must('log');
  expect(stdout).toMatch(/POST +app.lab.test:\d+\/big → 200 .*\(evidence \d+\)/);
  expect(stdout).toContain('/reset/[REDACTED]?q=[REDACTED]&[REDACTED] → 404');
  expect(stdout).toMatch(/REFUSED GET +billing.lab.test:80\/invoices\/7 /);
  expect(stdout).not.toMatch(/captured request|planted|ghp_/);
});

test('"was that you?" is answered by name or address, in words, CSV and JSON', async () => {
  await engagement.must('check', 'app.lab.test');
  const ask = (time, target, ...more) =>
    engagement.must('log', '--around', time, '--target', target, ...more);
  const yes = (await ask(fromNow(-60), '127.0.0.1')).stdout;
  expect(yes).toMatch(/^Yes\. .*\n.* with curl \(probe\): 3 connections, 3 requests\n/);
  expect(yes).toContain('ACME-TEST, signed by ciso@acme.test');
  expect((await ask('1s', 'billing.lab.test')).stdout).toMatch(
    /^No\. .*\n.*1 attempt that Remit refused/,
  );
  expect((await ask(fromNow(-3 * 3600), 'app.lab.test')).stdout).toMatch(
    /^No\. .*\nThe next traffic to it was 2 hours later/,
  );

  const out = join(engagement.work, 'soc.csv');
  expect((await ask('1s', 'app.lab.test', '--csv', '--out', out)).stdout).toContain(
    'answered 1 question',
  );
  const rows = parse(readFileSync(out), { columns: true });
  const json = jsonLines((await ask('1s', 'app.lab.test', '--json')).stdout);
  expect(rows.map(({ index }) => Number(index))).toEqual(json.map(({ index }) => index));
  expect(
    json.filter(({ stage }) => stage === 'request').map(({ status, sent }) => [status, sent]),
  ).toEqual([
    [200, true],
    [404, true],
    [200, true],
  ]);
  expect(json.map(({ stage }) => stage)).not.toContain('ask');
  expect(csvRow({ time: '=1+1', index: 'a;@b"' })).toMatch(/^'=1\+1,"a;'@b""",/);
  for (const bad of [
    ['--around', '10:00'],
    ['--around', '1s', '--within', '5'],
    ['--within', '5m'],
  ])
    expect((await engagement.remit('log', ...bad)).status).toBe(2);
});

test('exec keeps the command, and the start and end of long output, in order', async () => {
  const script = `curl -s ${site}/x >/dev/stdout; echo err >/dev/stderr; seq 500000; exit 3`;
  const exec = [
    ...engagement.command,
    'exec',
    ...engagement.dns,
    ...hostsOf(engagement),
    '--quiet',
  ];
  const { stdout, status } = await run(
    ['sh', '-c', '"$@" 2>&1', 'sh', ...exec, '--', 'sh', '-c', script],
    { cwd: engagement.work },
  );
  expect(status).toBe(3);
  expect(stdout).toMatch(/^missing\nerr\n1\n/);
  const [http, { content }] = (await itemsOf(engagement)).slice(-2);
  expect(http.decision.door).toBe('sandbox');
  expect(content).toMatchObject({ command: ['sh', '-c', script], status: 3 });
  expect(content.output).toMatchObject({ length: stdout.length, sha256: hash('sha256', stdout) });
  const [first, gap, last] = content.output.kept
    .toString()
    .split(/\[Remit left out (\d+) bytes here\]\n/);
  expect([stdout.startsWith(first), stdout.endsWith(`\n${last}`)]).toEqual([true, true]);
  expect(first.length + Number(gap) + last.length).toBe(stdout.length);
});

test('a slow reader holds the tool up, and one that leaves ends it', async () => {
  const exec = [...engagement.command, 'exec', '--quiet', '--', 'yes'];
  await run(['sh', '-c', '"$@" | { read line; sleep 0.5; }', 'sh', ...exec], {
    cwd: engagement.work,
  });
  const { content } = await lastItem();
  expect(content.status).toBe(141);
  expect(content.output.length).toBeLessThan(MAX_OUTPUT);
});

test('at a terminal, output is kept, and size and modes pass both ways', async () => {
  writeFileSync(
    join(engagement.work, 'screen.py'),
    `import curses, os, time
def main(screen):
    screen.addstr("press"); return screen.getkey()
print("got", curses.wrapper(main), os.isatty(1), os.isatty(2), flush=True)
while os.get_terminal_size().columns != 90: time.sleep(0.05)
os.system("seq 100 | less"); print("left")`,
  );
  const tmux = (...args) =>
    must(['tmux', '-S', join(engagement.work, '../', `tmux-c${process.pid}`), ...args]);
  const screen = async () => (await tmux('capture-pane', '-p')).stdout;
  const line = `a=$(stty -g); ${engagement.command.join(' ')} exec -- /usr/bin/python3 screen.py; [ $a = $(stty -g) ] && echo restored; sleep 60`;
  await tmux('new-session', '-d', '-c', engagement.work, 'bash', '-c', line);
  onTestFinished(() => tmux('kill-server'));
  await expect.poll(screen).toContain('press');
  await tmux('send-keys', 'k');
  await expect.poll(screen).toContain('got k True True');
  await tmux('resize-window', '-x', '90');
  await expect.poll(screen).toMatch(/^20\n21\n/m);
  await tmux('send-keys', 'q');
  await expect.poll(screen).toMatch(/left\n.*\n.*Evidence.*\n.*left the gate.*\nrestored/);
  expect((await lastItem()).content.output.kept.toString()).toContain('got k True True\n');
});

test('a long-lived caller gets output as data, and the ID of each capture', async () => {
  const flags = { resolver: engagement.dns[1], hosts: hostsOf(engagement)[1], tool: 'curl' };
  const door = await openDoor(findEngagement(engagement.folder), 'sandbox', flags);
  const keeper = new KeeperLink({ detached: true });
  const visits = vi.spyOn(door.network, 'send').mock.settledResults;
  const job = { command: ['curl', '-s', site], work: engagement.work, variables: {} };
  const outcome = await runSandboxed(door.network, keeper, {
    ...job,
    passthrough: false,
    onBug: expect.unreachable,
  });
  keeper.close();
  await door.close(outcome.status);
  expect(outcome.output.kept.toString()).toBe('missing\n');
  const kept = (await itemsOf(engagement)).slice(-2).map(({ id }) => id);
  const ids = visits.map(({ value }) => value.captured);
  expect([...(await Promise.all(ids)), outcome.evidence]).toEqual(kept);
});

test('a tool that is stopped is still captured', async () => {
  const tool = engagement.start(['exec', '--', 'sh', '-c', 'echo planted-output; sleep 60']);
  await tool.says(/planted-output/);
  await engagement.remit('stop', '--reason', 'drill');
  expect(await tool.done).toMatchObject({
    status: 125,
    stderr: expect.stringContaining('Evidence'),
  });
  expect(await lastItem()).toMatchObject({
    content: { status: 137, output: { kept: Buffer.from('planted-output\n') } },
  });
});

test('no secret is in any plain file, whatever field it was given in', async () => {
  const own = await scoped({ rules_of_engagement: { forbidden_tools: ['hydra'] } });
  const targets = [
    'https://user:planted@app.lab.test/planted?planted#planted',
    'https://planted@billing.lab.test/planted',
    'https://user:planted@bad host/planted',
    'user:planted',
    'ftp://user:planted@app.lab.test/planted',
  ];
  await own.remit('check', '--tool', 'sqlmap -u https://app.lab.test/?k=planted', ...targets);
  await own.remit('check', '--tool', 'KEY=planted /bin/hydra', 'app.lab.test');
  await own.start(['filter'], { input: targets.join('\n') }).done;
  await own.remit('exec', '--', 'curl https://app.lab.test/planted');
  await own.remit('exec', '--', 'KEY=planted', 'curl');
  await own.remit(
    'exec',
    '--agent',
    '--target',
    `${site}/planted`,
    '--evidence',
    'planted',
    '--env',
    'A=planted',
    '--',
    'echo',
    'planted',
  );
  const records = await own.log();
  expect(records.filter(({ type }) => type === 'decision').length).toBeGreaterThanOrEqual(11);
  expect(records.filter(({ type }) => type === 'proposal')).toHaveLength(1);
  for (const { folder } of [own, engagement]) {
    for (const file of readdirSync(folder, { recursive: true, withFileTypes: true })) {
      if (file.isFile())
        expect(
          readFileSync(join(file.parentPath, file.name), 'latin1').match(
            // Four letters alone turn up in ciphertext now and then.
            /.{0,80}(?:planted|ghp_a1B2)/i,
          )?.[0],
          file.name,
        ).toBeUndefined();
    }
  }
});

test('a supporting host is not captured', async () => {
  const own = await scoped({
    in_scope_targets: ['other.lab.test'],
    supporting_hosts: [
      { host: `app.lab.test:${port}`, reason: 'sign-on', resolves_to: ['127.0.0.1'] },
    ],
  });
  expect((await own.sh(`curl -s ${site}/x`, ...hostsOf(own))).stdout).toBe('missing\n');
  expect((await own.log('--type', 'capture')).map(({ kind }) => kind)).toEqual(['command']);
});

test('where the ROE turns capture off, nothing is kept', async () => {
  const own = await scoped({ evidence_rules: { capture: false } });
  const { stdout, stderr } = await own.sh(`curl -s ${site}/x`, ...hostsOf(own));
  expect(stdout).toBe('missing\n');
  expect(stderr).not.toContain('Evidence');
  expect(await own.log('--type', 'capture')).toEqual([]);
});
