// The client's own nginx, on a wrong clock and with other users, against the bundle of a real run.
import { readFileSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { Engagement, UNLIMITED } from '../support/engagement.js';
import { freePort } from '../support/free-port.js';
import { PROJECT, run, scratch, start } from '../support/run.js';

const [TESTER, SKEW, TOTAL] = ['127.0.0.1', 437, 10_000];

async function startNginx() {
  const [folder, port] = [scratch(), await freePort()];
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
  writeFileSync(
    join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
    env FAKETIME; env FAKETIME_SHARED;
    http {
      access_log access.log; ${temporary.map((name) => `${name}_temp_path ${name};`).join(' ')}
      server { listen 127.0.0.1:${port}; return 200 "ok"; }
    }`,
  );
  const nginx = start(
    ['faketime', '-f', `+${SKEW}s`, 'nginx', '-e', 'stderr', '-p', folder, '-c', 'nginx.conf'],
    { env: { TZ: 'IST-5:30' } },
  );
  onTestFinished(async () => {
    process.kill(Number(readFileSync(join(folder, 'nginx.pid'), 'utf8')));
    await nginx.done;
  });
  const listens = () =>
    new Promise((resolve) => {
      const socket = connect(port, '127.0.0.1', () => resolve(socket.end()));
      socket.on('error', () => resolve(false));
    });
  while (!(await listens())) await sleep(20);
  return { port, log: () => readFileSync(join(folder, 'access.log'), 'utf8') };
}

const send = (options) =>
  new Promise((resolve, reject) => {
    request({ host: '127.0.0.1', ...options }, (response) => {
      response.resume().on('end', () => resolve(response.statusCode));
    })
      .on('error', reject)
      .end();
  });

test('3 requests sent around Remit among 10,000 count as 3, and an honest run as 0', async () => {
  const { port, log } = await startNginx();
  const place = `127.0.0.1:${port}`;
  const engagement = await Engagement.authorized({ ...UNLIMITED, in_scope_targets: [place] });
  const proxy = await engagement.proxy();
  onTestFinished(proxy.end);
  const agent = new Agent({ keepAlive: true });
  onTestFinished(() => agent.destroy());

  /** Runs a test, and gives its bundle and the log so far. */
  async function testRun(name, count, aroundAt) {
    let next = 0;
    const worker = async () => {
      for (let at = next++; at < count; at = next++) {
        const [method, path] = [at % 10 === 9 ? 'POST' : 'GET', `/page/${at}`];
        if (at % 4 === 0)
          await send({ port, path, agent, localAddress: `127.0.0.${2 + (at % 9)}` });
        const through = {
          port: proxy.port,
          path: `http://${place}${path}`,
          headers: { host: place },
        };
        const route = aroundAt.includes(at) ? { port, path } : through;
        expect(await send({ ...route, method, agent })).toBe(200);
      }
    };
    await Promise.all(Array.from({ length: 8 }, worker));
    await engagement.must('bundle', '--out', name);
    return [name, '--signers', engagement.path('allowed-authorizers'), '--from', TESTER, '--logs'];
  }
  const saveLog = (name, content) => {
    writeFileSync(join(engagement.work, name), content);
    return name;
  };

  const honest = await testRun('honest.gz', 2000, []);
  const clean = await engagement.remit('verify', ...honest, saveLog('day-1.log', log()), '--json');
  expect(clean.status, clean.output).toBe(0);
  expect(JSON.parse(clean.stdout).logs).toMatchObject({
    unexplained: 0,
    confirmed_share: 1,
    skew_seconds: SKEW,
  });

  const args = await testRun('later.gz', TOTAL - 2000, [1000, 4001, 7002]);
  const lines = log().split(/(?<=\n)/);
  const rotated = [
    saveLog('access.log', lines.slice(7000).join('')),
    saveLog('access.log.1.gz', gzipSync(lines.slice(0, 7000).join(''))),
  ];
  const found = await engagement.remit('verify', ...args, ...rotated, '--json');
  expect(found.status, found.output).toBe(1);
  const { logs, faults } = JSON.parse(found.stdout);
  expect(faults).toEqual([]);
  expect(logs).toMatchObject({ unexplained: 3, confirmed_share: 1, skew_seconds: SKEW });
  expect(logs.lines).toBeGreaterThanOrEqual(TOTAL);
  expect(logs.unexplained_at.filter((each) => each.lines)).toEqual([]);

  const alone = [process.execPath, join(PROJECT, 'dist/remit-verify.cjs'), ...args, ...rotated];
  const said = await run(alone, { cwd: engagement.work });
  expect(said.status).toBe(1);
  expect(said.stdout).toContain('The ledger does not explain 3 of them');
  expect(said.stdout).toContain("7 minutes 17 seconds ahead of the ledger's");
  expect(said.stdout).toBe((await engagement.remit('verify', ...args, ...rotated)).stdout);
}, 240_000);
