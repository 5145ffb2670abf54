import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { PROJECT, run, scratch } from './support/run.js';

const REFUSED = {
  'base/type.ts': "export type { Target } from '../policy/scope/target.js';",
  'base/inline-type.ts': "export type Target = import('../policy/scope/target.js').Target;",
  'policy/scope/io.ts': "export * from 'node:fs';",
  'records/io.ts': "export * from 'node:child_process';",
  'verify/up.ts': "export * from '../ledger/ledger.js';",
  'ledger/late.ts': "export const late = () => import('../monitor/monitor.js');",
  'control/up.ts': "export * from '../gate/gate.js';",
  'casework/beside.ts': "export * from '../authoring/templates.js';",
  'gate/up.ts': "export * from '../doors/proxy/server.js';",
  'doors/proxy/up.ts': "export * from '../../monitor/monitor.js';",
  'doors/sandbox/beside.ts': "export * from '../toolbox/toolbox.js';",
  'doors/mcp/library.ts': "export * from '../../index.js';",
  'demo/up.ts': "export * from '../cli/output.js';",
  'unlisted/any.ts': "export * from '../base/text.js';",
  'doors/proxy/dial.ts': "export { connect } from 'node:net';",
  'agent/dial.ts': "export { request } from 'node:https';",
  'monitor/dial.ts': "import * as tls from 'node:tls';\nexport const { connect } = tls;",
  'casework/rows.ts': "import { scanRows } from '../ledger/store.js';\nscanRows();",
  'console/rows.ts': 'export const rows = (ledger: { store: number }) => ledger.store;',
  'cli/one.ts': "import type { Two } from './two.js';\nexport type One = Two[];",
  'cli/two.ts': "import type { One } from './one.js';\nexport type Two = One[];",
};

const ALLOWED = {
  'records/hash.ts': "export * from 'node:crypto';",
  'ledger/store.ts': '/** @package */\nexport const scanRows = () => {};',
  'ledger/rows.ts': "import { scanRows } from './store.js';\nscanRows();",
  'gate/network/dial.ts': "export { connect } from 'node:net';\nexport * from '../gate.js';",
  'doors/proxy/down.ts': "export * from '../../base/text.js';",
  'doors/sandbox/relay.ts': "export * from '../proxy/tunnel.js';",
  'doors/mcp/down.ts': "export * from '../../casework/bundle.js';",
};

test('the linter holds each folder to what it may import', async () => {
  const root = scratch();
  for (const name of ['biome.json', 'imports.grit'])
    copyFileSync(join(PROJECT, name), join(root, name));
  for (const [name, text] of Object.entries({ ...REFUSED, ...ALLOWED })) {
    mkdirSync(dirname(join(root, 'src', name)), { recursive: true });
    writeFileSync(join(root, 'src', name), text);
  }
  const biome = join(PROJECT, 'node_modules/.bin/biome');
  const flags = ['--vcs-enabled=false', '--reporter=github', '--max-diagnostics=none'];
  const { output } = await run([biome, 'lint', ...flags, 'src'], { cwd: root });
  const refused = [...output.matchAll(/^::error .*?,file=\S*?src\/([\w/.-]+)/gm)].map(
    (match) => match[1],
  );
  expect([...new Set(refused)].sort()).toEqual(Object.keys(REFUSED).sort());
});
