import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Engagement, NO_DNS } from '../support/engagement.js';
import { jsonLines, must, PROJECT, REMIT, run, scratch } from '../support/run.js';
import { startTarget } from '../support/target.js';

const PRELOAD = join(PROJECT, 'test/support/other-system.cjs');

test.each(['darwin', 'win32'])(
  'on %s, all but the sandbox works',
  { timeout: 180_000 },
  async (system) => {
    const within = ['env', `OTHER_SYSTEM=${system}`, `NODE_OPTIONS=--require "${PRELOAD}"`];
    const engagement = new Engagement({ type: 'lab', in_scope_targets: ['127.0.0.1'] }, { within });
    engagement.dns = NO_DNS;
    const target = await startTarget();
    await engagement.must('sign', '--key', engagement.key.path);
    await engagement.must('authorize', ...NO_DNS);
    await engagement.amend({ in_scope_targets: ['127.0.0.1', '127.0.0.2'] });

    const proxy = await engagement.proxy();
    await must(['curl', '-sf', '-x', proxy.url, target.url]);
    const bare = await run(['curl', '-si', '-x', `127.0.0.1:${proxy.port}`, target.url]);
    expect(bare.stdout).toMatch(/^HTTP\/1.1 407/);
    await proxy.end();
    const program = `const { openEngagement } = await import(${JSON.stringify(join(PROJECT, 'dist/index.js'))});
    await (await openEngagement(process.argv[1], { actor: 'person' })).fetch(process.argv[2]);`;
    await must([
      ...within,
      process.execPath,
      '--input-type=module',
      '-e',
      program,
      engagement.folder,
      target.url,
    ]);
    expect(target.requests).toHaveLength(2);

    const instead = /The sandbox needs Linux.*remit proxy/;
    const exec = await engagement.remit('exec', '--', 'true');
    expect([exec.status, exec.stderr]).toEqual([125, expect.stringMatching(instead)]);
    const call = {
      hook_event_name: 'PreToolUse',
      cwd: engagement.work,
      tool_name: 'Bash',
      tool_input: { command: 'true' },
    };
    const hook = await run([...engagement.command, 'hook'], { input: JSON.stringify(call) });
    expect([hook.status, hook.stderr]).toEqual([2, expect.stringMatching(instead)]);

    const mcp = engagement.start(['mcp', ...NO_DNS], { keepOpen: true });
    const clientInfo = { name: 'test', version: '1' };
    for (const message of [
      {
        id: 1,
        method: 'initialize',
        params: { protocolVersion: '2025-06-18', capabilities: {}, clientInfo },
      },
      {
        id: 2,
        method: 'tools/call',
        params: { name: 'run_command', arguments: { command: ['true'] } },
      },
    ])
      mcp.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
    await mcp.says(/"id":2/);
    mcp.child.stdin.end();
    expect(JSON.stringify(jsonLines((await mcp.done).stdout))).toMatch(instead);

    const { ok, checks } = await engagement.json('doctor');
    expect(checks.find(({ check }) => check === 'sandbox').message).toMatch(instead);
    expect(ok).toBe(true);

    const [backup, restored] = [join(scratch(), 'backup'), join(scratch(), 'restored')];
    await engagement.must('report');
    await engagement.must('backup', '--out', backup);
    await must([...within, ...REMIT, '-C', restored, 'restore', backup]);
    await must([...within, ...REMIT, '-C', restored, 'verify']);
  },
);

test('on Windows, paths are read as Windows reads them', async () => {
  const { isOwnFile } = await import('../../dist/ledger/transfer/own-files.js');
  const { isWithin } = await import('../../dist/doors/sandbox/paths.js');
  const { platform } = process;
  Object.defineProperty(process, 'platform', { value: 'win32' });
  try {
    const names = ['evidence/a.json', 'evidence/..\\..\\a', 'evidence/a:b', '.remit/keys./a'];
    expect(names.filter(isOwnFile)).toEqual(['evidence/a.json']);
    const folders = ['C:\\', 'c:/work', 'C:\\Wo', 'D:\\Work'];
    expect(folders.filter((folder) => isWithin('C:\\Work\\a', folder))).toEqual([
      'C:\\',
      'c:/work',
    ]);
  } finally {
    Object.defineProperty(process, 'platform', { value: platform });
  }
});
