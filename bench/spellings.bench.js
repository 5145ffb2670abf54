// How much of real bounty scopes imports with no review. `REVIEW=1` also prints the rest.
import { existsSync, readFileSync } from 'node:fs';
import { assignFates } from '../dist/authoring/import/fates.js';
import { readPlatform } from '../dist/authoring/import/platforms.js';

const DATA = new URL('../../shared/data/scopes/', import.meta.url);
const PLATFORMS = ['hackerone', 'bugcrowd', 'intigriti', 'yeswehack', 'federacy'];
const NETWORK = /^(?:url|wildcard|cidr|website|api|network|ip_address|iprange|web-application)$/i;
const DOTTED = /[\p{L}\d*)]\.[\p{L}\d*(]/u;

/** `contradiction` was read, and is flagged because an exclusion covers it. */
function outcomeOf(entry, { fate }) {
  if (fate !== 'needs_review') return fate === 'converted' ? fate : 'asset';
  return assignFates([entry]).fates[0].fate === 'converted' ? 'contradiction' : 'unread';
}

function measure(platform) {
  const counts = { entries: 0, converted: 0, asset: 0, contradiction: 0, unread: 0 };
  const text = readFileSync(new URL(`${platform}.jsonl`, DATA), 'utf8');
  for (const line of text.trim().split('\n')) {
    const { entries } = readPlatform({ name: platform, bytes: Buffer.from(line) });
    const { fates } = assignFates(entries);
    entries.forEach((entry, at) => {
      if (!NETWORK.test(entry.type) || !DOTTED.test(entry.text)) return;
      const outcome = outcomeOf(entry, fates[at]);
      counts.entries++;
      counts[outcome]++;
      if (!process.env.REVIEW || outcome === 'converted') return;
      console.error([outcome, entry.side, entry.text, fates[at].reason].join('\t'));
    });
  }
  return counts;
}

export function run() {
  if (!existsSync(DATA)) return console.log('Skipped: ../shared/data/scopes is absent.');
  console.log(
    '| Platform | Entries | Converted | Asset | Contradiction | Unread | Converted, share | No review, share | Read, share |',
  );
  console.log(`|${' --- |'.repeat(9)}`);
  for (const platform of PLATFORMS) {
    const counts = measure(platform);
    const shares = [
      counts.converted,
      counts.converted + counts.asset,
      counts.entries - counts.unread,
    ].map((part) => `${((100 * part) / counts.entries).toFixed(1)}%`);
    console.log(`| ${[platform, ...Object.values(counts), ...shares].join(' | ')} |`);
  }
}
