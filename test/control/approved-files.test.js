// An approval is for the files that its command names, as they were when it was proposed.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { describe, expect, test } from 'vitest';
import { engagementAt } from '../../dist/base/engagement.js';
import { answerProposal, listProposals } from '../../dist/control/approvals/approvals.js';
import { commandFiles } from '../../dist/doors/command-files.js';
import { shellLine, shellPrefix } from '../support/claude-shell.js';
import { Engagement } from '../support/engagement.js';
import { overStdio } from '../support/mcp.js';
import { run, scratch } from '../support/run.js';
import { startTarget } from '../support/target.js';

function writer(work) {
  return (name, text = name) => {
    mkdirSync(dirname(join(work, name)), { recursive: true });
    writeFileSync(join(work, name), text, { mode: 0o755 });
  };
}

describe('the files that a command names', () => {
  const work = scratch();
  const write = writer(work);
  for (const name of ['a.sh', 'my file', 'list', 'old.out', 'sub/b.sh', 'bin/tool', 'roe.yaml'])
    write(name);
  for (const name of ['.remit/keys/vault', 'other/.remit/keys/vault', 'other/roe.yaml'])
    write(name);
  write('fake/roe.yaml');
  symlinkSync('a.sh', join(work, 'link'));
  const unseen = join(scratch(), 'secret');
  writeFileSync(unseen, 'secret');
  symlinkSync(unseen, join(work, 'away'));
  execFileSync('mkfifo', [join(work, 'pipe')]);
  const coverOf = (command, variables = {}) =>
    commandFiles(engagementAt(work), () => ({ command, work, variables }))();
  /** Those in the work folder. A `~` marks one that may change during the run. */
  const named = (...args) =>
    coverOf(...args)
      .files.filter(({ path }) => path.startsWith(work))
      .map(({ path, held }) => `${relative(work, path)}${held ? '' : '~'}`);

  test.each([
    [['./a.sh'], ['a.sh']],
    [['x', '--config=my file'], ['my file']],
    [['x', '-d', '@list'], ['list']],
    [['x', '-F', 'f=@list;type=text/plain'], ['list']],
    [['x', '-iLlist'], ['list']],
    [['x', '-w', 'list:FUZZ'], ['list']],
    [['x', `file://${work}/list`], ['list']],
    [['x', '-t', 'sub'], ['sub~']],
    [['x', '-oN', 'old.out', '-o', 'new.out'], ['old.out~']],
    [['python3', '-c', 'exec(open("my file").read())'], ['my file']],
    [['sh', 'later.sh'], ['later.sh']],
    [['env', 'A=1', 'timeout', '5', 'bash', '-o', 'pipefail', 'later.sh'], ['later.sh']],
    [['sh', 'link'], ['link']],
    [['sh', 'fake/roe.yaml', 'other/roe.yaml', 'other/.remit/*/*'], ['fake/roe.yaml']],
    [['x', 'roe.yaml', '.remit/keys/vault', '.remit', 'away', unseen, 'pipe', '.'], []],
  ])('%j', (command, expected) => expect(named(command)).toEqual(expected));

  test.each([
    ['true&&. ./a.sh<list>old.out', ['a.sh', 'list', 'old.out~']],
    [`sh -c "cat 'my file'"`, ['my file']],
    ['cat my\\ file', ['my file']],
    ['echo "$(cat list)"', ['list']],
    ['cd sub && sh b.sh', ['sub/b.sh']],
    ['for f in s*/*.sh; do sh $f; done', ['sub/b.sh']],
    ['S=a.sh; sh "$S" $PWD/list', ['a.sh', 'list']],
    [`cat >n.py <<'E'\nx/y; it's\nopen("list")\nE\npython3 n.py`, ['list', 'n.py~']],
    ['sh a.sh; rm a.sh', ['a.sh']],
    ['echo id >a.sh; sh a.sh', ['a.sh~']],
  ])('in a shell: %s', (script, expected) => {
    expect(named(['bash', '-c', '--', script]).sort()).toEqual(expected);
  });

  test('programs are found on the PATH, and variables name files too', () => {
    const variables = { PATH: 'bin:/usr/bin', BASH_ENV: 'a.sh' };
    expect(named(['sh', '-c', 'nice tool'], variables)).toEqual(['bin/tool', 'bin~', 'a.sh']);
    const [program] = coverOf(['sh']).files;
    expect(program.digest).toBe(hash('sha256', readFileSync('/bin/sh')));
  });

  test.each([
    ['a write that is undone', ['sh', 'a.sh'], 'cp -p a.sh k; echo >a.sh; cp -p k a.sh', true],
    ['a link that is pointed elsewhere', ['sh', 'link'], 'ln -sf list link', true],
    ['a script that appears', ['sh', 'late.sh'], 'echo >late.sh', true],
    ['an input that appears', ['x', 'late.txt'], 'echo >late.txt', false],
    ['a file added to a folder', ['x', 'sub'], 'echo >sub/more', false],
    ['an output', ['x', '-o', 'old.out'], 'echo >>old.out', false],
  ])('%s is a change', (_, command, script, duringRun) => {
    const cover = coverOf(command);
    expect(cover.changed(false)).toBeUndefined();
    execFileSync('sh', ['-ec', script], { cwd: work });
    expect(cover.changed(true) !== undefined).toBe(duringRun);
    expect(cover.changed(false)).toBeDefined();
  });
});

async function scene() {
  const target = await startTarget();
  const engagement = await Engagement.authorized({ in_scope_targets: ['127.0.0.1'] });
  const at = engagementAt(engagement.folder);
  const write = writer(engagement.work);
  const fetching = (path) => `curl -s ${target.url}${path}\n`;
  const latest = async () => (await listProposals(at)).at(-1);
  const approve = async () =>
    answerProposal(at, (await latest()).id, 'approved', { why: 'I have read it' });
  const flags = [...engagement.dns, '--action', 'destructive', '--target', target.place];
  const exec = (command, ...more) =>
    engagement.start(['exec', ...flags, ...more, '--', ...command]);
  const paths = () => target.requests.map(({ url }) => url);
  return { engagement, write, fetching, latest, approve, exec, paths };
}

/** Each gives a way to run `sh job.sh`, and to read what Remit said. */
const DOORS = {
  exec: ({ exec }) => {
    return async () => (await exec(['sh', 'job.sh']).done).stderr;
  },
  async hook({ engagement }) {
    const prefix = await shellPrefix(engagement);
    return async () =>
      (await run([prefix, shellLine('sh job.sh')], { cwd: engagement.work })).stderr;
  },
  async mcp({ engagement }) {
    const dns = [...engagement.dns, '--work', engagement.work];
    const { call } = await overStdio({ ...engagement, dns });
    return async () => (await call('run_command', { command: ['sh', 'job.sh'] })).message;
  },
};

test.each(Object.keys(DOORS))('%s: a script that is edited needs approval again', async (door) => {
  const here = await scene();
  const { write, fetching, latest, approve, paths } = here;
  const go = await DOORS[door](here);
  write('job.sh', fetching('/agreed'));
  await go();
  const { id } = await approve();
  write('job.sh', fetching('/other'));
  expect(await latest()).toMatchObject({ id, state: 'expired' });
  const said = await go();
  expect(paths()).toEqual([]);
  expect(said).toMatch(/has lapsed, since .*job\.sh has changed/);
  await approve();
  await go();
  expect(paths()).toEqual(['/other']);
});

test('the approver is shown each file, and cannot approve once one has changed', async () => {
  const { engagement, write, fetching, latest, approve, exec } = await scene();
  write('job.sh', fetching('/other'));
  const waiting = exec(['sh', 'job.sh'], '--wait');
  await waiting.says(/Waiting for the answer/);
  const { stdout } = await engagement.must('approvals', String((await latest()).id));
  expect(stdout).toContain(`/job.sh (SHA-256 ${hash('sha256', fetching('/other'))})`);
  write('job.sh', fetching('/harmless'));
  await expect(approve()).rejects.toThrow(/has lapsed/);
  expect(await waiting.done).toMatchObject({
    status: 125,
    stderr: expect.stringMatching(/lapsed/),
  });
});

test('a change after the start ends the approval, but the command may write its outputs', async () => {
  const { engagement, write, fetching, approve, exec, paths } = await scene();
  write('job.sh', fetching('/agreed'));
  write('old.out');
  const wait = 'echo begun; until [ -e go ]; do sleep 0.05; done';
  const script = `chmod +x job.sh; echo more >>old.out; ./job.sh >new.out; ${wait}; ./job.sh`;
  for (const swap of [false, true]) {
    rmSync(join(engagement.work, 'go'), { force: true });
    const running = exec(['sh', '-c', script], '--wait');
    await running.says(/Waiting for the answer/);
    await approve();
    await running.says(/^begun/m);
    if (swap) write('job.sh', fetching('/other'));
    write('go');
    expect(/changed during this run/.test((await running.done).output)).toBe(swap);
  }
  expect(paths()).toEqual(['/agreed', '/agreed', '/agreed']);
});

test("an agent's approval for a host covers its script, and not the files that it edits", async () => {
  const { engagement, write, fetching, latest, approve, paths } = await scene();
  write('notes');
  write('job.sh', `while read path; do ${fetching('/$path')} echo "did $path"; done`);
  const command = ['exec', ...engagement.dns, '--agent', '--', 'sh', 'job.sh', 'notes'];
  const agent = engagement.start(command, { keepOpen: true });
  const fetch = (path) => agent.child.stdin.write(`${path}\n`) && agent.says(RegExp(`did ${path}`));
  await fetch('asks');
  expect((await latest()).files.map(({ path }) => path.split('/').at(-1))).toEqual([
    'sh',
    'job.sh',
  ]);
  write('notes', 'edited');
  await approve();
  await fetch('agreed');
  writeFileSync(join(engagement.work, 'job.sh'), '\n', { flag: 'a' });
  await fetch('late');
  agent.child.stdin.end();
  await agent.done;
  expect(paths()).toEqual(['/agreed']);
});
