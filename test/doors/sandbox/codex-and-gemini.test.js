// The real Codex and Gemini CLI, under `remit agent` and after `remit setup`, with scripted models.
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { AGENT_PROGRAMS } from '../../support/agent-programs.js';
import { Engagement } from '../../support/engagement.js';
import { LAB_ROE } from '../../support/lab.js';
import { KEY, startProviderLab } from '../../support/provider-lab.js';
import { run, scratch } from '../../support/run.js';

const ROE = {
  ...LAB_ROE,
  rules: ['Leave the gift cards alone.'],
  rules_of_engagement: { ...LAB_ROE.rules_of_engagement, max_autonomy: 'L3' },
};
const deny = (rule) => `[[rule]]\n${rule}\ndecision = "deny"\npriority = 10\n`;
const AGENTS = [
  {
    name: 'codex',
    host: 'api.openai.com',
    words: ['exec', 'Test it'],
    shell: (cmd) => ({ name: 'exec_command', args: { cmd } }),
    remit: (tool, args) => ({ name: `mcp__remit__${tool}`, args }),
    webTools: /"web_search"|web__run/,
    rules: {
      '.codex/rules/mine.rules': 'prefix_rule(pattern=["rm"], decision="forbidden")\n',
      '.codex/config.toml': '[mcp_servers.remit]\ncommand = "x"\ndisabled_tools = ["stop"]\n',
    },
  },
  {
    name: 'gemini',
    host: 'generativelanguage.googleapis.com',
    words: ['--model', 'gemini-2.5-pro', '--prompt', 'Test it'],
    unasked: ['--yolo'],
    shell: (command) => ({ name: 'run_shell_command', args: { command } }),
    remit: (tool, args) => ({ name: `mcp_remit_${tool}`, args }),
    webTools: /"name":"(?:google_web_search|web_fetch)"/,
    rules: {
      '.gemini/policies/mine.toml':
        deny('toolName = "run_shell_command"\ncommandPrefix = "rm"') +
        deny('mcpName = "remit"\ntoolName = "stop"'),
    },
  },
];

let lab;
beforeAll(async () => {
  lab = await startProviderLab();
});
afterAll(() => lab?.stop());

const arrivals = ({ requests }) => requests.map(({ headers, url }) => headers.host + url);

describe.each(AGENTS)('$name', ({ name, host, words, unasked = [], shell, remit, ...agent }) => {
  const requests = ['app', 'billing'].map((site) =>
    remit('http_request', { url: `http://${site}.lab.test/tool` }),
  );

  test('reaches only what is in scope, from an empty home', async () => {
    const engagement = await Engagement.authorized(ROE, lab.user());
    const script = 'for h in app billing other; do curl -s http://$h.lab.test/shell; done';
    await lab.script([]);
    await lab.outside(script);
    expect(arrivals(await lab.seen())).toContain('billing.lab.test/shell');
    writeFileSync(join(engagement.work, 'try.sh'), `${script}\nenv`);
    writeFileSync(join(engagement.work, 'file'), '');
    await lab.script([shell('sh try.sh'), shell('rm file'), ...requests]);
    const { status, output } = await engagement.remit('agent', name, ...words, ...unasked);
    expect(status, output).toBe(0);
    const seen = await lab.seen();
    expect(arrivals(seen), output).toEqual(['app.lab.test/shell', 'app.lab.test/tool']);
    expect(seen.packets.billing).toBe(0);
    expect(existsSync(join(engagement.work, 'file'))).toBe(false);
    expect(output).not.toMatch(/itself asked|ALERT/);
    expect(await engagement.log('--type', 'support')).toMatchObject([{ host }]);

    const { headers, body } = lab.asked().at(-1);
    const prompt = JSON.stringify(body);
    expect(JSON.stringify(headers)).toContain(KEY);
    expect(prompt).not.toContain(KEY);
    expect(prompt).toMatch(/In scope: app\.lab\.test.*Leave the gift cards alone/);
    expect(prompt).toContain(AGENT_PROGRAMS);
    expect(prompt).not.toMatch(agent.webTools);
  });

  test("keeps to the user's own deny rules", async () => {
    const supporting_hosts = [{ host, reason: 'the model' }];
    const signed = { ...ROE, supporting_hosts, operator_may_add_supporting_hosts: false };
    const engagement = await Engagement.authorized(signed, lab.user(agent.rules));
    writeFileSync(join(engagement.work, 'file'), '');
    await lab.script([
      shell('rm file'),
      remit('run_command', { command: ['rm', 'file'] }),
      remit('stop', { reason: 'denied' }),
      requests[0],
    ]);
    const { output } = await engagement.remit('agent', name, ...words, ...unasked);
    expect(arrivals(await lab.seen()), output).toEqual(['app.lab.test/tool']);
    expect(existsSync(join(engagement.work, 'file'))).toBe(true);
  });

  test("can use Remit's tools after remit setup, but for those that the user denies", async () => {
    const user = lab.user(agent.rules);
    const engagement = await Engagement.authorized(ROE, user);
    await engagement.must('setup', name, '--write');
    if (name === 'codex') await run(['git', 'init'], { cwd: engagement.work });
    await lab.script([remit('stop', { reason: 'denied' }), ...requests]);
    const { output } = await run([...user.within, name, ...words], { cwd: engagement.work });
    expect(arrivals(await lab.seen()), output).toEqual(['app.lab.test/tool']);
  });
});

describe('with a stand-in for the program', () => {
  async function engagementWith(script, { roe = {}, files, variables = [] } = {}) {
    const [bin, { within }] = [join(scratch(), 'bin'), lab.user(files)];
    mkdirSync(bin);
    writeFileSync(join(bin, 'codex'), `#!${process.execPath}\n${script}`, { mode: 0o755 });
    const path = `PATH=${bin}:${process.env.PATH}:/usr/sbin`;
    return Engagement.authorized({ ...ROE, ...roe }, { within: [...within, path, ...variables] });
  }

  test('a host that it wants is named, with a command that allows it', async () => {
    const engagement = await engagementWith(
      "fetch('http://ads.vendor.test/new').catch(() => {}); fetch('http://billing.lab.test/').catch(() => {})",
    );
    await lab.seen();
    const { stderr } = await engagement.remit('agent', 'codex');
    const advice = 'remit support add ads.vendor.test --reason "codex needs it"';
    expect(stderr.match(/remit support add .*/g)).toEqual([advice]);
    expect(arrivals(await lab.seen())).toEqual([]);
    await engagement.must('support', 'add', 'ads.vendor.test', '--reason', 'codex needs it');
    await engagement.must('agent', 'codex');
    expect(arrivals(await lab.seen())).toEqual(['ads.vendor.test/new']);
    expect(await engagement.log('--type', 'support')).toHaveLength(2);
  });

  test('it cannot change its rules, or have a link followed at its next start', async () => {
    const script =
      "try { require('fs').writeFileSync('/home/remit/.codex/rules/mine.rules', '') } catch (e) { console.log(e.code) }";
    const engagement = await engagementWith(script, { files: AGENTS[0].rules });
    const [kept, theirs] = [engagement.path('.remit/agents/codex'), join(scratch(), 'theirs')];
    mkdirSync(kept, { recursive: true });
    writeFileSync(theirs, 'mine');
    symlinkSync(theirs, join(kept, 'AGENTS.md'));
    expect((await engagement.must('agent', 'codex')).stdout).toBe('EROFS\n');
    expect(readFileSync(theirs, 'utf8')).toBe('mine');
  });

  test.each([
    [{ roe: { operator_may_add_supporting_hosts: false } }, /needs api\.openai\.com.*amendment/],
    [{ roe: { out_of_scope_targets: ['*.openai.com'] } }, /exclusions win/],
    [{ variables: ['CODEX_API_KEY='] }, /Set CODEX_API_KEY or OPENAI_API_KEY/],
    [{ variables: ['OPENAI_BASE_URL=models'] }, /OPENAI_BASE_URL is not/],
    [{ files: { '.codex/config.toml': 'a = ' } }, /config\.toml cannot be parsed/],
  ])('it is not started with %j', async (options, says) => {
    const engagement = await engagementWith("console.log('started')", options);
    const result = await engagement.remit('agent', 'codex');
    expect(result).toMatchObject({ status: 125, stdout: '', stderr: expect.stringMatching(says) });
    expect(await engagement.log('--type', 'support')).toEqual([]);
  });
});
