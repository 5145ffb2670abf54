// Each connection and lookup in the sandbox is put down to the program that made it.
import { chmodSync, copyFileSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { ADDRESS, LAB_ROE, startLab } from '../../support/lab.js';

const APP = 'http://app.lab.test';
const DB = `http://${ADDRESS.db}`;
const GET = `import sys, urllib.request
print(urllib.request.urlopen(sys.argv[-1], timeout=60).status)`;
const FILES = {
  'banned.py': GET,
  'sqlmap.py': GET,
  'commix.py': GET,
  'poc.py': GET,
  'nmap.py': GET,
  'agent.py': 'import subprocess, sys\nfor line in sys.argv[1:]: subprocess.run(line.split())',
  'banned.sh': '#!/bin/sh\ncurl -s "$1"\necho done',
  'allowed.sh': '#!/bin/sh\ncurl -s "$1"\necho done',
  'threads/banned.py': `import threading\nthreading.Thread(target=lambda: exec('''${GET}''')).start()`,
};

let lab;
beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab?.stop());

async function engagementWith(rules) {
  const engagement = await Engagement.authorized({ ...LAB_ROE, rules_of_engagement: rules }, lab);
  const inWork = (name) => join(engagement.work, name);
  mkdirSync(inWork('threads'));
  for (const [name, text] of Object.entries(FILES)) {
    writeFileSync(inWork(name), text.startsWith('#!') ? text : `#!/usr/bin/python3\n${text}`);
    chmodSync(inWork(name), 0o755);
  }
  /** The command's own words say nothing of what it runs. */
  engagement.job = (script, ...flags) => {
    writeFileSync(inWork('job'), `${script}\ntrue\n`);
    return ['exec', ...flags, '--', 'bash', 'job'];
  };
  return engagement;
}

const pathsSeen = async () => (await lab.seen()).requests.map(({ url }) => url);
const decisions = (engagement, ...filters) => engagement.log('--type', 'decision', ...filters);
const proposals = (engagement) => engagement.log('--type', 'proposal');

test('a forbidden tool sends nothing, however it is started, and the log names each program', async () => {
  const engagement = await engagementWith({ forbidden_tools: ['banned', 'wget'] });
  symlinkSync('/usr/bin/wget', join(engagement.work, 'fetch'));
  symlinkSync('banned.py', join(engagement.work, 'harmless'));
  copyFileSync('/usr/bin/curl', join(engagement.work, 'banned'));
  const forbidden = [
    `wget -qO- -t1 ${APP}/name`,
    `wget -qO- -t1 ${DB}/address`,
    `wget -qO- -t1 http://[${ADDRESS.app6}]/six`,
    `./fetch -qO- -t1 ${DB}/link`,
    `(exec -a curl wget -qO- -t1 ${DB}/argv0)`,
    `./banned -s ${DB}/file`,
    `python3 -W ignore -u banned.py ${DB}/interpreter`,
    `python3 -m banned ${DB}/module`,
    `./harmless ${DB}/script-link`,
    `./banned.sh ${DB}/ancestor`,
    `python3 threads/banned.py ${DB}/thread`,
  ].join('\n');
  await lab.seen();
  await lab.outside(forbidden, engagement.work);
  expect(await pathsSeen()).toHaveLength(11);

  const { stderr } = await engagement.remit(...engagement.job(forbidden));
  const seen = await lab.seen();
  expect(seen.packets).toMatchObject({ app: 0, app6: 0, db: 0 });
  expect(seen.names.join()).not.toMatch(/app\./);
  expect(stderr).toMatch(/The ROE forbids the tool "wget"/);

  const secret = `python3 -c 'import socket; socket.create_connection(("${ADDRESS.db}", 80))' hunter2`;
  await engagement.remit(...engagement.job(`./allowed.sh ${APP}/a; ./poc.py ${DB}/b; ${secret}`));
  expect(await pathsSeen()).toEqual(['/a', '/b']);
  const allowed = await decisions(engagement, '--allowed');
  expect(new Set(allowed.map(({ tool, stage }) => `${tool} ${stage}`))).toEqual(
    new Set([
      'curl lookup',
      'curl connect',
      'curl request',
      'poc connect',
      'poc request',
      'python3 connect',
    ]),
  );
  expect(allowed[0].programs.map(({ name }) => name)).toEqual(['curl', 'allowed', 'job']);
  expect(JSON.stringify(allowed)).not.toMatch(/hunter2/);
  await engagement.must('verify');
});

test('a program is known through wrappers, when detached, and by any protocol', async () => {
  const engagement = await engagementWith({ forbidden_tools: ['wget', 'dig', 'ping', 'nmap'] });
  const starts = (get) => [
    `sh -c 'sh -c "${get} ${DB}/nested"'`,
    `echo ${DB}/xargs | xargs -P2 ${get}`,
    `find job -exec ${get} ${DB}/find ';'`,
    `env -i timeout 60 nice ${get} ${DB}/wrapped`,
    `setsid -f ${get} ${DB}/detached | cat`,
    `python3 -c 'import os; os.system("${get} ${DB}/system")'`,
  ];
  const forbidden = [
    ...starts('wget -qO- -t1'),
    `dig +time=1 +tries=1 @${ADDRESS.db} x.test`,
    `ping -c1 -W1 ${ADDRESS.db}`,
    `nmap -n -Pn -p80 --max-retries 0 ${ADDRESS.db}`,
  ].join('\n');
  await lab.seen();
  await lab.outside(forbidden.replace('job', '. -maxdepth 0'), engagement.work);
  expect(await pathsSeen()).toHaveLength(6);
  await engagement.remit(...engagement.job(forbidden));
  expect((await lab.seen()).packets.db).toBe(0);
  const refused = await decisions(engagement);
  expect(new Set(refused.map(({ tool, reason }) => `${tool} ${reason}`))).toEqual(
    new Set(['wget', 'dig', 'ping', 'nmap'].map((tool) => `${tool} forbidden`)),
  );

  await engagement.remit(...engagement.job(starts('curl -s').join('\n')));
  expect(await pathsSeen()).toHaveLength(6);
  const { stdout } = await engagement.must('log', '--tool', 'curl');
  expect(stdout.match(/allowed GET .* by curl/g)).toHaveLength(6);
});

test('a forbidden program that sends and ends at once gets nothing out', async () => {
  const engagement = await engagementWith({ forbidden_tools: ['socat'] });
  const script = `for port in $(seq 7001 7020); do echo x | socat -u -t0 - udp:${ADDRESS.db}:$port; done`;
  await lab.seen();
  await lab.outside(script);
  expect((await lab.seen()).packets.db).toBe(20);
  await engagement.remit(...engagement.job(script));
  expect((await lab.seen()).packets.db).toBe(0);
  const refused = await decisions(engagement, '--refused');
  expect(refused).toHaveLength(20);
  const tools = new Set(refused.map(({ tool }) => tool));
  expect([...tools].filter((tool) => tool !== 'socat' && tool !== 'unknown')).toEqual([]);
});

test('programs that connect to one place at once are not taken for each other', async () => {
  const engagement = await engagementWith({ rate: { per_host: '500/s', concurrency: 40 } });
  const pair = `curl -s ${DB}/ >/dev/null & wget -qO- --method=PUT ${DB}/ >/dev/null &`;
  await engagement.remit(...engagement.job(`for i in $(seq 10); do ${pair} done; wait`));
  const requests = (await decisions(engagement)).filter(({ stage }) => stage === 'request');
  expect(requests.map(({ tool, method }) => `${tool} ${method}`).sort()).toEqual([
    ...Array(10).fill('curl GET'),
    ...Array(10).fill('wget PUT'),
  ]);
});

test("an agent's list reaches what it starts, and spares a listed program's helpers", async () => {
  const agent_tools = ['agent', 'allowed', 'git', 'bash'];
  const engagement = await engagementWith({ max_autonomy: 'L3', agent_tools });
  const lines = [
    `./allowed.sh ${APP}/helper`,
    `git ls-remote ${APP}/git`,
    `curl -s ${APP}/unlisted`,
    `./banned.sh ${APP}/unlisted-script`,
    `./nmap.py ${DB}/classed`,
  ];
  const reached = async () => new Set((await pathsSeen()).map((path) => path.split('/')[1]));
  await lab.seen();
  await engagement.remit('exec', '--', './agent.py', ...lines);
  expect((await reached()).size).toBe(5);
  const { stderr } = await engagement.remit('exec', '--agent', '--', './agent.py', ...lines);
  expect(await reached()).toEqual(new Set(['helper', 'git']));
  expect(stderr).toMatch(/agent_tools does not list "curl"/);
  await engagement.remit(...engagement.job(lines.join('\n'), '--agent', '--tool-call'));
  expect(await reached()).toEqual(new Set(['helper', 'git']));
  await engagement.must('verify');
});

test('a subprocess is approved by itself, for one host, and the same command then uses that', async () => {
  const tools = [{ tool: 'poc', action: 'exfil' }];
  const engagement = await engagementWith({
    require_approval: ['exploit'],
    forbidden: ['exfil'],
    tools,
  });
  const job = engagement.job(
    `./sqlmap.py ${APP}/sqlmap; ./commix.py ${APP}/commix; ./sqlmap.py ${DB}/db; ./poc.py ${APP}/poc; curl -s ${APP}/curl`,
  );
  await lab.seen();
  const { stderr } = await engagement.remit(...job);
  expect(await pathsSeen()).toEqual(['/curl']);
  expect(stderr).toMatch(/sqlmap needs approval for app\.lab\.test/);
  expect(stderr).toMatch(/The ROE forbids the action "exfil"/);
  const asked = await proposals(engagement);
  expect(asked.map(({ tool, action, targets }) => `${tool} ${action} ${targets}`)).toEqual([
    'sqlmap exploit app.lab.test',
    'commix exploit app.lab.test',
    `sqlmap exploit ${ADDRESS.db}`,
  ]);
  await engagement.must('approve', `${asked[0].index}`, '--reason', 'agreed');
  await engagement.remit(...job);
  expect(await pathsSeen()).toEqual(['/sqlmap', '/curl']);
  expect(await proposals(engagement)).toHaveLength(3);
  expect((await decisions(engagement, '--allowed', '--tool', 'sqlmap')).at(-1)).toMatchObject({
    action: 'exploit',
    run_action: 'probe',
    approval: expect.any(Number),
  });
  await engagement.remit(...job);
  expect(await pathsSeen()).toEqual(['/curl']);
  await engagement.must('verify');
});

test("with --wait its connection waits, and its approval does not stand in for the run's", async () => {
  const engagement = await engagementWith({ require_approval: ['exploit', 'data_access'] });
  const flags = ['--wait', '--action', 'data_access', '--target', 'app.lab.test'];
  const script = `curl -s ${APP}/helper; ./sqlmap.py ${APP}/in; ./sqlmap.py ${DB}/out`;
  await lab.seen();
  const running = engagement.start(engagement.job(script, ...flags));
  const [, own] = await running.says(/Proposal (\d+) \(pending\)/);
  await engagement.must('approve', own, '--reason', 'agreed');
  const [, its] = await running.says(/sqlmap needs approval.*remit approve (\d+)/);
  expect(await pathsSeen()).toEqual(['/helper']);
  await engagement.must('approve', its, '--reason', 'agreed');
  await running.done;
  const seen = await lab.seen();
  expect([seen.requests.map(({ url }) => url), seen.packets.db]).toEqual([['/in'], 0]);
  expect(await proposals(engagement)).toHaveLength(2);
  await engagement.must('verify');
});
