// A key, password, token or cookie that stays in the gate. Tools and models hold its placeholder.
import { hash } from 'node:crypto';
import { InputError } from '../../base/errors.js';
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

/** The same in every run, and spelt alike in a URL, JSON and HTML. It says nothing of the value. */
export const placeholderFor = (name: string): string =>
  `REMIT_SECRET_${name.replace(/[^A-Za-z0-9]+/g, '_')}_${hash('sha256', name).slice(0, 6)}`;

/** Of one placeholder. Some sites change their session's cookie with every answer. */
const MAX_VALUES = 16;

/** A run's secrets, as `Caller.secrets`. More may be added while it runs, as when a cookie is set. */
export class Secrets {
  /** A placeholder stands for the last value that it was given. Earlier ones are still taken out. */
  readonly all: Secret[] = [];

  constructor(secrets: Iterable<Secret> = []) {
    for (const secret of secrets) this.add(secret);
  }

  add(secret: Secret): void {
    const { placeholder, value } = secret;
    if (/[\0\r\n]/.test(value))
      throw new InputError(
        `The value of ${placeholder} has a line break in it. Give it on one line.`,
      );
    const at = this.all.findIndex((old) => old.placeholder === placeholder && old.value === value);
    const [old] = at < 0 ? [] : this.all.splice(at, 1);
    this.all.push(old && String(old.hosts) === String(secret.hosts) ? old : secret);
    const [oldest, ...later] = this.all.filter((each) => each.placeholder === placeholder);
    if (oldest && later.length >= MAX_VALUES) this.all.splice(this.all.indexOf(oldest), 1);
  }
}
