// What a run's secrets do to one request and its answer, in HTTP/1 and HTTP/2 alike. A value is put
// in only where every name of the request is that secret's own. Remit follows no redirect, and the
// value is taken out of `Location` like any header, so a tool that follows one has only a placeholder.
import { canDecode, codingsIn } from '../../base/content-encoding.js';
import type { Permit } from '../../gate/permit.js';
import { covers, type Secret } from '../../gate/secrets/secret.js';
import type { Learnt } from '../../gate/secrets/session.js';
import type { Door } from './door.js';
import { type Pattern, Replacer } from './secret-replacer.js';
import { asBytes, ENCODE, type Encoding, formsOf, patternOf } from './secret-spellings.js';

/** With these, an answer could hold a secret in pieces, or compressed in frames of its own. */
const DROPPED = /^(?:(?:if-|request-)?range|sec-websocket-extensions|grpc-accept-encoding)$/;
/** The gate has judged these as they stand. So it has the path, which never gets a value. */
const JUDGED = /^(?::|(?:host|connection|upgrade)$)/;

/** One document, and not a stream of them, for which nobody should be kept waiting. */
const JSON_TYPE = /^(?!.*(?:stream|grpc|connect))[\w.+-]+\/(?:[\w.-]+\+)?json\s*(?:;|$)/i;
/** What a server calls its JSON when it has not been told otherwise. */
const DEFAULT_TYPE = /^(?:text\/(?:html|plain|javascript)|$)/i;

/**
 * Sees an answer before secrets are taken out, with its decoded body if that is small. The
 * secrets that it gives, such as a new session's cookie, are taken out too. `filled` has the
 * placeholders that the request held.
 */
export type Learn = (head: string, body: Buffer | null, filled: readonly string[]) => Learnt;

/** Null where no secret bears on this request, which then keeps its bytes, as does its answer. */
export function swapFor(
  { network }: Door,
  { request }: Permit,
  secure: boolean,
  extra: readonly Secret[] = [],
  learn?: Learn,
): Swap | null {
  const { secrets = [] } = network.gate.state.caller;
  if (secrets.length + extra.length === 0 && !learn) return null;
  const all = [...secrets, ...extra];
  const own = all.filter(({ hosts }) => covers(hosts, request, secure));
  const hidden = all.filter((secret) => !secret.isWord && (!secret.onlyIn || own.includes(secret)));
  return hidden.length + own.length > 0 || learn ? new Swap(own, hidden, learn) : null;
}

export class Swap {
  readonly #own: readonly Secret[];
  readonly #patterns: Pattern[] = [];
  readonly #learn: Learn | undefined;
  readonly #filled = new Set<string>();
  #out: Replacer | null = null;

  constructor(own: readonly Secret[], hidden: readonly Secret[], learn?: Learn) {
    this.#own = [...new Map(own.map((secret) => [secret.placeholder, secret])).values()];
    this.#learn = learn;
    this.#hide(hidden);
  }

  /** Takes values out. */
  get out(): Replacer {
    this.#out ??= new Replacer(this.#patterns);
    return this.#out;
  }

  get learns(): boolean {
    return this.#learn !== undefined;
  }

  /** Whether the request is an identity's, or had a value put in it. */
  get sendsSecrets(): boolean {
    return this.learns || this.#filled.size > 0;
  }

  /** Whether an answer of this type may hold a login's token, and so is read before it is passed on. */
  awaits(type = ''): boolean {
    return (
      this.learns && (JSON_TYPE.test(type) || (this.#filled.size > 0 && DEFAULT_TYPE.test(type)))
    );
  }

  /** Hides the secrets that `Learn` finds in an answer, as the target wrote it, at once. */
  async learn(head: string, body: Buffer | null): Promise<void> {
    const learnt = this.#learn?.(head, body, [...this.#filled]);
    if (learnt?.secrets.length) this.#hide(learnt.secrets);
    await learnt?.saved;
  }

  /** A request target, with values in its query. */
  target(target: string): string {
    return target.replace(/\?.*/s, (query) => this.#in('url')?.text(query) ?? query);
  }

  /** A request header's value as it is sent, or null if it is left out. `name` is in lower case. */
  header(name: string, value: string): string | null {
    if (DROPPED.test(name)) return null;
    if (JUDGED.test(name)) return value;
    if (name === 'accept-encoding') {
      const readable = (item: string): boolean => canDecode(codingsIn(item.split(';', 1)));
      return value.split(',').filter(readable).join() || 'identity';
    }
    const putIn = this.#in('plain', name);
    const basic = name === 'authorization' && /^\s*basic +(\S+)/i.exec(value)?.[1];
    if (!putIn || !basic) return putIn?.text(value) ?? value;
    const given = Buffer.from(basic, 'base64');
    const filled = putIn.bytes(given);
    if (filled.equals(given)) return putIn.text(value);
    const real = filled.toString('base64');
    this.#patterns.push(patternOf(real, basic));
    this.#out = null;
    return value.replace(basic, real);
  }

  /** Puts values in a request's body. Null where no secret may go in it. */
  body(contentType = ''): Replacer | null {
    if (/^\s*multipart\//i.test(contentType)) return this.#in('plain');
    if (/urlencoded/i.test(contentType)) return this.#in('url');
    if (/json|graphql/i.test(contentType)) return this.#in('json');
    return this.#in(/xml/i.test(contentType) ? 'xml' : 'plain');
  }

  #in(encoding: Encoding, header = ''): Replacer | null {
    const patterns = this.#own
      .filter(({ onlyIn }) => onlyIn?.includes(header) ?? true)
      .flatMap((secret) =>
        // A target chooses its cookies. A line break in one would start a request that was never judged.
        formsOf(secret)
          .filter(({ value }) => !header || !/[\0\r\n]/.test(value))
          .map(({ sent, value }) => ({
            characters: sent,
            instead: asBytes(ENCODE[encoding](value)),
            onMatch: () => this.#fill(secret),
          })),
      );
    return patterns.length > 0 ? new Replacer(patterns) : null;
  }

  #fill(secret: Secret): void {
    if (secret.isWord && !this.#filled.has(secret.placeholder)) this.#hide([secret]);
    this.#filled.add(secret.placeholder);
  }

  /** Where two secrets have one value, the placeholder is that of the one that was given last. */
  #hide(secrets: readonly Secret[]): void {
    for (const secret of secrets)
      this.#patterns.unshift(...formsOf(secret).flatMap(({ answered }) => answered ?? []));
    this.#out = null;
  }
}
