// Makes calls and their results fit to be shown to a model or a terminal. Text is masked whole and
// cut afterwards, since half a secret no longer has a secret's shape.

import { rawHead } from '../base/http-head.js';
import { shellWord } from '../base/text.js';
import { contentText } from '../casework/evidence/content-text.js';
import { modelContent, ownInput } from '../casework/evidence/masker.js';
import { maskCommand, maskText } from '../casework/evidence/secrets.js';
import type { Ran } from '../doors/toolbox/command-call.js';
import type { Answered } from '../doors/toolbox/toolbox.js';
import type { Ledger } from '../ledger/ledger.js';
import { type Content, wholeBody } from '../records/content.js';
import type { Call, MoveOf } from './moves.js';

/** The start and the end of a long text. */
export function abridged(text: string, most: number): string {
  if (text.length <= most) return text;
  const tail = Math.ceil(most / 4);
  return `${text.slice(0, most - tail)} […] ${text.slice(-tail)}`.toWellFormed();
}

/** JSON on one line, in which nothing can be read as a tag. */
export const json = (value: unknown): string => JSON.stringify(value).replaceAll('<', '\\u003c');

export const maskedLine = async (text: string, most = 500): Promise<string> =>
  abridged((await maskText(text)).replace(/\s+/g, ' ').trim(), most);

/** For people it is masked. The model that wrote it gets it back `asWritten`. */
export async function callText(call: Call, asWritten = false): Promise<string> {
  const line = asWritten ? abridged : maskedLine;
  const as = call.as ? ` as ${await line(call.as, 64)}` : '';
  if (call.name === 'command') {
    const words = asWritten ? call.command : await maskCommand(call.command);
    return abridged(words.map(shellWord).join(' '), 500) + as;
  }
  const body = call.body ? ` with ${await line(call.body, 200)}` : '';
  return `${await line(`${call.method?.toUpperCase() ?? 'GET'} ${call.url}`, 300)}${as}${body}`;
}

export function exchangeOf(call: MoveOf<'request'>, answer: Answered): Content {
  const { url, method = 'GET', headers = {}, body = '' } = call;
  const kept = wholeBody(answer.body);
  return {
    kind: 'http',
    url,
    started: '',
    ms: 0,
    request: {
      head: rawHead(`${method} / HTTP/1.1`, Object.entries(headers).flat()),
      body: wholeBody(Buffer.from(body)),
    },
    response: {
      head: rawHead(`HTTP/1.1 ${answer.status} `, answer.headers),
      body: answer.whole ? kept : { ...kept, length: kept.length + 1 },
    },
  };
}

export const transcriptOf = ({ command }: MoveOf<'command'>, ran: Ran): Content => ({
  kind: 'command',
  command,
  status: ran.status,
  output: { ...wholeBody(ran.output), length: ran.output_length },
});

/** The target's side of an exchange. What the model sent is left as it is where it comes back. */
export async function maskedOutput(ledger: Ledger, call: Call, content: Content): Promise<string> {
  const copy = await modelContent(ledger, content, ownInput(call));
  if (copy.kind === 'command') return contentText({ kind: 'file', name: '', body: copy.output });
  if (copy.kind === 'file' || !copy.response) return '[no response]';
  const { head, body } = copy.response;
  return `${head.replaceAll('\r\n', '\n')}${body.kept.toString()}`;
}
