// The destruction certificate: what the ledger says was destroyed, under a signed checkpoint.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { replaceFile } from '../../base/replace-file.js';
import { counted, printable, table } from '../../base/text.js';
import type { Ledger } from '../../ledger/ledger.js';
import { onServer } from '../../ledger/location.js';
import { controlStateOf } from '../../records/control-state.js';
import { dateOf, type Retention } from '../../records/retention.js';
import { readCleanup } from '../evidence/cleanup-entry.js';
import { cleanupLines } from './retention.js';

const CAUSES = { asked: 'on request', overdue: "on the ROE's date", close: 'at the close' };

const ERASED = [
  '  Each item was encrypted under a key of its own. Its key and its ciphertext were erased from',
  "  the engagement's store, with the store's free space and its journal.",
];
const DELETED = [
  "  Each item was encrypted under a key of its own. Its key's seed and its ciphertext were deleted",
  "  from a PostgreSQL database. That server's dead rows, write-ahead log and replicas were not",
  "  erased. What they hold can be read only with the engagement's vault key, which the team has.",
];

const indented = (lines: readonly string[]): string[] =>
  (lines.length > 0 ? lines : ['Nothing.']).map((line) => `  ${line}`);

async function statement(
  ledger: Ledger,
  closed: NonNullable<Retention['closed']>,
  shared: boolean,
): Promise<string> {
  const authorization = controlStateOf(ledger.control).authorized.at(-1);
  const destructions = await ledger.recordsOfType('destruction');
  const census = await ledger.census();
  const left = (await readCleanup(ledger)).filter(({ state }) => state !== 'removed');
  const until = (time: number): string => dateOf(time)?.slice(0, 10) ?? 'further notice';
  const items = (name: string): string => counted(census.get(name) ?? 0, 'item');
  const lines = [
    'CERTIFICATE OF DESTRUCTION',
    '',
    ...table([
      ['Engagement', `${authorization?.engagement_id}`],
      ['ROE', `${authorization?.roe}`],
      ['Closed', `${closed.time} by ${closed.operator} (record ${closed.index})`],
      ['Report', `SHA-256 ${closed.report}`],
    ]),
    '',
    'Destroyed',
    ...indented(
      table(
        destructions.map((each) => [
          each.time,
          `record ${each.index}`,
          counted(each.count, each.class ? `${each.class} item` : 'item'),
          `${CAUSES[each.cause]}, by ${each.operator}`,
        ]),
      ),
    ),
    '',
    'Still held',
    ...indented(
      table([
        ['Restricted evidence', items('restricted')],
        ['Redacted evidence', `${items('redacted')}, until ${until(ledger.retention.redacted)}`],
        ['Public evidence', items('public')],
        ['Findings, ROE and ledger', `until ${until(ledger.retention.ledger)}`],
      ]),
    ),
    '',
    'Left on targets, by the cleanup register',
    ...indented(cleanupLines(left)),
    '',
    'Method',
    ...(shared ? DELETED : ERASED),
    '',
    'Not covered',
    '  Copies outside that store: backups, snapshots, exports, files that tools wrote, and blocks',
    '  that a disk keeps after they are overwritten.',
    '',
    'Signed checkpoint of the ledger, which holds each record named above',
    '',
  ];
  return `${lines.map(printable).join('\n')}\n`;
}

function replace(path: string, text: string): void {
  writeFileSync(`${path}.draft`, text, { flush: true });
  replaceFile(`${path}.draft`, path);
}

/** Gives its path. One that is still true is left as it is. Call it after `destroyOverdue`. */
export async function writeCertificate(
  { evidence, private: own }: Engagement,
  ledger: Ledger,
  closed: NonNullable<Retention['closed']>,
): Promise<string> {
  const path = join(evidence, 'destruction-certificate.txt');
  const text = await statement(ledger, closed, onServer(own));
  if (existsSync(path) && readFileSync(path, 'utf8').startsWith(text)) return path;
  const checkpoint = await ledger.checkpoint();
  mkdirSync(evidence, { recursive: true });
  replace(join(evidence, 'destruction-certificate.checkpoint'), checkpoint);
  replace(path, text + checkpoint);
  return path;
}
