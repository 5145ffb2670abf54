import ipaddr from 'ipaddr.js';

/** An IP address. `hex` has 8 or 32 digits, so addresses of one family compare as strings. */
export interface Address {
  readonly text: string;
  readonly hex: string;
}

/** Addresses of one family from `first` to `last`, both included, as `Address.hex`. */
export interface Range {
  readonly first: string;
  readonly last: string;
}

const OCTET = '(?:25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)';
const DOTTED_QUAD = new RegExp(`^${OCTET}(?:\\.${OCTET}){3}$`);
const BYTE_HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

/** Reads four decimal octets, or IPv6 without brackets or zone. Other IPv4 spellings give null. */
export function parseAddress(text: string): Address | null {
  if (DOTTED_QUAD.test(text)) {
    let hex = '';
    for (let at = 0, octet = 0; at <= text.length; at++) {
      const digit = text.charCodeAt(at) - 48;
      if (digit >= 0) octet = octet * 10 + digit;
      else {
        hex += BYTE_HEX[octet];
        octet = 0;
      }
    }
    return { text, hex };
  }
  if (!text.includes(':') || !/^[0-9a-f:.]+$/i.test(text)) return null;
  try {
    const canonical = new URL(`http://[${text}]/`).hostname.slice(1, -1);
    const bytes = ipaddr.IPv6.parse(canonical).toByteArray();
    return { text: canonical, hex: bytes.map((byte) => BYTE_HEX[byte]).join('') };
  } catch {
    return null;
  }
}

export function addressOf(hex: string): Address {
  if (hex.length === 8) {
    const n = Number.parseInt(hex, 16);
    return { text: `${n >>> 24}.${(n >>> 16) & 255}.${(n >>> 8) & 255}.${n & 255}`, hex };
  }
  const bytes = (hex.match(/../g) ?? []).map((pair) => Number.parseInt(pair, 16));
  return parseAddress(ipaddr.fromByteArray(bytes).toString()) as Address;
}

export const isV6 = (address: Address): boolean => address.hex.length === 32;

/** The address as it stands in a URL: IPv6 in brackets. */
export const hostOf = (address: Address): string =>
  isV6(address) ? `[${address.text}]` : address.text;

export const toNumber = (hex: string): bigint => BigInt(`0x${hex}`);
export const toHex = (value: bigint, digits: number): string =>
  value.toString(16).padStart(digits, '0');

export const contains = (range: Range, hex: string): boolean =>
  hex.length === range.first.length && range.first <= hex && hex <= range.last;

export const overlaps = (a: Range, b: Range): boolean =>
  contains(a, b.first) || contains(b, a.first);

/** Reads `address/bits`. `hostBits` says that the address was not the first of its network. */
export function parseCidr(text: string): (Range & { hostBits: boolean }) | null {
  const written = /^\[?([0-9a-f:.]+)\]?\/(\d{1,3})$/i.exec(text);
  if (!written) return null;
  const [, base = '', bits] = written;
  const address = parseAddress(base);
  if (!address) return null;
  const digits = address.hex.length;
  const free = digits * 4 - Number(bits);
  if (free < 0) return null;
  const mask = (1n << BigInt(free)) - 1n;
  const first = toHex(toNumber(address.hex) & ~mask, digits);
  return { first, last: toHex(toNumber(first) | mask, digits), hostBits: first !== address.hex };
}

/** Reads an address, a CIDR or `first-last`. */
export function parseRange(text: string): (Range & { hostBits?: boolean }) | null {
  if (text.includes('/')) return parseCidr(text);
  const ends = text.split('-').map((end) => parseAddress(end.trim()));
  const [first, last = first] = ends;
  if (ends.length > 2 || !first || !last) return null;
  if (first.hex.length !== last.hex.length || first.hex > last.hex) return null;
  return { first: first.hex, last: last.hex };
}

/** Splits a range into aligned blocks whose size is a power of two, counted in `step` bits. */
export function* blocks(range: Range, step: number): Generator<{ first: string; bits: number }> {
  const digits = range.first.length;
  const last = toNumber(range.last);
  for (let at = toNumber(range.first); at <= last; ) {
    let free = 0;
    while (free < digits * 4) {
      const size = 1n << BigInt(free + step);
      if (at % size !== 0n || at + size - 1n > last) break;
      free += step;
    }
    yield { first: toHex(at, digits), bits: digits * 4 - free };
    at += 1n << BigInt(free);
  }
}

export const cidrsOf = (range: Range): string[] =>
  [...blocks(range, 1)].map(({ first, bits }) => `${addressOf(first).text}/${bits}`);

const MAPPED = '00000000000000000000ffff';
const CARRIERS = [MAPPED, '0064ff9b0000000000000000', '0064ff9b0001', '000000000000000000000000'];

/** The IPv4 address behind an IPv4-mapped, IPv4-compatible, NAT64 or 6to4 address. */
export function embeddedV4(hex: string): string | null {
  if (hex.length !== 32 || hex.startsWith('0'.repeat(31))) return null;
  if (hex.startsWith('2002')) return hex.slice(4, 12);
  return CARRIERS.some((prefix) => hex.startsWith(prefix)) ? hex.slice(24) : null;
}

/** Every address at which a connection to `hex` may end. The unspecified address is loopback. */
export function destinationsOf(hex: string): string[] {
  const v4 = embeddedV4(hex);
  if (v4) return [hex, ...destinationsOf(v4)];
  if (hex === '00000000') return [hex, '7f000001'];
  return hex === '0'.repeat(32) ? [hex, `${'0'.repeat(31)}1`] : [hex];
}

/** Parsed at their first use, which a check of a name never makes. */
function ranges(...cidrs: string[]): () => Range[] {
  let parsed: Range[] | undefined;
  return () => (parsed ??= cidrs.map((cidr) => parseCidr(cidr) as Range));
}

const LOOPBACK = ['127.0.0.0/8', '::1/128'];
const PRIVATE = [...LOOPBACK, '10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', 'fc00::/7'];
const [loopback, privateRanges] = [ranges(...LOOPBACK), ranges(...PRIVATE)];
const notPublic = ranges(
  ...PRIVATE,
  ...['0.0.0.0/8', '100.64.0.0/10', '169.254.0.0/16', '192.0.0.0/24', '224.0.0.0/3'],
  ...['::/128', 'fe80::/9', 'ff00::/8'],
  // Azure's platform address is the one metadata service in public address space.
  '168.63.129.16/32',
);

export const isLoopback = (hex: string): boolean =>
  loopback().some((range) => contains(range, hex));

/** Whether the whole range is private or loopback. */
export const isPrivate = (range: Range): boolean =>
  privateRanges().some((known) => contains(known, range.first) && contains(known, range.last));

/** Loopback, private, link-local, metadata and the like: a name leads there only where listed. */
export const needsListing = (hex: string): boolean =>
  destinationsOf(hex).some((end) => notPublic().some((range) => contains(range, end)));
