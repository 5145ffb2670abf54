// Tells from a client's first bytes what it speaks. Whatever a web server might take for a request
// counts as HTTP, so that no request can pass as an unopened stream.
import { isSslv2Hello } from './client-hello.js';
import { MAX_REQUEST_HEAD } from './limits.js';
import type { Guard } from './splice.js';

/** `unsure` is a first line that has not ended, and could still be HTTP, or the start of an SSLv2 hello. */
export type Protocol = 'tls' | 'http' | 'other' | 'unsure';

const TLS_HANDSHAKE = 22;
const COULD_BE_HTTP = /^[\w!#$%&'*+.^`|~-]*(?:$|[ \t\v\f\r])/;
const REQUEST_LINE = /\sHTTP\/|^[A-Z]+\s+(?:\/|https?:\/\/)\S*\s*$/i;

export function sniff(bytes: Buffer): Protocol {
  if ((bytes[0] === TLS_HANDSHAKE && (bytes[1] ?? 3) === 3) || isSslv2Hello(bytes)) return 'tls';
  if (bytes.length < 11 && (bytes[0] ?? 0) > 0x7f && (bytes[2] ?? 1) === 1) return 'unsure';
  const text = bytes.toString('latin1', 0, MAX_REQUEST_HEAD).trimStart();
  const end = text.indexOf('\n');
  if (end >= 0) return REQUEST_LINE.test(text.slice(0, end)) ? 'http' : 'other';
  if (!COULD_BE_HTTP.test(text)) return 'other';
  return bytes.length >= MAX_REQUEST_HEAD ? 'http' : 'unsure';
}

/** Watches a stream until its first line has ended, and stops it if that turns out to be HTTP or TLS. */
export function firstLineGuard(onCaught: () => void): Guard {
  let seen: Buffer | null = Buffer.alloc(0);
  return (bytes) => {
    if (!seen) return true;
    seen = Buffer.concat([seen, bytes]);
    const protocol = sniff(seen);
    if (protocol === 'other') seen = null;
    if (protocol === 'other' || protocol === 'unsure') return true;
    onCaught();
    return false;
  };
}
