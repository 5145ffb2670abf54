// nmap's IPv4 syntax, in which each octet is a list of numbers and ranges, and netmasks.

export const MAX_EXPANSION = 4096;

type Span = [first: number, last: number];

export interface Octets {
  /** Exactly the addresses meant. Null where that takes more than `MAX_EXPANSION` entries. */
  readonly exact: readonly string[] | null;
  /** One range that holds them all. */
  readonly hull: string;
}

function spansOf(octet: string): Span[] | null {
  const spans: Span[] = [];
  for (const item of octet.split(',')) {
    const found = /^(0|[1-9]\d{0,2})?(-(0|[1-9]\d{0,2})?)?$/.exec(item === '*' ? '-' : item);
    if (!found || item === '') return null;
    const first = Number(found[1] ?? 0);
    const last = found[2] ? Number(found[3] ?? 255) : first;
    if (first > last || last > 255) return null;
    spans.push([first, last]);
  }
  return joined(spans.sort(([a], [b]) => a - b));
}

function joined(sorted: readonly Span[]): Span[] {
  const spans: Span[] = [];
  for (const [first, last] of sorted) {
    const before = spans.at(-1);
    if (before && first <= before[1] + 1) before[1] = Math.max(before[1], last);
    else spans.push([first, last]);
  }
  return spans;
}

const dotted = (value: number): string =>
  [24, 16, 8, 0].map((shift) => (value >>> shift) & 255).join('.');

function written([first, last]: Span): string {
  if (first === last) return dotted(first);
  const size = last - first + 1;
  const free = Math.log2(size);
  return Number.isInteger(free) && first % size === 0
    ? `${dotted(first)}/${32 - free}`
    : `${dotted(first)}-${dotted(last)}`;
}

function withOctet(prefixes: readonly Span[], octet: readonly Span[]): Span[] | null {
  if (octet[0]?.[0] === 0 && octet[0][1] === 255) {
    return prefixes.map(([first, last]) => [first * 256, last * 256 + 255]);
  }
  const spans: Span[] = [];
  for (const [first, last] of prefixes) {
    for (let prefix = first; prefix <= last; prefix++) {
      for (const [from, to] of octet) spans.push([prefix * 256 + from, prefix * 256 + to]);
      if (spans.length > MAX_EXPANSION) return null;
    }
  }
  return joined(spans);
}

/** Reads `192.0.2.1-9`, `192.0.2,4.*` and the like. Null for anything else. */
export function readOctets(text: string): Octets | null {
  if (!/^[\d,*-]+(?:\.[\d,*-]+){3}$/.test(text) || !/\d/.test(text)) return null;
  let spans: Span[] | null = [[0, 0]];
  let hull: Span = [0, 0];
  for (const octet of text.split('.').map(spansOf)) {
    if (!octet) return null;
    spans &&= withOctet(spans, octet);
    hull = [hull[0] * 256 + (octet[0] as Span)[0], hull[1] * 256 + (octet.at(-1) as Span)[1]];
  }
  return { exact: spans?.map(written) ?? null, hull: written(hull) };
}

/** `192.0.2.0/255.255.255.0` as a CIDR. A mask with gaps is left as it is. */
export const withoutNetmask = (text: string): string =>
  text.replace(/(?<=^[\d.]+\/)255(?:\.\d{1,3}){3}$/, (mask) => {
    const bits = mask.split('.').map((octet) => Number(octet).toString(2).padStart(8, '0'));
    const ones = /^(?=.{32}$)(1+)0*$/.exec(bits.join(''))?.[1];
    return ones ? String(ones.length) : mask;
  });
