// Says whose a URL is. No I/O.
import { parse } from 'tldts';
import { LIMITS } from './limits.js';
import { HOLE, resolved } from './values.js';

export interface Place {
  /** `{}` stands for a part that is not known. */
  readonly url: string;
  /** Null where it is not known. */
  readonly host: string | null;
}

const EMBEDDED = /(?:(https?|wss?):)?\/\/((?:[\w-]{1,63}\.){1,10}[\w-]{1,63})(?::\d+)?(?=(\/|$))/gi;
const RESERVED = /\.(?:example|test|invalid|localhost|local|internal)$/i;

/** A URL that was joined onto a path, as in `/api//geo.vendor.example/v1`. */
function embeddedIn(url: string): string | undefined {
  const [, authority = '', path = ''] = /^(\w+:\/\/[^/?]*|\ue000)([^?]*)/.exec(url) ?? [];
  for (const { 1: scheme, 2: host = '', 3: slash, index } of path.matchAll(EMBEDDED)) {
    const { isIcann, isIp } = parse(host);
    // `/files//report.zip` names a file.
    const named = isIp || RESERVED.test(host) || (isIcann && (slash || host.split('.').length > 2));
    if (scheme || named) return url.slice(authority.length + index);
  }
  return undefined;
}

/** Null for what is no endpoint: another scheme, or nothing but unknown parts. */
export function attribute(text: string, base: string): Place | null {
  if (text.length > LIMITS.urlLength || /^(?!https?:|wss?:)[a-z][a-z\d+.-]*:/i.test(text))
    return null;
  if (text.includes(HOLE) && !/[a-z\d]/i.test(text.replace(/^\w+:\/\/|[?#].*/gs, ''))) return null;
  // An unknown scheme leaves the host known.
  let url = resolved(text.replace(/^\ue000:?(?=\/\/[^/])/, ''), base).replace(/#.*/s, '');
  const inner = embeddedIn(url);
  if (inner) url = resolved(inner, base);
  const [, authority] = /^(?:https?|wss?):\/\/([^/?]*)/.exec(url) ?? [];
  if (authority === undefined && !url.startsWith(HOLE)) return null;
  // Libraries probe features with such names, which never resolve (RFC 6761, 6.4).
  if (authority?.endsWith('.invalid')) return null;
  const known = authority !== undefined && !authority.includes(HOLE);
  if (known && !URL.canParse(url)) return null;
  const bare = known ? url.replace(authority, () => authority.replace(/^.*@/, '')) : url;
  return { url: bare.replaceAll(HOLE, '{}'), host: known ? new URL(url).hostname : null };
}
