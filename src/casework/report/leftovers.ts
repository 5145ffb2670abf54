// What else in an engagement's folder can hold a secret, besides the vault.
import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { channelsOf, removeChannel } from '../../ledger/outbox/channels.js';
import type { Finding } from '../evidence/finding.js';
import { exportPath } from '../evidence/finding-book.js';
import { findingMarkdown } from '../evidence/finding-markdown.js';
import { reportFolder } from './model/written.js';
import { MADE_BY_REMIT } from './render/html.js';

const authorityKey = (engagement: Engagement): string => join(engagement.private, 'keys', 'ca.pem');

/** Secrets of Remit's own that have no use after the close. */
export const spentSecrets = (engagement: Engagement): { ca: boolean; channels: number } => ({
  ca: existsSync(authorityKey(engagement)),
  channels: channelsOf(engagement.private).length,
});

export function removeSpentSecrets(engagement: Engagement): void {
  rmSync(join(engagement.private, 'ca.crt'), { force: true });
  rmSync(authorityKey(engagement), { force: true });
  // A channel for checkpoints goes once it has taken the last one.
  for (const channel of channelsOf(engagement.private))
    if (!channel.settings?.on.includes('checkpoints')) removeChannel(channel);
}

const OWN_RECORD = /^(?:authz-check-[\d-]+\.json|destruction-certificate\.\w+)$/;

/** A store that a restore replaced still holds its evidence. */
const keptAside = (engagement: Engagement): string[] =>
  readdirSync(engagement.private)
    .filter((name) => name.startsWith('before-restore-'))
    .map((name) => join(engagement.private, name, '/'));

function textOf(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** Files and folders that Remit cannot vouch for, and so does not remove. */
export function foreignFiles(
  engagement: Engagement,
  report: string,
  recorded: readonly Finding[],
): string[] {
  const { folder, roe, authorizers, evidence, findings } = engagement;
  const folders = [folder, evidence, findings, join(findings, 'observations')];
  const own = [
    roe,
    ...authorizers,
    ...folders,
    engagement.private,
    report,
    reportFolder(engagement),
  ];
  const exported = new Map(recorded.map((each) => [exportPath(engagement, each), each]));
  const wasWrittenByRemit = (path: string): boolean => {
    const finding = exported.get(path);
    if (finding) return textOf(path) === findingMarkdown(finding);
    return path.endsWith('.html') && textOf(path).split('\n', 5)[4] === MADE_BY_REMIT;
  };
  return folders
    .filter((each) => existsSync(each))
    .flatMap((each) => readdirSync(each, { withFileTypes: true }).map((entry) => ({ each, entry })))
    .filter(({ each, entry }) => !own.includes(join(each, entry.name)))
    .filter(({ each, entry }) => !(each === evidence && OWN_RECORD.test(entry.name)))
    .filter(({ each, entry }) => !(entry.isFile() && wasWrittenByRemit(join(each, entry.name))))
    .map(({ each, entry }) => join(each, entry.name, entry.isDirectory() ? '/' : ''))
    .concat(keptAside(engagement));
}
