// An item of evidence as a person reads it.

import { decodeBody } from '../../base/decode.js';
import { type Head, parseHead } from '../../base/http-head.js';
import { shellWord } from '../../base/text.js';
import type { Body, Content, Message } from '../../records/content.js';

export const cutNote = ({ kept, length }: Body): string =>
  `\n[cut: ${kept.length} of ${length} bytes were kept]`;

export const unreadableNote = ({ length }: Body, why: string): string =>
  `[left out: ${length} bytes, ${why}]`;

function bodyText(body: Body, head?: Head): string {
  const decoded = decodeBody(body, head);
  if (decoded.text === null) return unreadableNote(body, decoded.why);
  return decoded.text + (decoded.cut ? cutNote(body) : '');
}

export const messageText = ({ head, body }: Message): string =>
  `${head.replaceAll('\r\n', '\n').trimEnd()}\n\n${bodyText(body, parseHead(head))}`.trimEnd();

/** Decoded, but neither masked nor escaped. */
export function contentText(content: Content): string {
  if (content.kind === 'file') return bodyText(content.body);
  if (content.kind === 'command') {
    const { command, output, status } = content;
    const lines = [`$ ${command.map(shellWord).join(' ')}`, bodyText(output).trimEnd()];
    const end = status === null ? '[it was still running]' : `[exit status ${status}]`;
    return [...lines, end].filter(Boolean).join('\n');
  }
  const { request, response } = content;
  return `${messageText(request)}\n\n${response ? messageText(response) : '[no response]'}`;
}
