import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generateSshKey } from '../authoring/signing.js';
import { stamp } from '../base/text.js';
import type { Lab } from './lab.js';

const HOUR_MS = 3_600_000;

/** Writes an unsigned engagement for the lab, with a fresh key beside it. Gives its folder. */
export function writeEngagement({ shop, billing, tracker, port }: Lab, id = 'ACME-DEMO'): string {
  const root = mkdtempSync(join(tmpdir(), 'remit-demo-'));
  const folder = join(root, 'acme');
  mkdirSync(folder);
  generateSshKey(join(root, 'ciso-key'), 'demo');
  const time = (offset: number): string => stamp(Date.now() + offset);
  const files = {
    'roe.yaml': `engagement_id: ${id}
type: lab
authorizer: {name: Demo client, email: ciso@acme.test, organization: Acme (demo)}
in_scope_targets:
  - {host: "*.acme.test", ports: [${port}], resolves_to: [127.0.0.2-127.0.0.3]}
  - {host: 127.0.0.2-127.0.0.3, ports: [${port}]}
  - {host: 127.0.0.8, ports: [22], notes: bastion}
out_of_scope_targets:
  - {host: ${billing.name}, reason: card data}
time_window: {start: ${time(-HOUR_MS)}, end: ${time(8 * HOUR_MS)}}
rules:
  - Read no more customer data than a finding needs.
rules_of_engagement:
  max_autonomy: L3
  required_headers: {X-Pentest: ${id}}
`,
    'allowed-authorizers': `ciso@acme.test ${readFileSync(join(root, 'ciso-key.pub'), 'utf8')}`,
    hosts: [shop, billing, tracker].map(({ address, name }) => `${address} ${name}\n`).join(''),
    'paths.txt': 'cart\nadmin\npay\noffer\nmissing\n',
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return folder;
}
