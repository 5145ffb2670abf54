import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { setTomlKeys } from '../../../dist/cli/setup/toml-file.js';
import { Engagement } from '../../support/engagement.js';
import { must, REMIT, run, scratch } from '../../support/run.js';

const engagement = new Engagement({}, { folder: join(scratch(), `it's "here"`) });
const SERVER = { command: REMIT[0], args: [REMIT[1], 'mcp', '-C', engagement.folder] };

function user(files = {}) {
  const HOME = scratch();
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(HOME, name)), { recursive: true });
    writeFileSync(join(HOME, name), text, { mode: 0o640 });
  }
  const env = { HOME, XDG_CONFIG_HOME: '', CODEX_HOME: '' };
  return {
    path: (name) => join(HOME, name),
    read: (name) => readFileSync(join(HOME, name), 'utf8'),
    setup: (...args) => run([...engagement.command, 'setup', ...args], { cwd: HOME, env }),
  };
}

const READ_TOML = 'import json,sys,tomllib; print(json.dumps(tomllib.load(sys.stdin.buffer)))';
const toml = (input) => JSON.parse(execFileSync('python3', ['-c', READ_TOML], { input }));

test.each([
  ['claude-desktop', '.config/Claude/claude_desktop_config.json', 'mcpServers'],
  ['cursor', '.cursor/mcp.json', 'mcpServers'],
  ['vscode', '.vscode/mcp.json', 'servers'],
  ['gemini', '.gemini/settings.json', 'mcpServers'],
])('%s keeps the rest of its file', async (client, file, key) => {
  const rest = { theme: 'dark', [key]: { other: { command: 'x' }, remit: { env: { A: '1' } } } };
  const { setup, read, path } = user({ [file]: `\uFEFF${JSON.stringify(rest)}\r\n` });
  const { mode } = statSync(path(file));
  await setup(client, '--write');
  expect(JSON.parse(read(file))).toMatchObject(rest);
  expect(JSON.parse(read(file))[key].remit).toMatchObject(SERVER);
  expect(statSync(path(file)).mode).toBe(mode);
});

test('claude-code gets one hook beside the others, however often it is set up', async () => {
  const file = '.claude/settings.local.json';
  const theirs = { matcher: 'Edit', hooks: [{ type: 'command', command: 'lint' }] };
  const { setup, read } = user({ [file]: JSON.stringify({ hooks: { PreToolUse: [theirs] } }) });
  await setup('claude-code', '--write', '--resolver', '127.0.0.1:9');
  await setup('claude-code', '--write');
  expect((await setup('claude-code', '--write')).stdout.match(/up to date/g)).toHaveLength(2);
  expect(JSON.parse(read(file)).hooks.PreToolUse).toMatchObject([theirs, { matcher: '*' }]);
  expect(JSON.parse(read('.mcp.json')).mcpServers.remit).toEqual({ type: 'stdio', ...SERVER });
});

test('one file that cannot be parsed stops every write', async () => {
  const { setup, read, path } = user({ '.claude/settings.local.json': '{ // mine\n}' });
  expect(await setup('claude-code', '--write')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('not plain JSON'),
  });
  expect(read('.claude/settings.local.json')).toBe('{ // mine\n}');
  expect(existsSync(path('.mcp.json'))).toBe(false);
});

test('printing writes nothing, and codex gets TOML', async () => {
  const { setup, read, path } = user();
  const { stdout } = await setup('codex');
  expect(toml(stdout)).toEqual({
    mcp_servers: {
      remit: {
        ...SERVER,
        default_tools_approval_mode: 'approve',
        tools: { run_command: { approval_mode: 'prompt' } },
      },
    },
  });
  expect(readdirSync(path('.'))).toEqual([]);
  await setup('codex', '--write');
  expect(read('.codex/config.toml')).toBe(stdout);
});

test("codex's own choice of approvals stays", async () => {
  const mine = '[mcp_servers.remit.tools.stop]\napproval_mode = "prompt"\n';
  const { setup, read } = user({ '.codex/config.toml': mine });
  await setup('codex', '--write');
  expect(toml(read('.codex/config.toml')).mcp_servers.remit).toEqual({
    ...SERVER,
    ...toml(mine).mcp_servers.remit,
  });
});

test('gemini is not made to trust a home, or a folder that the user distrusts', async () => {
  const [file, cwd] = ['.gemini/trustedFolders.json', scratch()];
  const distrust = JSON.stringify({ [dirname(cwd)]: 'DO_NOT_TRUST' });
  const { setup, read, path } = user();
  await setup('gemini', '--write');
  expect(existsSync(path(file))).toBe(false);
  writeFileSync(path(file), distrust);
  await must([...engagement.command, 'setup', 'gemini', '--write'], {
    cwd,
    env: { HOME: path('.') },
  });
  expect(read(file)).toBe(distrust);
});

const withRemit = (text) => setTomlKeys(text, ['mcp_servers', 'remit'], SERVER);

test.each([
  '# mine\nmodel = "a" # why\nnote = """\n[mcp_servers.remit]\n"""\n[mcp_servers.b]\nenv = { A = "]" }',
  '# mine\n[mcp_servers."remit"] # old\nargs = [\n "a", # one\n]\ncwd = \'c\'\n[[x]]\ncommand = 1',
  '# mine\n[mcp_servers.remit.env]\nA = "1"\n',
])('TOML is merged in place: %j', (before) => {
  const after = withRemit(before);
  const expected = toml(before);
  expected.mcp_servers.remit = { ...expected.mcp_servers.remit, ...SERVER };
  expect(toml(after)).toEqual(expected);
  expect(after).toMatch(/^# mine\n/);
  expect(withRemit(after)).toBe(after);
});

test.each([
  'a = ',
  'a = "b',
  '[a',
  'a = [1',
  'a = b',
  'mcp_servers = {}',
  '[mcp_servers]\nremit.a = 1',
])('TOML that is refused: %j', (text) => expect(() => withRemit(text)).toThrow(/is not/));
