// Times, addresses and names, as servers spell them in their logs.
import { parseAddress } from '../../policy/scope/address.js';

const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const COMMON_DATE = /^(\d\d)\/([a-z]{3})\/(\d{4}):/i;
const ISO_TIME = /^(\d{4}-\d\d-(\d\d))[T ](\d\d:\d\d:\d\d)(\.\d+)? ?(?:Z|([+-]\d\d):?(\d\d))$/;

/** Reads `10/Oct/2027:13:55:36 -0700` or ISO 8601. Without a zone, or on no real day, it is NaN. */
export function timeIn(text: string): number {
  const iso = text.replace(COMMON_DATE, (_, day, month: string, year) => {
    const number = MONTHS.indexOf(month.toLowerCase()) + 1;
    return `${year}-${String(number).padStart(2, '0')}-${day}T`;
  });
  const [, date, day, clock, fraction = 0, hours = '+00', minutes = '00'] =
    ISO_TIME.exec(iso) ?? [];
  if (new Date(`${date}T00:00Z`).getUTCDate() !== Number(day)) return Number.NaN;
  return Date.parse(`${date}T${clock}${hours}:${minutes}`) + Math.round(Number(fraction) * 1000);
}

/** Splits `name:443` or `[::1]:443`. A bare IPv6 address has no port. */
function withoutPort(text: string): [string, string | undefined] {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]+))(?::(\d{1,5}))?$/.exec(text) ?? [];
  return [bracketed ?? plain ?? text, port];
}

/** The IP address that a field is, without brackets, port or zone. */
export function addressIn(text = ''): string | undefined {
  const bare = withoutPort(text)[0].split('%', 1)[0] as string;
  return parseAddress(bare) ? bare : undefined;
}

/** The addresses of an X-Forwarded-For value. IIS writes a space as `+`, and CloudFront as `%20`. */
export function addressesIn(text = ''): string[] | undefined {
  const addresses = text.split(/[,+" ]|%20|\\x20/).flatMap((each) => addressIn(each) ?? []);
  return addresses.length > 0 ? addresses : undefined;
}

export const numberIn = (text = ''): number | undefined =>
  /^\d+(?:\.\d+)?$/.test(text) ? Number(text) : undefined;

/** A virtual host or Host header. nginx's catch-all `_` names no host. */
export function hostIn(text = ''): { host?: string | undefined; port?: number | undefined } {
  const [name, port] = withoutPort(text.toLowerCase());
  const host = /^[a-z\d][\w.-]*$/.test(name) ? name.replace(/\.$/, '') : addressIn(name);
  return { host, port: numberIn(port) };
}

/** A request's target without its query, and without the scheme and host of a whole URL. */
export const pathIn = (target: string | undefined): string | undefined =>
  target?.split('?', 1)[0]?.replace(/^https?:\/\/[^/]*\/?/i, '/');
