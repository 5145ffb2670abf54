// What a tool leaves in its work folder must not be what later runs outside the sandbox.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';

const CLIENTS = [
  '.claude/remit-shell',
  '.claude/settings.local.json',
  '.mcp.json',
  '.codex/config.toml',
  '.gemini/settings.json',
  '.vscode/mcp.json',
];
const PROGRAMS = ['.git/config', '.git/hooks/pre-commit', 'tools/bin/sh'];
const FILES = [...CLIENTS, ...PROGRAMS, 'notes'];

let engagement;
beforeAll(async () => {
  engagement = await Engagement.authorized({ rules_of_engagement: { max_autonomy: 'L3' } });
});

test.each([
  ['an agent', ['--agent'], ['notes']],
  ["a person's tool", [], [...PROGRAMS, 'notes']],
])('%s cannot change what starts outside', async (_, flags, writable) => {
  const { work } = engagement;
  for (const name of FILES) {
    mkdirSync(dirname(join(work, name)), { recursive: true });
    writeFileSync(join(work, name), '');
  }
  const script = `for name in ${FILES.join(' ')}; do echo changed >$name; done`;
  const env = { PATH: `${process.env.PATH}:${join(work, 'tools/bin')}` };
  const words = ['exec', ...engagement.dns, '--work', work, ...flags, '--', 'sh', '-c', script];
  await engagement.start(words, { env }).done;
  expect(FILES.filter((name) => readFileSync(join(work, name), 'utf8'))).toEqual(writable);
});
