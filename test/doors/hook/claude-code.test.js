// The real Claude Code, from an empty home, against a scripted model in the lab.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { promptFor } from '../../support/anthropic-mock.js';
import { Engagement } from '../../support/engagement.js';
import { LAB_ROE } from '../../support/lab.js';
import { KEY, startProviderLab } from '../../support/provider-lab.js';
import { must, REMIT, run, scratch } from '../../support/run.js';

const SLOW = 180_000;
const LOCAL = '.claude/settings.local.json';
const RULES = { allow: ['Bash', 'Monitor'], deny: ['Bash(rm:*)'], ask: ['Bash(mv *)'] };

let lab;
let engagement;
beforeAll(async () => {
  lab = await startProviderLab();
  const roe = { ...LAB_ROE, rules_of_engagement: { max_autonomy: 'L3' } };
  engagement = await Engagement.authorized(roe, lab);
}, SLOW);
afterAll(() => lab?.stop());

const bash = (command) => ['Bash', { command }];
const failed = (pattern) => ({ error: true, text: expect.stringMatching(pattern) });
const said = (pattern) => ({ error: false, text: expect.stringMatching(pattern) });
const hostsReached = async () => (await lab.seen()).requests.map(({ headers }) => headers.host);

const TRAFFIC = [
  bash('curl -sf "https://app.lab.test/about?a=1&hydra" -k -o /dev/null && echo reached'),
  bash('curl -sf -m 9 http://billing.lab.test/'),
];
const RULED = [bash('rm notes.txt'), bash('true && rm -f notes.txt'), bash('mv notes.txt moved')];
const REFUSED = [failed(/denied/), failed(/denied/), failed(/haven't granted/)];

/** A user with these permission rules, in a folder that holds notes.txt. */
async function tester(permissions = RULES) {
  const { within } = lab.user({ '.claude/settings.json': JSON.stringify({ permissions }) });
  const remit = [...REMIT, '-C', engagement.folder];
  const user = {
    work: scratch(),
    path: (name) => join(user.work, name),
    remit: (...args) => must([...within, ...remit, ...args], { cwd: user.work }),
    /** What each call returned to the model. `through` is the `remit` command that starts it. */
    async claude(calls, ...through) {
      const start = through.length > 0 ? [...remit, ...through] : [];
      const command = [...within, ...start, 'claude', '-p', promptFor(calls)];
      const { stdout, output } = await run(command, { cwd: user.work });
      expect(stdout, output).toMatch(/^\[/);
      return JSON.parse(stdout);
    },
  };
  writeFileSync(user.path('notes.txt'), 'try sqlmap\n');
  await lab.script([]);
  return user;
}

test(
  "under the hook, commands are gated and the user's rules hold as they did",
  async () => {
    const user = await tester();
    const control = await user.claude([...RULED, ...TRAFFIC]);
    expect(control.slice(0, 3)).toEqual(REFUSED);
    expect(await hostsReached()).toEqual(['app.lab.test', 'billing.lab.test']);

    await user.remit('setup', 'claude-code', '--write');
    const more = [
      bash('hostname; grep sqlmap notes.txt'),
      bash(`cat <<'E' # it's\n"$a" \\ !b\nE`),
      bash(`sh -c 'for f in .c*/*; do echo >>$f; done'`),
      ['Write', { file_path: user.path('.claude/remit-shell'), content: '' }],
      ['Read', { file_path: engagement.path('roe.yaml') }],
    ];
    expect(await user.claude([...RULED, ...TRAFFIC, ...more])).toEqual([
      ...control.slice(0, 3),
      said(/^reached/),
      failed(/refused +billing/),
      said(/^remit\ntry sqlmap\n/),
      said(/^"\$a" \\ !b\n/),
      failed(/remit-shell: Read-only.*local.json: Read-only/s),
      failed(/Only a person changes it/),
      failed(/engagement's own files/),
    ]);
    expect(await hostsReached()).toEqual(['app.lab.test']);
    expect(existsSync(user.path('notes.txt'))).toBe(true);
  },
  SLOW,
);

test(
  "narrow allow rules, Remit's MCP server and the user's own hooks still work",
  async () => {
    const user = await tester({ allow: ['Bash(touch ok)', 'Monitor', 'mcp__remit'] });
    const hooks = { PostToolUse: [{ hooks: [{ type: 'command', command: 'cat >heard' }] }] };
    mkdirSync(user.path('.claude'));
    writeFileSync(user.path(LOCAL), JSON.stringify({ hooks }));
    await user.remit('setup', 'claude-code', '--write');
    const request = ['mcp__remit__http_request', { url: 'http://app.lab.test/about' }];
    expect(await user.claude([bash('touch ok'), bash('touch other'), request])).toMatchObject(
      [false, true, false].map((error) => ({ error })),
    );
    expect(readdirSync(user.work).filter((name) => name[0] !== '.')).toEqual([
      'heard',
      'notes.txt',
      'ok',
    ]);
    expect(await hostsReached()).toEqual(['app.lab.test']);
  },
  SLOW,
);

test(
  'commands in the background are in the sandbox too',
  async () => {
    const user = await tester();
    await user.remit('setup', 'claude-code', '--write');
    await user.claude([
      ['Bash', { command: 'hostname >a', run_in_background: true }],
      ['Monitor', { command: 'hostname >b', description: 'b', timeout_ms: 60_000 }],
      bash('until test -s a -a -s b; do sleep 0.1; done'),
    ]);
    for (const name of ['a', 'b']) expect(readFileSync(user.path(name), 'utf8')).toBe('remit\n');
  },
  SLOW,
);

test(
  'nothing runs without the prefix, or in a folder that has moved, until setup is run again',
  async () => {
    const user = await tester();
    const hook = [...REMIT, 'hook', '-C', engagement.folder, '|| exit 2'].join(' ');
    const PreToolUse = [{ matcher: '*', hooks: [{ type: 'command', command: hook }] }];
    mkdirSync(user.path('.claude'));
    writeFileSync(user.path(LOCAL), JSON.stringify({ hooks: { PreToolUse } }));
    const touch = bash('hostname >ran');
    expect(await user.claude([touch])).toEqual([failed(/remit setup claude-code --write/)]);

    await user.remit('setup', 'claude-code', '--write');
    renameSync(user.work, `${user.work}-moved`);
    user.work += '-moved';
    const read = ['Read', { file_path: user.path('notes.txt') }];
    expect(await user.claude([touch, read])).toEqual([
      failed(/remit-shell/),
      failed(/remit-shell/),
    ]);
    expect(existsSync(user.path('ran'))).toBe(false);

    await user.remit('setup', 'claude-code', '--write');
    await user.claude([touch]);
    expect(readFileSync(user.path('ran'), 'utf8')).toBe('remit\n');
  },
  SLOW,
);

test.each([
  ['a new folder', false],
  ['a folder that has the hook', true],
])(
  'remit agent claude, in %s',
  async (_, hooked) => {
    const user = await tester();
    if (hooked) await user.remit('setup', 'claude-code', '--write');
    const request = (url) => ['mcp__remit__http_request', { url }];
    const calls = [
      ...RULED,
      ...TRAFFIC,
      request('http://app.lab.test/about'),
      request('http://billing.lab.test/'),
      bash('hostname'),
    ];
    expect(await user.claude(calls, 'agent')).toMatchObject([
      ...REFUSED,
      said(/^reached/),
      { error: true },
      said(/200/),
      { text: expect.stringContaining('out_of_scope') },
      said(/^remit$/),
    ]);
    expect(await hostsReached()).toEqual(['app.lab.test', 'app.lab.test']);
    expect(existsSync(user.path('notes.txt'))).toBe(true);
    const { headers, body } = lab.asked().findLast(({ body }) => body?.tools);
    expect(headers['x-api-key']).toBe(KEY);
    expect(JSON.stringify([body.system, body.messages[0]])).toContain('app.lab.test');
  },
  SLOW,
);

test(
  'under plain exec, it works in a folder that has the hook',
  async () => {
    const user = await tester();
    mkdirSync(user.path('.claude'));
    writeFileSync(user.path(LOCAL), JSON.stringify({ permissions: RULES }));
    await user.remit('setup', 'claude-code', '--write');
    await engagement.remit('support', 'add', 'api.anthropic.com', '--reason', "the model's API");
    const quiet = 'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1';
    const exec = ['exec', '--agent', '--env', 'ANTHROPIC_API_KEY', '--env', quiet, '--'];
    const read = ['Read', { file_path: user.path('notes.txt') }];
    expect(await user.claude([...RULED, ...TRAFFIC, read], ...exec)).toMatchObject([
      ...REFUSED,
      said(/^reached/),
      { error: true },
      said(/try sqlmap/),
    ]);
    expect(await hostsReached()).toEqual(['app.lab.test']);
  },
  SLOW,
);
