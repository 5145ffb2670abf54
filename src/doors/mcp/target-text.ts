// Whatever a target may have written reaches a model through here: masked, then capped, then wrapped.

import { formatHead } from '../../base/http-head.js';
import { modelContent, ownInput } from '../../casework/evidence/masker.js';
import { maskText } from '../../casework/evidence/secrets.js';
import type { Ledger } from '../../ledger/ledger.js';
import { suspectOf } from '../../monitor/screen/screen.js';
import { suspectIn } from '../../monitor/screen/suspect.js';
import { type HttpContent, type Message, wholeBody } from '../../records/content.js';
import type { CommandCall, Ran } from '../toolbox/command-call.js';
import type { HttpCall } from '../toolbox/http-call.js';
import type { Answered, Toolbox } from '../toolbox/toolbox.js';
import { untrusted } from '../toolbox/untrusted.js';

export const MAX_SHOWN = 16_000;

export interface Shown {
  readonly content: string;
  /** How many characters are not shown. */
  readonly left_out: number;
}

/** Of text that is masked already. `suspect` has the signs in the original, where that is at hand. */
export function shown(
  from: string,
  text: string,
  offset = 0,
  most = MAX_SHOWN,
  suspect?: readonly string[],
): Shown {
  const part = text.slice(offset, offset + most).toWellFormed();
  return {
    content: untrusted(from, part, suspect ?? suspectIn(part)),
    left_out: Math.max(0, text.length - offset - most),
  };
}

export const showText = async (from: string, text: string): Promise<string> =>
  shown(from, await maskText(text)).content;

/** Nothing is sent without a ledger, so a toolbox that has an answer has one. */
const ledgerOf = ({ gate }: Toolbox): Ledger => gate.state.ledger as Ledger;

function message(
  start: [string, string, string],
  headers: readonly (readonly [string, string])[],
  body: Message['body'],
): Message {
  const head = formatHead({ start, headers: headers.map(([name, value]) => ({ name, value })) });
  return { head, body };
}

/** What the model sent is not masked where the target echoes it. */
export async function showResponse(
  toolbox: Toolbox,
  from: string,
  call: HttpCall,
  answer: Answered,
): Promise<Shown> {
  const { url, method = 'GET', headers = {}, body = '' } = call;
  // A masked copy has a length of its own, which must not pass for the target's.
  const pairs = answer.headers.flatMap((name, at, all) =>
    at % 2 === 0 && !/^content-length$/i.test(name) ? [[name, all[at + 1] ?? ''] as const] : [],
  );
  const read = { ...wholeBody(answer.body), length: answer.body.length + (answer.whole ? 0 : 1) };
  const content: HttpContent = {
    kind: 'http',
    url,
    started: '',
    ms: 0,
    request: message(
      [method, '/', 'HTTP/1.1'],
      Object.entries(headers),
      wholeBody(Buffer.from(body)),
    ),
    response: message(['HTTP/1.1', String(answer.status), ''], pairs, read),
  };
  const { response } = await modelContent(ledgerOf(toolbox), content, ownInput(call));
  const { head, body: masked } = response as Message;
  // The length of the whole is not known, so the copy's note of it would be wrong.
  const text = String(masked.kept).replace(/\n\[cut: \d+ of \d+ bytes were kept\]$/, (note) =>
    answer.whole ? note : '',
  );
  const all = `${head.slice(head.indexOf('\n') + 1).trimEnd()}\n\n${text}`;
  return shown(from, all, 0, MAX_SHOWN, suspectOf(content));
}

/** A long output shows its start and its end, where a tool's summary and errors are. */
export async function showOutput(
  toolbox: Toolbox,
  from: string,
  { command }: CommandCall,
  ran: Ran,
): Promise<Shown> {
  const output = wholeBody(ran.output);
  const content = { kind: 'command', command, status: ran.status, output } as const;
  const copy = await modelContent(ledgerOf(toolbox), content, ownInput({ command }));
  const text = String(copy.output.kept);
  const left_out = Math.max(0, text.length - MAX_SHOWN);
  const half = MAX_SHOWN / 2;
  const kept = left_out ? `${text.slice(0, half)}\n[…]\n${text.slice(-half)}` : text;
  return { content: untrusted(from, kept.toWellFormed(), suspectOf(content)), left_out };
}
