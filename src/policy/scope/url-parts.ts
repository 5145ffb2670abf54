// Cuts a URL or bare host into its parts as written, and has the WHATWG parser read the host.
// Targets and scope entries both come through here, so they cannot disagree on a spelling.
import { type Address, hostOf, parseAddress } from './address.js';

export interface UrlParts {
  /** Lower case. `//host` reads as https; a bare host has none. */
  readonly scheme: string | null;
  readonly userinfo: boolean;
  /** Lower case, IDNA, one trailing dot dropped, IPv6 in brackets. */
  readonly host: string;
  /** The host as written. */
  readonly written: string;
  readonly address: Address | null;
  /** Only a port that was written. */
  readonly port: number | null;
  /** As written, or null when nothing follows the authority. */
  readonly path: string | null;
  /** The query and fragment, as written. */
  readonly tail: string;
}

export type Flaw = 'no_host' | 'ambiguous_text' | 'ambiguous_address' | 'invalid' | 'too_long';

export const MAX_TARGET_LENGTH = 65_536;

const SCHEME = /^[\0- ]*([a-z][a-z0-9+.-]*):\/\//i;
/** WHATWG finds a host after any number of slashes here. `ftp:21` stays a host and its port. */
const SPECIAL_SCHEME = /^[\0- ]*(https?|wss?|ftp):(?!\d+(?:[/?#]|$))\/*/i;
/** `file:/etc`, `blob:` and `../path`. */
const HOSTLESS = /^(?:[a-z][a-z0-9+-]*:(?:[/?#]|$)|\.\.(?:\/|$))/i;
const AUTHORITY_END = /[/?#]/;
const DISPUTED = /[\0- \\\x7f-\x9f]/;
const HOST_AND_PORT = /^(\[[^\]]*\]|[^:]*)(?::(\d*))?$/;
/** A name that the WHATWG parser returns unchanged: it cannot be a number or Punycode. */
const PLAIN_NAME = /^(?:(?!xn--)[a-z0-9_-]+\.)*(?!xn--)[a-z][a-z0-9_-]*$/;
/** The commonest spelling, in which nothing is mapped, trimmed or in doubt. */
const PLAIN_URL = new RegExp(`^(https?)://(${PLAIN_NAME.source.slice(1, -1)})(/[!"$->@-~]*)?$`);

export function splitUrl(text: string): UrlParts | Flaw {
  if (text.length > MAX_TARGET_LENGTH) return 'too_long';
  const plain = PLAIN_URL.exec(text);
  if (plain) {
    const [scheme, host, path] = [plain[1] as string, plain[2] as string, plain[3] ?? null];
    return {
      scheme,
      userinfo: false,
      host,
      written: host,
      address: null,
      port: null,
      path,
      tail: '',
    };
  }
  const prefix = SPECIAL_SCHEME.exec(text) ?? SCHEME.exec(text);
  if (!prefix && HOSTLESS.test(text)) return 'no_host';
  const relative = !prefix && text.startsWith('//');
  const scheme = prefix ? (prefix[1] as string).toLowerCase() : relative ? 'https' : null;
  const rest = text.slice(prefix ? prefix[0].length : relative ? 2 : 0);
  const end = rest.search(AUTHORITY_END);
  const authority = end < 0 ? rest : rest.slice(0, end);
  if (DISPUTED.test(authority)) return 'ambiguous_text';

  const at = authority.lastIndexOf('@');
  // Without `//`, `mailto:someone@host` is a URL that has no host.
  if (scheme === null && at > 0 && authority.lastIndexOf(':', at) >= 0) return 'no_host';
  const place = authority.slice(at + 1);
  const bareV6 = scheme === null && end < 0 && at < 0 && place.includes(':') && parseAddress(place);
  const [, written, digits] = HOST_AND_PORT.exec(bareV6 ? hostOf(bareV6) : place) ?? [];
  if (written === undefined || Number(digits) > 65535) return 'invalid';
  const named = parseHost(written, scheme);
  if (typeof named === 'string') return named;
  if (scheme === 'file' && place !== written) return 'invalid';
  if (scheme === 'file' && named.host === 'localhost') return 'no_host';

  const after = end < 0 ? '' : trimEnd(rest.slice(end));
  const query = after.search(/[?#]/);
  return {
    scheme,
    userinfo: at >= 0,
    host: named.host,
    written,
    address: named.address,
    port: digits ? Number(digits) : null,
    path: end < 0 ? null : (query < 0 ? after : after.slice(0, query)) || '/',
    tail: query < 0 ? '' : after.slice(query),
  };
}

function trimEnd(text: string): string {
  let end = text.length;
  while (end > 0 && text.charCodeAt(end - 1) <= 32) end--;
  return text.slice(0, end);
}

const withoutDot = (host: string): string => (host.endsWith('.') ? host.slice(0, -1) : host);

function parseHost(
  written: string,
  scheme: string | null,
): { host: string; address: Address | null } | Flaw {
  if (PLAIN_NAME.test(written)) return { host: written, address: null };
  if (written === '') return 'no_host';
  const quad = written.includes(':') ? null : parseAddress(written);
  if (quad) return { host: written, address: quad };
  let host: string;
  try {
    host = withoutDot(new URL(`http://${written}/`).hostname);
  } catch {
    return isKeptAsWritten(written, scheme)
      ? { host: withoutDot(written.toLowerCase()), address: null }
      : 'invalid';
  }
  if (host === '') return 'no_host';
  if (host.startsWith('[')) return { host, address: parseAddress(host.slice(1, -1)) };
  const address = parseAddress(host);
  if (address && written !== host && asAscii(written) !== host) return 'ambiguous_address';
  return { host, address };
}

/**
 * Valid hosts that Node's parser has no domain for: an ASCII name with an `xn--` label that is not
 * Punycode, and another scheme's host with a stray `%`, which no inclusion can match.
 */
function isKeptAsWritten(written: string, scheme: string | null): boolean {
  if (/^[\w.-]+$/.test(written)) return URL.canParse(`http://${written.replace(/xn--/gi, 'z')}/`);
  return scheme !== null && written.includes('%') && URL.canParse(`${scheme}://${written}/`);
}

/** The host's characters as IDNA maps them, kept from being read as a number by a final label. */
function asAscii(written: string): string {
  return withoutDot(new URL(`http://${written}.x/`).hostname.slice(0, -2));
}
