// A key, password, token or cookie that stays in the gate. Tools and models hold its placeholder.
import { hash } from 'node:crypto';
import type { Request } from '../../policy/scope/request.js';
import { type Malformed, parseAuthority, type Target } from '../../policy/scope/target.js';

export interface Secret {
  /** From `placeholderFor`. */
  readonly placeholder: string;
  readonly value: string;
  /** Where the value may go: `app.example.com`, `*.example.com`, `host:8443` or `https://host`. */
  readonly hosts: readonly string[];
  /**
   * Given for a provider's key: the only headers, in lower case, that it is put in. Any other secret
   * also goes in a query or a body, and is taken out of the answers of every host.
   */
  readonly onlyIn?: readonly string[] | undefined;
  /**
   * A value such as `admin`. Taking it out of every page would spoil them and give it away, so it is
   * taken only out of the answer to a request that it was put in.
   */
  readonly isWord?: boolean | undefined;
}

function isOwn(entry: string, name: Target | Malformed, secure?: boolean): boolean {
  const [, scheme, wildcard, authority = ''] =
    /^(?:(https?):\/\/)?(\*\.)?([^/]*)/.exec(entry) ?? [];
  if (scheme && secure === (scheme !== 'https')) return false;
  const own = parseAuthority(authority, scheme ? (scheme === 'https' ? 443 : 80) : null);
  if (own.kind === 'malformed' || name.kind === 'malformed') return false;
  if (own.port !== null && own.port !== name.port) return false;
  return wildcard ? name.host.endsWith(`.${own.host}`) : name.host === own.host;
}

/** Whether every name of the request is one of these hosts. With no `secure`, by either scheme. */
export const covers = (
  hosts: readonly string[],
  { target, also = [] }: Request,
  secure?: boolean,
): boolean => [target, ...also].every((name) => hosts.some((entry) => isOwn(entry, name, secure)));

/** Whether a provider's key counts on TLS to reach this host, which must then prove its name. */
export const holdsKey = (secrets: readonly Secret[], host: Target): boolean =>
  secrets.some(
    ({ hosts, onlyIn }) =>
      onlyIn && hosts.some((entry) => entry.startsWith('https:') && isOwn(entry, host, true)),
  );

/** The same in every run, and spelt alike in a URL, JSON and HTML. It says nothing of the value. */
export const placeholderFor = (name: string): string =>
  `REMIT_SECRET_${name.replace(/[^A-Za-z0-9]+/g, '_')}_${hash('sha256', name).slice(0, 6)}`;
