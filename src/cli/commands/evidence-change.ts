// `remit evidence add`, `classify`, `redact` and `destroy`.
import { createReadStream } from 'node:fs';
import { basename } from 'node:path';
import { allowedDecision, summaryOf } from '../../evidence/catalogue.js';
import { type Content, wholeBody } from '../../evidence/content.js';
import { MAX_DECODED } from '../../evidence/decode.js';
import { destroyItems } from '../../evidence/destroy.js';
import { contentOf, redactedCopy, sensitiveParts } from '../../evidence/redact.js';
import { maskText } from '../../evidence/secrets.js';
import { CLASSES, type EvidenceClass } from '../../ledger/evidence-events.js';
import { counted } from '../../report/text.js';
import { causeOf, InputError } from '../../scope/input-error.js';
import { quote } from '../../scope/messages.js';
import { parseTarget } from '../../scope/target.js';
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
  const holds = wanted === 'restricted' ? [] : await sensitiveParts(content);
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
    const decision = host === undefined ? null : await allowedDecision(vault.ledger.store, host);
    const of = decision?.index;
    const id = await vault.add(content, { class: held, of, host });
    const scope_ref = decision?.scope_ref ?? null;
    const tie = decision
      ? `It is tied to record ${of}, which allowed ${host} (${scope_ref}).`
      : `${host ? `No record allows ${host}` : 'It has no --target'}, so alone it cannot prove a finding.`;
    const facts = { id, class: held, host: host ?? null, of: of ?? null, scope_ref };
    return done(flags, facts, `Added evidence ${id}, ${held}.`, tie);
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
    const id = await redactedCopy(vault, redacts, flags.mask);
    return done(
      flags,
      { id, class: 'redacted', redacts },
      `Evidence ${id} is a redacted copy of ${redacts}. Read it before you share it: remit evidence show ${id} --masked`,
    );
  });
}

export function destroy(flags: Common & { reason?: string }, texts: string[]): Promise<number> {
  const ids = [...new Set(texts.map(itemId))];
  return withVault(flags, async (vault) => {
    const lines: string[] = [];
    for (const id of ids) {
      const { content, class: held } = await vault.get(id);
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
