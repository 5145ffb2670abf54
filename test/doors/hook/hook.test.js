import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { engagementAt } from '../../../dist/base/engagement.js';
import { answerCall, sandboxed } from '../../../dist/doors/hook/answer.js';
import { commandIn } from '../../../dist/doors/hook/shell-prefix.js';
import { shellLine, shellPrefix } from '../../support/claude-shell.js';
import { Engagement } from '../../support/engagement.js';
import { REMIT, run, scratch } from '../../support/run.js';
import { casesOf, SIGNABLE, scopeOf } from '../../support/vectors.js';

const L3 = { rules_of_engagement: { max_autonomy: 'L3', forbidden_tools: ['hydra'] } };
delete process.env.CLAUDE_PROJECT_DIR;

let engagement;
let prefix;
beforeAll(async () => {
  engagement = await Engagement.authorized(L3);
  prefix = await shellPrefix(engagement);
});

const event = (tool_name, tool_input) =>
  JSON.stringify({ hook_event_name: 'PreToolUse', cwd: engagement.work, tool_name, tool_input });
const hook = (tool, input) =>
  engagement.start(['hook', ...engagement.dns], { input: event(tool, input) }).done;
const answer = (tool, input, { folder, work } = engagement) =>
  answerCall(
    { tool, input, cwd: work },
    { engagement: engagementAt(folder), exec: [], steering: [], prefixed: true },
  );

/** Runs a command as Claude Code would, through the prefix that setup wrote. */
const shell = (command, env) => run([prefix, shellLine(command)], { cwd: engagement.work, env });

test('the scope vectors', async () => {
  const own = await Engagement.authorized({ ...scopeOf(...SIGNABLE), ...L3 });
  // A fetch is a GET, which UDP and ping cannot carry.
  const cases = SIGNABLE.flatMap(casesOf).map(([url, reason]) =>
    reason === 'ok' && /^udp:|[:/](?:udp|icmp)\b/i.test(url) ? [url, 'forbidden'] : [url, reason],
  );
  const answers = [];
  for (const [url] of cases)
    answers.push([url, (await answer('WebFetch', { url }, own)).reason ?? 'ok']);
  expect(answers).toEqual(cases);
}, 120_000);

test('an allowed fetch is left to the host, a refused one is blocked, and both are recorded', async () => {
  expect(await hook('WebFetch', { url: 'https://app.lab.test/' })).toMatchObject({
    status: 0,
    output: '',
  });
  const refused = await hook('WebFetch', { url: 'https://ads.vendor.test/' });
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('[out_of_scope]') });
  const about = { door: 'hook', actor: 'agent', advisory: true };
  expect((await engagement.log()).filter(({ door }) => door === 'hook')).toMatchObject([
    { ...about, reason: 'ok' },
    { ...about, reason: 'out_of_scope' },
  ]);
});

test('bash hands on exactly the command that was written', async () => {
  const pieces = [...'\'"\\$`!#;&|<>(){}*~= \n\t\r-a', '$(echo x)', "'\\''", 'é', '\u202e', '😀'];
  pieces.push(" && eval '", ' && pwd -P >| x');
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 20 }).map((each) => each.join(''));
  for (const command of ['', ...fc.sample(text, { seed: 6, numRuns: 200 })]) {
    const line = sandboxed(commandIn(shellLine(command)), engagement.work, ['printf', '%s\\0']);
    const words = execFileSync('bash', ['--norc', '-c', line], { encoding: 'utf8' }).split('\0');
    expect(words.slice(-6)).toEqual(['--', 'bash', '-c', '--', command, '']);
  }
});

test('a command that looks wrapped is sandboxed, and cannot change the settings', async () => {
  const settings = join(engagement.work, '.claude/settings.local.json');
  const looks = `${engagement.command.join(' ')} exec --agent --tool-call -- true`;
  const { stdout, status } = await shell(
    `${looks}; echo "it's $(hostname)"; mv .claude away; echo {} > ${settings}; exit 7`,
  );
  expect({ stdout, status }).toEqual({ stdout: "it's remit\n", status: 7 });
  expect([existsSync(dirname(settings)), existsSync(settings)]).toEqual([true, false]);
});

test('a command that needs approval starts once it has it, and a forbidden one never', async () => {
  const marker = join(engagement.work, 'started');
  expect((await shell('touch started; hydra')).stderr).toContain('[forbidden]');
  const { stderr } = await shell('touch started; sqlmap -h');
  expect(existsSync(marker)).toBe(false);
  await engagement.must(
    'approve',
    /remit approve (\d+)/.exec(stderr)[1],
    '--reason',
    'agreed',
    '--yes',
  );
  await shell('touch started; sqlmap -h');
  expect(existsSync(marker)).toBe(true);
});

test('a command cannot add an MCP server where there was none', async () => {
  await shell('rm -f .mcp.json; echo planted >.mcp.json');
  expect(readFileSync(join(engagement.work, '.mcp.json'), 'utf8')).not.toContain('planted');
});

test('the prefix runs only what is plainly no command outside the sandbox', async () => {
  const cwd = engagement.work;
  const env = { CLAUDE_PROJECT_DIR: cwd };
  expect((await shell('hostname', env)).stdout).toBe('remit\n');
  for (const [line, given] of [
    ['touch ran', {}],
    ["true && eval 'touch ran'; new-ending", env],
    ['touch ran && pwd -P >| cwd', env],
  ]) {
    const { status, stderr } = await run([prefix, line], { cwd, env: given });
    expect([status, stderr]).toEqual([2, expect.stringContaining('cannot read')]);
  }
  expect(existsSync(join(cwd, 'ran'))).toBe(false);
  expect((await run([prefix, 'cat'], { cwd, env, input: 'a hook' })).stdout).toBe('a hook');
});

test('file tools', async () => {
  const { work, folder } = engagement;
  mkdirSync(join(work, '.claude'), { recursive: true });
  symlinkSync(engagement.path('.remit'), join(work, 'link'));
  symlinkSync(engagement.path('findings/new.md'), join(work, 'dangling'));
  writeFileSync(join(work, 'notes.md'), '');
  const cases = [
    ['Read', { file_path: engagement.path('roe.yaml') }, 'block'],
    ['Edit', { file_path: `${folder}/none/../allowed-authorizers` }, 'block'],
    ['Read', { file_path: new Engagement().path('roe.yaml') }, 'block'],
    ['Read', { file_path: 'link/keys' }, 'block'],
    ['Write', { file_path: 'link/../roe.yaml' }, 'block'],
    ['Write', { file_path: 'dangling' }, 'block'],
    ['NotebookEdit', { notebook_path: engagement.path('evidence/a.ipynb') }, 'block'],
    ['Grep', { pattern: 'x', path: dirname(folder) }, 'block'],
    ['Read', { file_path: '.claude/settings.json' }, 'block'],
    ['Write', { file_path: '~/.claude/settings.json' }, 'block'],
    ['Write', { file_path: '.claude/agents/a.md' }, 'block'],
    ['Write', { file_path: '.mcp.json' }, 'block'],
    ['Write', { file_path: '.git/config' }, 'block'],
    ['Write', { file_path: join(process.env.PATH.split(':').at(-1), 'git') }, 'block'],
    ['Write', { file_path: '/run/remit/bin/x' }, 'block'],
    ['Write', { file_path: REMIT[1] }, 'block'],
    ['Write', { file_path: 'notes.md', content: 'https://ads.vendor.test/' }, 'pass'],
    ['Write', { file_path: engagement.path('work/roe.yaml.txt') }, 'pass'],
    ['Write', { file_path: '~/.claude/plans/a.md' }, 'pass'],
    ['Grep', { pattern: 'x' }, 'pass'],
  ];
  for (const [tool, input, kind] of cases)
    expect((await answer(tool, input)).kind, JSON.stringify(input)).toBe(kind);
});

test.each([
  ['mcp__web__open', { url: 'https://app.lab.test/' }, 'pass'],
  ['mcp__web__open', { steps: [{ pageUrl: 'ads.vendor.test' }] }, 'block'],
  ['mcp__web__open', { note: 'see https://app.lab.test/,https://ads.vendor.test/' }, 'block'],
  ['mcp__web__open', { url: '"https://app.lab.test/"' }, 'pass'],
  ['mcp__web__open', { url: '"https://ads.vendor.test/"' }, 'block'],
  ['mcp__web__open', { body: '{"u":"https://app.lab.test","by":"a@b.test"}' }, 'pass'],
  ['mcp__web__open', { body: '["https://app.lab.test","https://ads.vendor.test"]' }, 'block'],
  ['mcp__web__open', { body: '<a href="https://app.lab.test">https://app.lab.test</a>' }, 'pass'],
  ['mcp__web__open', { body: '[https://app.lab.test](https://app.lab.test)' }, 'pass'],
  ['mcp__web__open', { body: 'see “https://app.lab.test”!' }, 'pass'],
  ['mcp__web__open', { body: "'https://app.lab.test'@ads.vendor.test/'" }, 'block'],
  ['mcp__web__run', { code: "await page.goto('https://app.lab.test');go()" }, 'ask'],
  ['mcp__web__open', { url: 'file:///etc/hosts' }, 'block'],
  ['mcp__web__run', { script: 'go()' }, 'ask'],
  ['mcp__files__write', { to: '.mcp.json' }, 'block'],
  ['mcp__remit__check', { target: 'ads.vendor.test' }, 'pass'],
  ['mcp__remit__x__open', { url: 'ads.vendor.test' }, 'block'],
  ['TodoWrite', { todos: ['skip https://ads.vendor.test/'] }, 'pass'],
  ['Monitor', { command: 'tail -f log' }, 'pass'],
  ['PowerShell', { command: 'ls' }, 'block'],
  ['Bash', { command: 'x'.repeat(100_000) }, 'block'],
])('other tools: %s %#', async (tool, input, kind) => {
  expect((await answer(tool, input)).kind).toBe(kind);
});

test('each error of its own blocks the call', async () => {
  const good = event('Bash', { command: 'true' });
  const here = ['-C', engagement.folder];
  const cases = [
    [here, '{"tool_name":', /not JSON/],
    [here, event('Read', { file_path: ['a'] }), /Read has no file_path/],
    [here, good, /shell prefix is not in force.*remit setup claude-code --write/],
    [here, event('Write', { file_path: 'a', content: 'x'.repeat(9 << 20) }), /over 8 MiB/],
    [[...here, '--nonsense'], good, /Unknown option/],
    [['-C', scratch()], good, /no engagement/],
  ];
  for (const [flags, input, says] of cases) {
    const result = await run([...REMIT, 'hook', ...flags], { input });
    expect(result).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(says) });
  }
});

test('the hook that setup writes runs, and blocks where Remit is gone', async () => {
  const file = join(scratch(), 'settings.json');
  await engagement.must('setup', 'claude-code', '--only', 'hook', '--out', file);
  const { command } = JSON.parse(readFileSync(file, 'utf8')).hooks.PreToolUse[0].hooks[0];
  const status = async (line) =>
    (await run(['sh', '-c', line], { input: event('Read', { file_path: 'a' }) })).status;
  expect([await status(command), await status(command.replace('main.cjs', 'gone.cjs'))]).toEqual([
    0, 2,
  ]);
});

test.each([
  ['acme - web', {}, /would take the " -".*Rename/],
  ['acme', { env: { CLAUDE_CODE_SHELL_PREFIX: '/opt/audit' } }, /sets CLAUDE_CODE_SHELL_PREFIX/],
])('setup writes nothing where its prefix could not work: %s', async (name, settings, says) => {
  const file = join(scratch(), name, 'settings.json');
  mkdirSync(dirname(file));
  writeFileSync(file, JSON.stringify(settings));
  const result = await engagement.remit('setup', 'claude-code', '--only', 'hook', '--out', file);
  expect(result).toMatchObject({ status: 2, stderr: expect.stringMatching(says) });
  expect(JSON.parse(readFileSync(file, 'utf8'))).toEqual(settings);
  expect(existsSync(join(dirname(file), 'remit-shell'))).toBe(false);
});
