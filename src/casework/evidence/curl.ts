// A request as a curl command. It is given redacted content, whose body is plain text.

import { headerValues, parseHead } from '../../base/http-head.js';
import { shellWord } from '../../base/text.js';
import type { HttpContent } from '../../records/content.js';

/** curl writes these itself. */
const FRAMING = /^(?:content-length|connection|proxy-connection|expect)$/i;

/** Bytes that a terminal might act on are spelt out, in the `$'…'` quotes of bash, zsh and POSIX 2024. */
function word(bytes: Buffer): string {
  const text = bytes.toString();
  if (!/[\p{C}\p{Zl}\p{Zp}\ufffd]/u.test(text)) return shellWord(text);
  const spelt = (byte: string): string =>
    ({ '\n': '\\n', '\r': '\\r' })[byte] ?? `\\${byte.charCodeAt(0).toString(8).padStart(3, '0')}`;
  return `$'${bytes.toString('latin1').replace(/[^ -~]|['\\!]/g, spelt)}'`;
}

export function curlOf({ url, request }: HttpContent): string {
  const head = parseHead(request.head);
  const [method] = head.start;
  const { kept } = request.body;
  const has = (name: string): boolean => headerValues(head, name).length > 0;
  const flag = (name: string, value: string): string =>
    `${name} ${word(Buffer.from(value, 'latin1'))}`;
  const lines = [`curl --globoff --path-as-is --url ${word(Buffer.from(url))}`];
  if (method === 'HEAD') lines.push('--head');
  else if (method !== (kept.length > 0 ? 'POST' : 'GET')) lines.push(flag('--request', method));
  if (has('accept-encoding')) lines.push('--compressed');
  for (const { name, value } of head.headers) {
    // To curl, a header that starts with "@" is the name of a file to read.
    if (FRAMING.test(name) || name.startsWith('@')) continue;
    lines.push(flag('--header', value === '' ? `${name};` : `${name}: ${value}`));
  }
  if (kept.length > 0) {
    if (!has('content-type')) lines.push(flag('--header', 'Content-Type:'));
    lines.push(`--data-raw ${word(kept)}`);
  }
  return lines.join(' \\\n  ');
}
