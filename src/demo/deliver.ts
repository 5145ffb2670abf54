// The demo's second half: from a captured request to what the client receives and checks.
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../base/errors.js';
import type { LedgerRecord } from '../records/events.js';
import { Terminal } from './terminal.js';

const BUNDLE = 'remit-bundle.jsonl.gz';

const WRITTEN = {
  'firm.txt': 'Demo Security',
  'summary.md': `Acme asked for a short test of its online shop, as a visitor with no account sees it.

**Customer orders are open to anyone who can reach the shop.** The page that lists them asks for
no login, and gives each buyer’s email address. The fix is small, and should be made now. We also
advise checking the shop’s access logs for earlier visits to that page.`,
  'method.md': `We tested from outside, with no credentials, in three steps.

1. We followed the shop’s links and redirects.
2. We requested a short list of common paths, and read each page that answered.
3. We checked which hosts answer on the shop’s port.`,
};

async function lastExchange(tester: Terminal): Promise<number> {
  const { output } = await tester.run('log --type capture --json');
  const capture = output
    .split('\n')
    .filter((line) => line.startsWith('{'))
    .map((line) => JSON.parse(line) as LedgerRecord & { type: 'capture' })
    .findLast(({ kind }) => kind === 'http');
  if (!capture) throw new InputError('No request was captured, so the demo cannot go on.');
  return capture.index;
}

/** `url` is what was last requested. Gives the path of the report. */
export async function deliver(tester: Terminal, url: string): Promise<string> {
  const evidence = await lastExchange(tester);
  await tester.show(
    [
      `finding add --evidence ${evidence} --target ${url}`,
      '--title "Customer orders can be read without logging in"',
      '--mark orders --cwe 306 --cvss CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N',
      '--description "The shop lists its orders at /admin without checking who asks."',
      '--impact "Anyone who can reach the shop can list orders, with each buyer’s email."',
      '--steps "Request /admin with no cookie or password. The answer lists orders."',
      '--fix "Require an administrator’s session for /admin, and deny by default."',
    ].join('\n'),
  );
  const supplied = join(tester.folder, 'findings', 'report');
  mkdirSync(supplied, { recursive: true });
  for (const [name, text] of Object.entries(WRITTEN))
    writeFileSync(join(supplied, name), `${text}\n`);
  tester.print('', `The tester writes ${Object.keys(WRITTEN).join(', ')} in findings/report/.`);
  await tester.show('report --format docx');
  await tester.show('close --yes', /^(?:ACME|Report|Destroyed)/);
  await tester.show(`bundle --out ${BUNDLE}`);

  const client = new Terminal(join(tester.folder, '..', 'client'), tester.print);
  mkdirSync(client.folder);
  copyFileSync(join(tester.folder, BUNDLE), join(client.folder, BUNDLE));
  copyFileSync(join(tester.folder, 'allowed-authorizers'), join(client.folder, 'our-keys'));
  tester.print('', 'The client, in a folder with nothing but the bundle and its own public key:');
  await client.show(`verify ${BUNDLE} --signers our-keys`);
  return join(tester.folder, 'findings', 'final-report.html');
}
