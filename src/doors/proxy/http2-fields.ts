// The fields of an HTTP/2 message: what a request names, and what the other side is sent.
import { type OutgoingHttpHeaders, sensitiveHeaders } from 'node:http2';
import { parseHead } from '../../base/http-head.js';
import type { Failure, Permit, Refusal } from '../../gate/permit.js';
import { type Malformed, unreadable } from '../../policy/scope/target.js';
import type { Field } from './hpack.js';
import { MAX_REQUEST_HEAD } from './limits.js';
import { ownAnswer } from './own-answers.js';
import { isField, parseRequestHead, type RequestHead } from './request-head.js';

export type Fields = readonly Field[];

/** From the list that node:http2 gives, where names and values alternate. */
export const fieldsOf = (raw: readonly string[]): Fields =>
  raw.flatMap((name, at) => (at % 2 === 0 ? [[name, raw[at + 1] as string] as const] : []));

export const valueIn = (fields: Fields, wanted: string): string | undefined =>
  fields.find(([name]) => name === wanted)?.[1];

const ordinary = (fields: Fields): Fields => fields.filter(([name]) => !name.startsWith(':'));

/** Whether HTTP/1 would read it as this one field. */
export const isOneField = ([name, value]: Field): boolean =>
  !name.includes(':') && isField(`${name}:${value}`);

/** node:http2 holds a body to its length only where that is digits alone. */
const reframes = ([name, value]: Field): boolean =>
  name === 'content-length' ? /\D/.test(value) : name === 'transfer-encoding' || name === 'upgrade';

/** Reads a request with the HTTP/1 parser, since a target may well pass it on as HTTP/1. */
export function requestHeadOf(fields: Fields): RequestHead | Malformed {
  const method = valueIn(fields, ':method');
  if (method === 'CONNECT') return unreadable('it asks the target to be a proxy');
  if (!/^https?$/.test(valueIn(fields, ':scheme') ?? ''))
    return unreadable('its :scheme is not HTTP');
  const lines = ordinary(fields).map(([name, value]) => `${name}: ${value}`);
  lines.unshift(`${method} ${valueIn(fields, ':path')} HTTP/1.1`);
  // Measured before it is joined, since a small frame can unpack to megabytes.
  if (lines.reduce((size, line) => size + line.length + 2, -2) > MAX_REQUEST_HEAD)
    return unreadable(`its head is over ${MAX_REQUEST_HEAD} bytes`);
  if (!ordinary(fields).every(isOneField))
    return unreadable('one of its headers is not valid HTTP');
  if (fields.some(reframes)) return unreadable('its headers leave its end in doubt');
  return parseRequestHead(lines.join('\r\n'));
}

export function withRequired(fields: Fields, { headers }: Pick<Permit, 'headers'>): Fields {
  if (headers.length === 0 && valueIn(fields, 'remit-as') === undefined) return fields;
  const required: Fields = headers.map(([name, value]) => [name.toLowerCase(), value]);
  const kept = fields.filter(
    ([name]) => name !== 'remit-as' && valueIn(required, name) === undefined,
  );
  return [...kept, ...required];
}

export const disownedFields = (fields: Fields): Fields =>
  fields.some(([name, value]) => /remit-/i.test(name) || /remit-/i.test(value))
    ? fields.map(([name, value]) => [
        name.replace(/(?<=^|\s)remit-/gi, 'x-target-$&'),
        value.replace(/(?<=[\r\n])remit-/gi, 'x-target-$&'),
      ])
    : fields;

/** As node:http2 takes them. Those that were `received` as never to be indexed stay so. */
export function sendable(fields: Fields, received: object = {}): OutgoingHttpHeaders {
  const headers: Record<string, string | string[]> = Object.create(null);
  for (const [name, value] of fields) {
    const earlier = headers[name];
    if (earlier === undefined) headers[name] = value;
    else headers[name] = [earlier, value].flat();
  }
  return Object.assign(headers, { [sensitiveHeaders]: Reflect.get(received, sensitiveHeaders) });
}

const oneLine = (text: string): string =>
  /[\r\n]/.test(text) ? text.replace(/[\r\n]/g, encodeURIComponent) : text;

function asText(start: string, fields: Fields): string {
  let text = `${start}\r\n`;
  for (const [name, value] of fields)
    if (!name.startsWith(':')) text += `${oneLine(name)}: ${oneLine(value)}\r\n`;
  return `${text}\r\n`;
}

/** A request as HTTP/1 would spell it (RFC 9113 sections 8.2.3 and 8.3.1). */
export function requestText(head: RequestHead, fields: Fields): string {
  const crumbs = fields.filter(([name]) => name === 'cookie').map(([, value]) => value);
  const lines = fields.filter(([name]) => name !== 'cookie');
  if (head.host === null) lines.unshift(['host', valueIn(fields, ':authority') ?? '']);
  if (crumbs.length > 0) lines.push(['cookie', crumbs.join('; ')]);
  return asText(`${head.method} ${head.target} HTTP/2`, lines);
}

export const responseText = (status: number, fields: Fields): string =>
  asText(`HTTP/2 ${status} `, fields);

export const isGrpc = (fields: Fields): boolean =>
  /^application\/grpc(?:$|[+;])/i.test(valueIn(fields, 'content-type') ?? '');

const GRPC = { permissionDenied: '7', unavailable: '14' } as const;

/** Remit's answer in a target's place. A gRPC client shows only a status and its message. */
export function ownFields(
  outcome: Refusal | Failure,
  request: Fields,
): { fields: Fields; body: Buffer | null } {
  const method = valueIn(request, ':method');
  const bytes = ownAnswer(outcome, { method, closes: false });
  const end = bytes.indexOf('\r\n\r\n') + 4;
  const { start, headers } = parseHead(bytes.toString('latin1', 0, end));
  const all: Fields = headers.map(({ name, value }) => [name.toLowerCase(), value]);
  const body = bytes.subarray(end);
  if (!isGrpc(request)) {
    const fields: Fields = [
      [':status', start[1]],
      ...all.filter(([name]) => name !== 'connection'),
    ];
    return { fields, body: body.length > 0 ? body : null };
  }
  const message = body.toString().trim().replace(/\s+/g, ' ');
  const fields: Fields = [
    [':status', '200'],
    ['content-type', 'application/grpc'],
    ['grpc-status', 'failed' in outcome ? GRPC.unavailable : GRPC.permissionDenied],
    ['grpc-message', message.replace(/[^ -$&-~]+/g, encodeURIComponent)],
    ...all.filter(([name]) => /^(?:remit-|proxy-status)/.test(name)),
  ];
  return { fields, body: null };
}
