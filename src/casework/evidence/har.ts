// HTTP exchanges as HAR 1.2. It is given redacted content, whose bodies are plain text.

import { type Head, type Header, headerValues, parseHead } from '../../base/http-head.js';
import type { HttpContent, Message } from '../../records/content.js';

/** RFC 3986 has no room for brackets outside the host, for spaces, or for a lone "%". */
const asUri = (url: string): string =>
  url.replace(
    /^\w+:\/\/\[[\da-f:.]+\]|(%(?![\da-f]{2})|[^\w%.~:/?@!$&'()*+,;=-])/giu,
    (all, odd) =>
      odd ? Buffer.from(odd).toString('hex').toUpperCase().replace(/../g, '%$&') : all,
  );

function cookieOf(pair: string): Header {
  const [name = '', ...value] = pair.trim().split('=');
  return { name, value: value.join('=') };
}

const mimeType = (head: Head): string => headerValues(head, 'content-type')[0] ?? '';

function requestOf({ url, request }: HttpContent): object {
  const head = parseHead(request.head);
  const { kept } = request.body;
  const query = new URLSearchParams(/\?([^#]*)/.exec(url)?.[1]);
  return {
    method: head.start[0],
    url: asUri(url),
    httpVersion: head.start[2],
    cookies: headerValues(head, 'cookie').flatMap((line) => line.split(';').map(cookieOf)),
    headers: head.headers,
    queryString: [...query].map(([name, value]) => ({ name, value })),
    ...(kept.length > 0 && { postData: { mimeType: mimeType(head), text: kept.toString() } }),
    headersSize: -1,
    bodySize: -1,
  };
}

/** With no response, the status is 0, as browsers write it. */
function responseOf(response: Message | null): object {
  const head = parseHead(response?.head ?? '');
  const kept = response?.body.kept ?? Buffer.alloc(0);
  return {
    status: Number.parseInt(head.start[1], 10) || 0,
    statusText: head.start[2],
    httpVersion: head.start[0],
    cookies: headerValues(head, 'set-cookie').map((line) => cookieOf(line.split(';')[0] as string)),
    headers: head.headers,
    content: { size: kept.length, mimeType: mimeType(head), text: kept.toString() },
    redirectURL: headerValues(head, 'location')[0] ?? '',
    headersSize: -1,
    bodySize: -1,
  };
}

export function harOf(items: ReadonlyMap<number, HttpContent>, version: string): object {
  const entries = [...items].map(([id, content]) => ({
    startedDateTime: content.started,
    time: content.ms,
    request: requestOf(content),
    response: responseOf(content.response),
    cache: {},
    timings: { send: 0, wait: content.ms, receive: 0 },
    comment: `Evidence ${id}, masked`,
  }));
  entries.sort((a, b) => Date.parse(a.startedDateTime) - Date.parse(b.startedDateTime));
  return { log: { version: '1.2', creator: { name: 'Remit', version }, entries } };
}
