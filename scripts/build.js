// Builds dist from nothing. It needs only Node, since npm runs it on any system to install from git.
import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync, writeFileSync } from 'node:fs';

const TSC = 'node_modules/typescript/bin/tsc';
if (!existsSync(TSC)) {
  console.error('Building Remit needs its dev dependencies. Run: npm ci --include=dev');
  process.exit(2);
}

rmSync('dist', { recursive: true, force: true });
const { status } = spawnSync(process.execPath, [TSC], { stdio: 'inherit' });
if (status !== 0) process.exit(status ?? 1);

await import('./build-ledger-schema.js');
await import('./build-console.js');
await import('./build-command.js');
await import('./build-verifier.js');
await import('./build-verify-page.js');
chmodSync('dist/cli/main.cjs', 0o755);

const { roeJsonSchema } = await import('../dist/authoring/json-schema.js');
writeFileSync('dist/roe.schema.json', roeJsonSchema());
