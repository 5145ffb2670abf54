// `remit evidence add`, `classify`, `redact` and `destroy`.
import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { MAX_DECODED } from '../../base/decode.js';
import { findEngagement } from '../../base/engagement.js';
import { causeOf, InputError } from '../../base/errors.js';
import { counted } from '../../base/text.js';
import { summaryOf } from '../../casework/evidence/catalogue.js';
import { destroyItems, destroyOverdue } from '../../casework/evidence/destroy.js';
import { redactedCopy } from '../../casework/evidence/masker.js';
import { pictureOf } from '../../casework/evidence/picture.js';
import { contentOf, sensitiveParts } from '../../casework/evidence/redact.js';
import { maskText } from '../../casework/evidence/secrets.js';
import { writeCertificate } from '../../casework/report/certificate.js';
import { removeShellHomeIfDue } from '../../casework/report/shell-home.js';
import { describeDue } from '../../ledger/overdue.js';
import { quote } from '../../policy/scope/messages.js';
import { parseTarget } from '../../policy/scope/target.js';
import { type Content, wholeBody } from '../../records/content.js';
import { CLASSES, type EvidenceClass } from '../../records/evidence-events.js';
import { itemId, withVault } from '../open-vault.js';
import { type Common, oneOf } from '../options.js';
import { confirmDestruction, EXIT, print, printJson, tell } from '../output.js';

function done(flags: Common, facts: object, ...lines: string[]): number {
  if (flags.json) printJson(facts);
  else print(...lines);
  return EXIT.yes;
}

async function readFile(file: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
      size += chunk.length;
      if (size > MAX_DECODED) break;
      chunks.push(chunk);
    }
  } catch (error) {
    throw new InputError(`Cannot read ${file}: ${causeOf(error)}. Give the path of one file.`);
  }
  if (size === 0) throw new InputError(`${file} is empty, so nothing was added.`);
  if (size <= MAX_DECODED) return Buffer.concat(chunks);
  throw new InputError(`${file} is over 16 MiB. Add only the part that proves the finding.`);
}

function hostOf(text: string): string {
  const target = parseTarget(text);
  if (target.kind !== 'malformed' && !target.network) return target.host;
  throw new InputError(`--target ${quote(text)} is not a host, address or URL.`);
}

async function requireFit(content: Content, wanted: EvidenceClass, fix: string): Promise<void> {
  // Only a person can judge a picture.
  const holds = wanted === 'restricted' || pictureOf(content) ? [] : await sensitiveParts(content);
  if (holds.length === 0) return;
  throw new InputError(`It cannot be ${wanted}, because it holds: ${holds.join(', ')}. ${fix}`);
}

type AddFlags = Common & Partial<Record<'target' | 'note' | 'class', string>>;

export async function add(flags: AddFlags, file: string): Promise<number> {
  const held = (oneOf('--class', flags.class, CLASSES) ?? 'restricted') as EvidenceClass;
  const host = flags.target === undefined ? undefined : hostOf(flags.target);
  const name = file === '-' ? 'standard input' : basename(file);
  const content: Content = {
    kind: 'file',
    name,
    note: flags.note,
    body: wholeBody(await readFile(file)),
  };
  await requireFit(content, held, 'Add it without --class, and then use "remit evidence redact".');
  return withVault(flags, async (vault) => {
    const id = await vault.add(content, { class: held, host });
    const facts = { id, class: held, host: host ?? null, of: null, scope_ref: null };
    const said = 'Remit did not carry it, and a report that shows it says so.';
    return done(flags, facts, `Added evidence ${id}, ${held}.`, said);
  });
}

export function classify(flags: Common, text: string, name: string): Promise<number> {
  const id = itemId(text);
  const wanted = oneOf('The class', name, CLASSES) as EvidenceClass;
  return withVault(flags, async (vault) => {
    const content = contentOf(await vault.get(id));
    await requireFit(content, wanted, `"remit evidence redact ${id}" makes a copy that can be.`);
    if (vault.classOf(id) !== wanted) await vault.classify(id, wanted);
    return done(flags, { id, class: wanted }, `Evidence ${id} is ${wanted}.`);
  });
}

export function redact(flags: Common & { mask?: string[] }, text: string): Promise<number> {
  const redacts = itemId(text);
  return withVault(flags, async (vault) => {
    if (pictureOf((await vault.get(redacts)).content)) {
      throw new InputError(
        `Remit cannot mask a picture. If it is fit to show as it is, say so: remit evidence classify ${redacts} redacted`,
      );
    }
    const id = await redactedCopy(vault, redacts, flags.mask);
    return done(
      flags,
      { id, class: 'redacted', redacts },
      `Evidence ${id} is a redacted copy of ${redacts}. Read it before you share it: remit evidence show ${id} --masked`,
    );
  });
}

type DestroyFlags = Common & { reason?: string; overdue?: boolean };

/** For a scheduler: it never asks, and its status says whether anything overdue is left. */
function destroyWhatIsDue(flags: DestroyFlags): Promise<number> {
  return withVault(flags, async ({ ledger }) => {
    const why = flags.reason && (await maskText(flags.reason));
    const { copied, counts } = await destroyOverdue(ledger, why);
    const home = removeShellHomeIfDue(findEngagement(flags.engagement), ledger);
    const { closed, hold } = ledger.retention;
    const gone = Object.entries(counts).filter(([, count]) => count > 0);
    const certificate =
      closed && !hold
        ? await writeCertificate(findEngagement(flags.engagement), ledger, closed)
        : null;
    const left = await describeDue(ledger, ledger.overdue);
    const facts = { copied, ...counts, held: hold !== null, left: left !== '', certificate };
    const lines = [
      copied.length > 0 && `Made a redacted copy of ${counted(copied.length, 'proof')}.`,
      ...gone.map(([name, count]) => `Destroyed ${counted(count, `${name} item`)}.`),
      home && 'Deleted the home folder of "remit shell" and of each agent.',
      gone.length > 0 && certificate && `Certificate: ${certificate}`,
      hold && `Nothing is destroyed under the legal hold of ${hold.time}.`,
      left &&
        `Kept ${left}, since findings need their proof for the final report. Run "remit close".`,
    ].filter((line): line is string => Boolean(line));
    done(flags, facts, ...(lines.length > 0 ? lines : ['Nothing is overdue.']));
    return left ? EXIT.no : EXIT.yes;
  });
}

export function destroy(flags: DestroyFlags, texts: string[]): Promise<number> {
  if (Boolean(flags.overdue) === texts.length > 0)
    throw new InputError('Give either the IDs of the items to destroy, or --overdue.');
  if (flags.overdue) return destroyWhatIsDue(flags);
  const ids = [...new Set(texts.map(itemId))];
  return withVault(flags, async (vault) => {
    const lines: string[] = [];
    for (const id of ids) {
      const { content, class: held, locked } = await vault.get(id);
      if (locked) lines.push(`${id} (${held}) is past its date, and locked`);
      if (content) lines.push(`${id} (${held}) ${(await summaryOf(content)).slice(0, 120)}`);
    }
    if (lines.length > 0 && !flags.yes) {
      tell(...lines);
      if (
        !(await confirmDestruction(`Destroy ${counted(lines.length, 'item')} for good?`, false))
      ) {
        tell('Nothing was destroyed.');
        return EXIT.no;
      }
    }
    const destroyed = await destroyItems(
      vault.ledger,
      ids,
      flags.reason && (await maskText(flags.reason)),
    );
    return done(flags, { destroyed }, `Destroyed ${counted(destroyed.length, 'item')}.`);
  });
}
