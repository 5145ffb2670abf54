import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Engagement } from '../support/engagement.js';
import { scratch } from '../support/run.js';

test("no program that Remit starts inherits Remit's secrets", async () => {
  const engagement = await Engagement.authorized();
  const bin = scratch();
  const spy = `#!/bin/sh\nenv >>${bin}/seen\nexec /usr/bin/ssh-keygen "$@"\n`;
  writeFileSync(join(bin, 'ssh-keygen'), spy, { mode: 0o755 });
  const secrets = ['REMIT_API_TOKEN', 'REMIT_MCP_TOKEN', 'REMIT_MODEL_KEY', 'PGPASSWORD'];
  const env = Object.fromEntries(secrets.map((name) => [name, 'planted']));
  env.PATH = `${bin}:${process.env.PATH}`;
  await engagement.must('amend');
  const draft = engagement.path('amendment.yaml');
  const { path, email } = engagement.key;
  await engagement.start(['sign', draft, '--key', path, '--signer', email], { env }).done;
  const tool = await engagement.start(['exec', '--', 'sh', '-c', 'cat /proc/*/environ'], { env })
    .done;
  for (const seen of [readFileSync(join(bin, 'seen'), 'utf8'), tool.stdout]) {
    expect(seen).toContain('PATH=');
    expect(seen).not.toContain('planted');
  }
});
