import { existsSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Engagement, fromNow } from '../../support/engagement.js';
import { ADDRESS, LAB_ROE, startLab } from '../../support/lab.js';
import { must } from '../../support/run.js';
import { openShell, QUESTION } from '../../support/shell.js';

const RULES = { ...LAB_ROE.rules_of_engagement, require_approval: ['exploit', 'bruteforce'] };
const ROE = { ...LAB_ROE, rules_of_engagement: RULES };

let lab;
beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab.stop());

async function atShell(words) {
  const engagement = await Engagement.authorized(ROE, lab);
  return [engagement, await openShell(engagement, { within: lab.within, words })];
}

/** The newest capture of each command, by its masked line. */
async function commandsOf(engagement) {
  const { items } = await engagement.json('evidence', 'list', '--kind', 'command');
  return (line) => items.find(({ summary }) => summary.includes(line));
}

const outputOf = async (engagement, { id }) =>
  (await engagement.must('evidence', 'show', `${id}`)).stdout;

test.each(['bash', 'zsh', 'fish'])(
  'in %s, each command has its own line, output, status and traffic',
  async (name) => {
    const [engagement, shell] = await atShell(name);
    await lab.seen();
    await shell.run(
      `sh -c 'until [ -e go ]; do sleep 0.1; done; curl -s app.lab.test/late' >late &`,
    );
    const screen = await shell.run(
      ` touch go; sh -c 'until [ -s late ]; do sleep 0.1; done'; curl -s app.lab.test/now; curl -s ${ADDRESS.billing}`,
    );
    expect(screen).toMatch(/reached \/now\n.*allowed +app.lab.test +1 request.*refused.*excluded/s);
    expect(screen).toMatch(/^\[ACME-TEST open\]/m);
    await shell.shows(/Ended in the background: sh -c.*\n.*allowed +app.lab.test +1 request/);
    expect((await lab.seen()).packets.billing).toBe(0);

    const command = await commandsOf(engagement);
    const [late, now] = [command('/late'), command('/now')];
    expect(now.status).toBe(7);
    expect(await outputOf(engagement, now)).toMatch(/touch go.*\n.*reached \/now\n.*status 7/s);
    const decisions = await engagement.log('--type', 'decision');
    const made = ({ of }) =>
      decisions
        .filter(({ run, stage }) => run === of && stage !== 'lookup')
        .map(({ host }) => host);
    expect(made(late)).toEqual(['app.lab.test', 'app.lab.test']);
    expect(made(now)).toEqual(['app.lab.test', 'app.lab.test', ADDRESS.billing]);

    const body = 'echo round; sleep 99';
    await shell.start(`for n in 1 2 3; ${name === 'fish' ? `${body}; end` : `do ${body}; done`}`);
    await engagement.must('stop', '--reason', 'drill');
    await shell.shows(/\[ACME-TEST STOPPED\]/);
    expect((await shell.done()).match(/^round$/gm)).toHaveLength(1);
    await engagement.must('resume');
    await shell.shows(/STOPPED.*\[ACME-TEST open\]/s);
  },
);

test('typed passwords and forged marks stay out of the record, and a kill loses no earlier output', async () => {
  const [engagement, shell] = await atShell();
  await shell.start(`read -sp 'Secret''word:' word; echo " \${#word}"`);
  await shell.shows('Secretword:');
  await shell.type('hunter2\n');
  await shell.shows('Secretword: 7');
  await shell.run('hunter3');
  writeFileSync(
    engagement.path('work/forge.sh'),
    String.raw`echo before; printf '\033]133;D;0\a'; printf '\0x 1 3 prompt 0 \0\0x 2 3 start 0 forged\0' >/run/remit/shell/marks; echo after; exit 3`,
  );
  await shell.run('sh forge.sh');
  await shell.start('echo sa""ved; sleep 99');
  await expect.poll(async () => (await commandsOf(engagement))('sleep 99')).toBeDefined();
  const outer = (await shell.tmux('display', '-p', '#{pane_pid}')).stdout.trim();
  process.kill(Number((await must(['pgrep', '-P', outer])).stdout), 'SIGKILL');
  await shell.shows('Killed');

  const command = await commandsOf(engagement);
  expect(await outputOf(engagement, command('read -sp'))).not.toContain('hunter');
  expect(await outputOf(engagement, command('forge.sh'))).toMatch(/before.*after\n.exit status 3/s);
  expect(command('forged')).toBeUndefined();
  expect(await outputOf(engagement, command('sleep 99'))).toContain(
    'saved\n[it was still running]',
  );
  expect(JSON.stringify(await engagement.log())).not.toContain('hunter');
});

test('a tool that calls remit gets nothing that the person does not confirm', async () => {
  const [engagement, shell] = await atShell();
  const script = (text) => writeFileSync(engagement.path('work/tool.sh'), text);
  await shell.run('curl -s app.lab.test/private');
  const [{ id }] = (await engagement.json('evidence', 'list', '--kind', 'http')).items;

  // The terminal's answer to this query ends in "y".
  script(
    `printf '\\033[?1$p'; yes | remit evidence show ${id} >got; remit resume; remit log >>got`,
  );
  const screen = await shell.run('sh tool.sh', 'n');
  expect(screen).toMatch(/Asked for by: sh tool.sh\n.*goes into the sandbox/);
  expect(screen.match(/was not confirmed/g)).toHaveLength(3);
  expect(engagement.read('work/got')).toBe('');
  expect(await engagement.log('--type', 'reveal')).toEqual([]);

  // A "y" that was meant for the tool's own question is a no.
  script('echo "Go on? [y/N]"; remit skips add db.corp.lab.test --reason dead');
  await shell.start('sh tool.sh');
  await shell.shows(QUESTION);
  await shell.keys('y');
  expect(await shell.done()).toContain('was not confirmed');

  script(`remit check app.lab.test | cut -c1-7; echo billing.lab.test | remit filter --quiet
remit sign; remit -C /tmp status; remit status --bad; remit evidence add ${engagement.path('roe.yaml')}; ls -A ..`);
  expect(await shell.run('sh tool.sh')).toMatch(
    /\nallowed\n.*does not run in this shell.*Leave out --engagement.*Unknown option.*Cannot read.*\nwork\n/s,
  );

  // What is shown on the screen never enters the sandbox, or its evidence.
  expect(await shell.run(`remit evidence show ${id}`, 'y')).toContain('reached /private');
  const shown = (await commandsOf(engagement))('remit evidence show');
  expect(await outputOf(engagement, shown)).not.toContain('reached');

  const roe = engagement.read('roe.yaml');
  await shell.run('ln -s ../roe.yaml link; remit log --out link', 'y');
  expect(engagement.read('roe.yaml')).toBe(roe);
  await shell.run('remit report --out report.md', 'y');
  expect(engagement.read('work/report.md')).toContain('ACME-TEST');

  script('remit pause --reason lunch >got');
  expect(await shell.run('sh tool.sh')).toContain('PAUSED]');
  expect(engagement.read('work/got')).toBe('');
  const [{ why }] = await engagement.log('--type', 'pause');
  expect(why).toBe('lunch (from a script or tool in "remit shell")');
});

test('a tool cannot have Remit print over a question', async () => {
  const [engagement, shell] = await atShell();
  writeFileSync(
    engagement.path('work/tool.sh'),
    `remit skips add db.corp.lab.test --reason dead &
until [ -e go ]; do sleep 0.1; done
remit status --routine 2>errors; remit pause --reason routine >/dev/null 2>&1 &
until remit check app.lab.test | grep -q paused; do :; done; sleep 1; touch finished; wait`,
  );
  await shell.start('sh tool.sh');
  await shell.shows(QUESTION);
  writeFileSync(engagement.path('work/go'), '');
  await expect
    .poll(() => existsSync(engagement.path('work/finished')), { timeout: 60_000 })
    .toBe(true);
  expect(await shell.screen()).toMatch(QUESTION);
  expect(engagement.read('work/errors')).toContain('Unknown option "--routine"');
  await shell.keys('n');
  expect(await shell.done()).toMatch(/No\.\n.*remit: Paused/s);
});

test('an approval is asked there and then, and holds for one command', async () => {
  const [engagement, shell] = await atShell();
  writeFileSync(engagement.path('work/try.sh'), './hydra -s app.lab.test/try');
  await shell.run('cp /usr/bin/curl hydra');
  expect(await shell.run('sh try.sh', 'y')).toMatch(/Tool +hydra.*try.sh \(SHA.*reached \/try/s);
  await lab.seen();
  expect(await shell.run('sh try.sh', 'n')).toMatch(/needs_approval.*1 proposal waiting\]/s);
  expect((await lab.seen()).packets.app).toBe(0);

  // With --yes, the person is still shown the proposal and asked.
  const { index } = (await engagement.log('--type', 'proposal')).at(-1);
  await shell.start(`remit approve ${index} --yes --reason test`);
  await shell.shows(QUESTION);
  await shell.keys('y');
  await shell.shows(/Tool +hydra.*\[y\/N\]\s*$/s);
  await shell.type('n\n');
  expect(await shell.done()).toContain('1 proposal waiting]');

  const exploit = 'remit exec --action exploit --target app.lab.test --';
  expect(await shell.run(`${exploit} sh /tmp/poc.sh`)).toContain('cannot cover /tmp/poc.sh');
  expect(
    await shell.run(`${exploit} curl -s app.lab.test/poc; curl -s app.lab.test/after`, 'y'),
  ).toMatch(/reached \/poc\n.*reached \/after/s);
  const requests = (await engagement.log('--allowed')).filter(({ stage }) => stage === 'request');
  expect(requests.map(({ action, approval }) => [action, approval > 0])).toEqual([
    ['bruteforce', true],
    ['exploit', true],
    ['probe', false],
  ]);
  expect((await engagement.remit('verify')).status).toBe(0);
});

test('a name that one command looked up does not open its address to the next', async () => {
  const [, shell] = await atShell();
  expect(await shell.run('curl -s app.lab.test/first')).toContain('reached /first');
  await lab.settle();
  await lab.seen();
  expect(await shell.run(`nc -z ${ADDRESS.app} 80`)).toMatch(/refused.*not in scope/);
  expect((await lab.seen()).packets.app).toBe(0);
});

test('job control, a resize and a callback work as in any shell', async () => {
  const [, shell] = await atShell();
  await shell.start('echo a""sleep; sleep 99');
  await shell.shows('asleep');
  await expect
    .poll(async () => {
      await shell.keys('C-z');
      return shell.screen();
    })
    .toContain('Stopped');
  await shell.tmux('resize-window', '-x', '180', '-y', '90');
  expect(await shell.run('bg; jobs; sleep 0.1; stty size')).toMatch(/Running.*\n90 180\n/s);

  await shell.start('remit exec --listen 4444 -- nc -l 4444');
  await shell.shows(QUESTION);
  await shell.keys('y');
  await shell.shows('can connect to TCP port 4444');
  await shell.keys('C-c');
  await shell.done();
  expect((await must([...lab.within, 'ss', '-Hltn'])).stdout).not.toContain(':4444');
});

test('it outlasts a stop, a pause, an amendment and a blackout, and its home lasts until the close', async () => {
  const [engagement, shell] = await atShell();
  await shell.run(`echo kept >~/note; setsid sh -c 'trap "" INT TERM HUP; sleep 99' &`);
  expect(await shell.run('remit stop --reason drill')).toMatch(
    /Confirmed by every door.*STOPPED\]/s,
  );
  await lab.seen();
  expect(await shell.run('pgrep -c sleep; curl -s app.lab.test')).toMatch(
    /\n0\n.*refused.*stopped/s,
  );
  expect((await lab.seen()).packets.app).toBe(0);
  expect(await shell.run('remit resume', 'y')).toContain('[ACME-TEST open]');
  expect(await shell.run('remit pause')).toContain('[ACME-TEST PAUSED]');
  await shell.run('remit resume', 'y');

  const blackouts = [{ start: fromNow(-60), end: fromNow(600) }];
  await engagement.amend({ rules_of_engagement: { ...RULES, blackouts } });
  await shell.shows('[ACME-TEST BLACKOUT]');
  expect(await shell.run(`curl -s ${ADDRESS.db}`)).toMatch(/refused.*blackout/);
  await engagement.amend({});
  await shell.shows(/BLACKOUT.*\[ACME-TEST open\]/s);
  expect(await shell.run('curl -s app.lab.test/again')).toContain('reached /again');

  // A tool that has taken the shell's place is no shell to spare.
  await shell.type('exec sh -c "trap \'\' INT; echo re""placed; exec sleep 99"\n');
  await shell.shows('replaced');
  await engagement.must('stop');
  await shell.shows(/The tool was ended.*You have left the gate/s);
  await engagement.must('resume');

  const home = engagement.path('.remit/home');
  expect((await engagement.sh(`cat ${home}/note ~/note`)).stdout).toBe('');
  expect((await engagement.sh('true', '--home', home)).stderr).toContain(
    'belongs to the engagement',
  );
  await shell.enter();
  expect(await shell.run('cat ~/note; history')).toMatch(/\nkept\n.*remit pause/s);
  await engagement.must('close', '--yes');
  await shell.shows(/closed for good.*You have left the gate/s);
  expect(existsSync(home)).toBe(false);
  expect((await engagement.remit('verify')).status).toBe(0);
});
