// `remit evidence list`, `show` and `export`.
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { findEngagement } from '../../base/engagement.js';
import { causeOf, InputError } from '../../base/errors.js';
import { printableJson, table } from '../../base/text.js';
import { itemRecords, summaryOf } from '../../casework/evidence/catalogue.js';
import { curlOf } from '../../casework/evidence/curl.js';
import { harOf } from '../../casework/evidence/har.js';
import { maskedContent } from '../../casework/evidence/masker.js';
import { contentOf, contentText, sensitiveParts } from '../../casework/evidence/redact.js';
import { absenceOf, type Evidence } from '../../casework/evidence/vault.js';
import { matches } from '../../casework/report/log.js';
import { targetFilter } from '../../casework/report/target-filter.js';
import type { Body, Content, HttpContent } from '../../records/content.js';
import { CLASSES } from '../../records/evidence-events.js';
import { moment } from '../log-flags.js';
import { itemId, withVault } from '../open-vault.js';
import { type Common, numberFlag, oneOf } from '../options.js';
import { EXIT, emit, print, printJson, printMany, tell } from '../output.js';

type ListFlags = Common & { readonly limit: string } & Partial<
    Record<'target' | 'kind' | 'class' | 'status' | 'since' | 'until' | 'before', string>
  >;

const MAX_PAGE = 10_000;
const SUMMARY_WIDTH = 120;

const factsOf = ({ id, record, class: held, decision, content, locked, damage }: Evidence) => ({
  id,
  time: record.time,
  class: held,
  kind: record.kind,
  host: record.host ?? null,
  status: (record.type === 'capture' ? record.status : null) ?? null,
  of: record.of ?? null,
  scope_ref: decision?.scope_ref ?? null,
  redacts: (record.type === 'evidence' ? record.redacts : null) ?? null,
  destroyed: content === null && !locked && !damage,
  locked,
  damaged: damage !== undefined,
});

type Listed = ReturnType<typeof factsOf> & { readonly summary: string | null };

function rowOf(
  { id, time, class: held, kind, host, status, redacts }: Listed,
  text: string,
): string[] {
  const short = text.length > SUMMARY_WIDTH ? `${text.slice(0, SUMMARY_WIDTH)}…` : text;
  const what = redacts === null ? short : `copy of ${redacts}: ${short}`;
  return [`${id}`, `${time.slice(0, 19)}Z`, held, kind, host ?? '-', `${status ?? '-'}`, what];
}

export function list(flags: ListFlags): Promise<number> {
  const kind = oneOf('--kind', flags.kind, ['http', 'command', 'file']);
  const held = oneOf('--class', flags.class, CLASSES);
  const limit = numberFlag('--limit', flags.limit, MAX_PAGE);
  const status = flags.status === undefined ? null : numberFlag('--status', flags.status, 999);
  const before = flags.before === undefined ? Number.MAX_SAFE_INTEGER : itemId(flags.before);
  const since = flags.since === undefined ? undefined : moment('--since', flags.since, 'start');
  const until = flags.until === undefined ? undefined : moment('--until', flags.until, 'end');
  return withVault(flags, async (vault) => {
    const { host } = targetFilter(findEngagement(flags.engagement), flags.target);
    const handled = kind === 'file' || (held !== undefined && held !== 'restricted');
    const [items, rows]: [Listed[], string[][]] = [[], []];
    let damage: Error | undefined;
    let next: number | null = null;
    for await (const record of itemRecords(vault, before, handled)) {
      if (since !== undefined && Date.parse(record.time) < since) break;
      if (!matches(record, { host, until }) || (kind && record.kind !== kind)) continue;
      if (held && vault.classOf(record.index) !== held) continue;
      if (status !== null && (record.type !== 'capture' || record.status !== status)) continue;
      if (items.length === limit) {
        next = items.at(-1)?.id ?? record.index + 1;
        break;
      }
      const item = await vault.look(record.index);
      const listed = { ...factsOf(item), summary: item.content && (await summaryOf(item.content)) };
      items.push(listed);
      rows.push(rowOf(listed, listed.summary ?? absenceOf(item)));
      damage ??= item.damage;
    }
    if (flags.json) printJson({ items, next });
    else if (items.length === 0) print('No evidence matches.');
    else {
      const heading = ['ID', 'TIME', 'CLASS', 'KIND', 'HOST', 'STATUS', 'WHAT'];
      await printMany(table([heading, ...rows]));
    }
    if (next !== null && !flags.json) tell(`there is more: add --before ${next}`);
    if (damage) tell(damage.message);
    return damage ? EXIT.no : EXIT.yes;
  });
}

/** The file, the command's output or the response's body. */
function bodyOf(content: Content): Body | undefined {
  if (content.kind === 'http') return content.response?.body;
  return content.kind === 'file' ? content.body : content.output;
}

function saveBody(content: Content, out: string): void {
  const kept = bodyOf(content)?.kept;
  if (!kept) throw new InputError('The target gave no response, so there is no body to save.');
  try {
    writeFileSync(out, kept, { flag: 'wx', mode: 0o600 });
  } catch (error) {
    throw new InputError(`Cannot write ${out}: ${causeOf(error)}. Choose another name with --out.`);
  }
  tell(`wrote ${out}. It is outside the vault, so it is for you to delete.`);
}

export function show(flags: Common & { readonly masked?: boolean }, id: string): Promise<number> {
  return withVault(flags, async (vault) => {
    const item = await vault.get(itemId(id));
    const original = contentOf(item);
    if (!flags.masked) {
      const reveal = { type: 'reveal', item: item.id } as const;
      await vault.ledger.write((tx) => tx.append(reveal));
    }
    const content = flags.masked ? await maskedContent(vault.ledger, original) : original;
    if (flags.out !== undefined) {
      saveBody(content, flags.out);
      return EXIT.yes;
    }
    const facts = factsOf(item);
    const holds = await sensitiveParts(original);
    const text = contentText(content);
    // A short secret could be guessed from the digest of the original.
    const sha256 = (!flags.masked && bodyOf(original)?.sha256) || null;
    if (flags.json) {
      printJson({ ...facts, holds, sha256, text });
      return EXIT.yes;
    }
    const rows = [
      ['Evidence', `${item.id}, ${item.class}, ${facts.time}`],
      ['What', await summaryOf(original)],
      ['Host', facts.host],
      ['Allowed by', facts.scope_ref && `${facts.scope_ref} (record ${facts.of})`],
      ['Copy of', facts.redacts?.toString()],
      ['SHA-256', sha256],
      ['Sensitive', holds.join(', ')],
    ].filter((row): row is string[] => Boolean(row[1]));
    await printMany([...table(rows), '', ...text.replaceAll('\t', '    ').split(/\r?\n/)]);
    if (!flags.masked) tell('shown unmasked, and recorded in the ledger.');
    return EXIT.yes;
  });
}

export function exportItems(flags: Common & { format: string }, ids: string[]): Promise<number> {
  const format = oneOf('--format', flags.format, ['har', 'curl']);
  return withVault(flags, async (vault) => {
    const items = new Map<number, HttpContent>();
    for (const id of ids.map(itemId)) {
      const content = contentOf(await vault.get(id));
      if (content.kind !== 'http') {
        throw new InputError(
          `Evidence ${id} is a ${content.kind}, and only HTTP exchanges are exported. "remit evidence show ${id} --masked" prints it.`,
        );
      }
      items.set(id, await maskedContent(vault.ledger, content));
    }
    const { version } = createRequire(import.meta.url)('../../../package.json');
    const text =
      format === 'har'
        ? printableJson(harOf(items, version), 2)
        : [...items.values()].map(curlOf).join('\n\n');
    emit(`${text}\n`, flags.out, true);
    return EXIT.yes;
  });
}
