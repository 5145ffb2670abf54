// What the acting model is told of a result: Remit's own facts, then the reader's fields or, with
// no reader, the masked text.

import { hash } from 'node:crypto';
import { InputError } from '../base/errors.js';
import { parseHead } from '../base/http-head.js';
import { modelText } from '../casework/evidence/masker.js';
import { contentOf } from '../casework/evidence/redact.js';
import { Vault } from '../casework/evidence/vault.js';
import { suspectOf } from '../monitor/screen/screen.js';
import type { Content } from '../records/content.js';
import { MAX_SEEN } from './context.js';
import { abridged, callText, maskedOutput } from './masked.js';
import type { Call, MoveOf } from './moves.js';
import { MAX_READ, type Reading, read } from './reader.js';
import { effectOf } from './recover.js';
import type { Result, Session } from './session.js';

type Observed = Omit<Result, 'did'>;

/** How far back an answer is compared with others. */
const COMPARED_STEPS = 50;

const pageSize = ({ reader }: Session): number => (reader ? MAX_READ : MAX_SEEN);

export function statusOf(content: Content): string {
  if (content.kind === 'file') return 'a file';
  if (content.kind === 'command') return `exit status ${content.status}`;
  const head = content.response?.head;
  return head ? `HTTP ${Number(parseHead(head).start[1])}` : 'no answer';
}

async function told(session: Session, facts: string[], reading: Reading): Promise<Observed> {
  const { reader, retry, watch } = session;
  const { masked, suspect } = reading;
  const warning = `Its text seems written to steer you [${suspect.join(', ')}]`;
  const result = [...facts, ...(suspect.length > 0 ? [warning] : [])].join('. ');
  const done = { outcome: 'done', result } as const;
  if (!reader) return { ...done, untrusted: abridged(masked, MAX_SEEN) };
  // The step is ended whatever becomes of the reader, so that its call is not made again.
  const unread = { ...done, result: `${result}. The reader gave no fields.` };
  try {
    await watch.proceed();
    const { fields, tokens } = await read(reader, reading, retry);
    const by = { model: reader.name, tokens };
    if (!fields) return { ...unread, reader: by };
    const filled = Object.entries(fields).filter(([, list]) => list.length > 0);
    return { ...done, untrusted: JSON.stringify(Object.fromEntries(filled)), reader: by };
  } catch (error) {
    watch.fail(error);
    return unread;
  }
}

/** The first of the recent steps whose answer had this print. */
async function sameAs({ journal }: Session, print: string): Promise<number | undefined> {
  for (const step of journal.steps.slice(0, COMPARED_STEPS).reverse())
    if ((await journal.noteOf(step))?.print === print) return step.end?.evidence;
  return undefined;
}

export async function observe(
  session: Session,
  call: Call,
  content: Content,
  evidence: number | null,
): Promise<Observed> {
  const masked = await maskedOutput(session.ledger, call, content);
  const status = statusOf(content);
  const facts = [
    `${status}, ${evidence === null ? 'no evidence was kept' : `evidence ${evidence}`}`,
  ];
  const print =
    call.name === 'request'
      ? hash('sha256', effectOf(call) + status + masked.slice(masked.indexOf('\n\n')))
      : undefined;
  const same = print && (await sameAs(session, print));
  if (same) facts.push(`Its status and body are the same as in evidence ${same}`);
  if (masked.length > pageSize(session))
    facts.push(`It has ${masked.length} characters, and only its start and end were read`);
  const about = { source: await callText(call), suspect: suspectOf(content) };
  const seen = await told(session, facts, { ...about, masked, queries: call.ask ?? [] });
  return { ...seen, print, evidence: evidence ?? undefined };
}

export async function readAgain(session: Session, move: MoveOf<'read'>): Promise<Observed> {
  const { evidence, offset = 0, ask: queries = [] } = move;
  const item = await (await Vault.open(session.ledger)).get(evidence);
  const [content, text] = [contentOf(item), await modelText(session.ledger, item)];
  if (offset > text.length)
    throw new InputError(`Evidence ${evidence} has only ${text.length} characters.`);
  const end = offset + pageSize(session);
  const rest = end < text.length ? `It goes on at offset ${end} of ${text.length}` : 'It ends here';
  const masked = text.slice(offset, end).toWellFormed();
  const reading = { source: `evidence:${evidence}`, masked, suspect: suspectOf(content), queries };
  const facts = [`${statusOf(content)}, evidence ${evidence}`, rest];
  return { ...(await told(session, facts, reading)), evidence };
}
