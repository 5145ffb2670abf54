// What an identity holds at this moment: its credentials, its cookie jar, and the tokens that a
// login gave it. The last two are kept in a meter, encrypted, so that every process shares them.
import { createHmac } from 'node:crypto';
import { unescape as percentDecoded } from 'node:querystring';
import { Cookie, CookieJar, type SerializedCookieJar } from 'tough-cookie';
import { type Head, headerValues } from '../../base/http-head.js';
import { kindOfName } from '../../base/secrets/names.js';
import {
  type Credentials,
  credentialsOf,
  type Identity,
  sessionMeter,
} from '../../control/identities.js';
import { seal, unseal } from '../../ledger/seal.js';
import type { GateState } from '../state.js';
import { isWord, passwordPlaceholder } from './identity.js';
import { placeholderFor, type Secret } from './secret.js';
import { bearerOf } from './tokens.js';

type Pair = readonly [name: string, value: string];

interface Stored {
  jar?: SerializedCookieJar | undefined;
  bearer?: string | undefined;
  /** The secret values that targets have given, the oldest first. */
  given: Pair[];
}

export interface Learnt {
  readonly secrets: readonly Secret[];
  /** This gate's next request comes after that anyway. Another process's may not. */
  readonly saved?: Promise<unknown>;
}

/** Of values that are no longer sent. They can still be replayed, and are still hidden. */
const MAX_PAST = 20;
/** RFC 6265 section 6.1. */
const [MAX_COOKIES, MAX_COOKIE] = [150, 4096];
const SEED_BYTES = 32;
const LAST_DATE = Date.UTC(9999, 0);
/** Test sites have names such as `shop.test`, and set `Secure` cookies on loopback. */
const JAR = { looseMode: true, allowSpecialUseDomain: true, allowSecureOnLocal: true };

const cookiesIn = (header: string): Pair[] =>
  header.split(';').flatMap((part): Pair[] => {
    const [, name, value = ''] = /^\s*([^=]+?)\s*=\s*(.*?)\s*$/.exec(part) ?? [];
    return name ? [[name, value]] : [];
  });

const unquoted = (value: string): string => value.replace(/^"(.*)"$/, '$1');

/** A target can show a Basic login decoded. An API key is often its name, with no password. */
function inBasic(header: string): Pair[] {
  const [, encoded = ''] = /^basic +(\S+)$/i.exec(header) ?? [];
  const [, name, password] = /^([^:]*):(.*)$/s.exec(String(Buffer.from(encoded, 'base64'))) ?? [];
  const value = password || name;
  return value && !isWord(value, password && name) ? [['basic', value]] : [];
}

/** Each gate's, by the index of the identity's record. */
const sessions = new WeakMap<GateState, Map<number, Session>>();

export class Session {
  readonly identity: Identity;
  /** All that is hidden for it. */
  secrets: readonly Secret[] = [];
  /** The same, for a request that is not its own: they go to no host. */
  hiddenOnly: readonly Secret[] = [];
  readonly #state: GateState;
  readonly #credentials: Credentials;
  /** As it was last read. */
  #meter: string | undefined;
  #stored!: Stored;
  #jar!: CookieJar;

  private constructor(state: GateState, identity: Identity, credentials: Credentials) {
    this.identity = identity;
    this.#state = state;
    this.#credentials = credentials;
  }

  /** As the store has it now. Null where its credentials are destroyed or locked. */
  static async read(state: GateState, identity: Identity): Promise<Session | null> {
    const { ledger } = state;
    if (!ledger || ledger.locked.includes('restricted')) return null;
    const known = sessions.get(state) ?? new Map<number, Session>();
    sessions.set(state, known);
    let session = known.get(identity.index);
    if (!session) {
      const credentials = await credentialsOf(ledger, identity);
      if (!credentials) return null;
      session = new Session(state, identity, credentials);
      known.set(identity.index, session);
    }
    session.#load((await ledger.meter(sessionMeter(identity))) ?? '');
    return session;
  }

  /**
   * The headers that take the place of a tool's. The identity's cookie or header wins over the
   * tool's, which may be another user's, unless the tool's holds a placeholder of this identity.
   * A tool may also change a cookie that is no secret.
   */
  headersFor(url: string, head: Head): Pair[] {
    const { secrets } = this;
    const isOwn = (text: string): boolean =>
      secrets.some((each) => text.includes(each.placeholder));
    const { bearer } = this.#stored;
    const fixed = new Map(this.#credentials.headers.map((each) => [each[0].toLowerCase(), each]));
    if (bearer) fixed.set('authorization', ['Authorization', `Bearer ${bearer}`]);
    const pasted = cookiesIn(fixed.get('cookie')?.[1] ?? '');
    fixed.delete('cookie');
    const headers = [...fixed].filter(([name]) => !headerValues(head, name).some(isOwn));

    const jar = this.#jar.getCookiesSync(url).map(({ key, value }): Pair => [key, value]);
    const held = [...jar, ...pasted.filter(([name]) => !jar.some(([other]) => other === name))];
    const isHidden = ([, value]: Pair): boolean =>
      secrets.some((each) => each.value === unquoted(value));
    const tools = headerValues(head, 'cookie')
      .flatMap(cookiesIn)
      .filter(([name, value]) => isOwn(value) || !held.some((c) => c[0] === name && isHidden(c)));
    const cookies = [
      ...held.filter(([name]) => !tools.some(([other]) => other === name)),
      ...tools,
    ];
    const cookie = cookies.map(([name, value]) => (name ? `${name}=${value}` : value)).join('; ');
    return [
      ...headers.map(([, pair]) => pair),
      ...(held.length ? [['Cookie', cookie] as const] : []),
    ];
  }

  /** Keeps an answer's cookies and these tokens. Gives the secrets among them at once. */
  learn(url: string, head: Head, tokens: readonly Pair[]): Learnt {
    const cookies = headerValues(head, 'set-cookie')
      .filter((text) => text.length <= 2 * MAX_COOKIE)
      .slice(0, MAX_COOKIES)
      .flatMap((text) => Cookie.parse(text, { loose: true }) ?? []);
    if (cookies.length + tokens.length === 0) return { secrets: [] };
    const hidden = cookies.flatMap((cookie): Pair[] => {
      const pair = [cookie.key, unquoted(cookie.value)] as const;
      return cookie.TTL() > 0 && this.#isSecret(pair, cookie.httpOnly) ? [pair] : [];
    });
    const secrets = [...hidden, ...tokens].map((pair) => this.#secretOf(pair));
    const meter = sessionMeter(this.identity);
    const saved = this.#state.transact([meter], (tx) => {
      this.#load(tx.meter(meter) ?? '');
      // What follows is not what the store has until it is committed.
      this.#meter = undefined;
      for (const cookie of cookies) {
        // The library would count `Max-Age` from each use.
        if (typeof cookie.maxAge === 'number') {
          cookie.expires = new Date(Math.min(Date.now() + cookie.maxAge * 1000, LAST_DATE));
          cookie.maxAge = null;
        }
        this.#jar.setCookieSync(cookie, url, { ignoreError: true });
      }
      const stored = this.#stored;
      for (const pair of [...hidden, ...tokens])
        if (!stored.given.some(([, value]) => value === pair[1])) stored.given.push(pair);
      stored.bearer = bearerOf(tokens) ?? stored.bearer;
      this.#gatherSecrets();
      tx.setMeter(meter, this.#sealed());
    });
    return { secrets, saved };
  }

  /** A short value, or the user's own name, would be taken out of pages that merely contain it. */
  #isSecret([name, value]: Pair, httpOnly = false): boolean {
    const { username } = this.#credentials;
    if (value.length < 8 || percentDecoded(value) === username) return false;
    return httpOnly || value.length >= 16 || kindOfName(name) !== null;
  }

  /** Each value has a placeholder of its own, so that a tester can see when a session changes. */
  #secretOf([label, value]: Pair): Secret {
    const { name, hosts } = this.identity;
    const mark = createHmac('sha256', this.#key).update(value).digest('hex').slice(0, 8);
    const placeholder = placeholderFor(`${name} ${label.slice(0, 24)}`).replace(/[^_]+$/, mark);
    return this.secrets.find((each) => each.value === value) ?? { placeholder, value, hosts };
  }

  #gatherSecrets(): void {
    const { name, hosts } = this.identity;
    const { username, password, headers } = this.#credentials;
    // Of `Bearer abc`, a target would echo the last word.
    const parts = headers.flatMap(([header, value]): Pair[] =>
      /^cookie$/i.test(header)
        ? cookiesIn(value).flatMap(([key, text]) =>
            this.#isSecret([key, text]) ? [[key, unquoted(text)] as const] : [],
          )
        : [[header, value.replace(/^[A-Za-z]+ +(?=\S+$)/, '')], ...inBasic(value)],
    );
    this.secrets = [
      ...(password
        ? [
            {
              placeholder: passwordPlaceholder(name),
              value: password,
              hosts,
              isWord: isWord(password, username),
            },
          ]
        : []),
      ...[...parts, ...this.#stored.given].map((pair) => this.#secretOf(pair)),
    ];
    this.hiddenOnly = this.secrets.map((secret) => ({ ...secret, hosts: [] }));
  }

  #load(meter: string): void {
    if (meter === this.#meter) return;
    const bytes = Buffer.from(meter, 'base64');
    const [seed, sealed] = [bytes.subarray(0, SEED_BYTES), bytes.subarray(SEED_BYTES)];
    this.#stored = meter
      ? JSON.parse(String(unseal(this.#key, { index: this.identity.index, seed, sealed })))
      : { given: [] };
    const { jar } = this.#stored;
    this.#jar = jar ? CookieJar.deserializeSync(jar) : new CookieJar(undefined, JAR);
    this.#meter = meter;
    this.#gatherSecrets();
  }

  #sealed(): string {
    const stored = this.#stored;
    const jar = this.#jar.serializeSync() as SerializedCookieJar;
    jar.cookies = jar.cookies.slice(-MAX_COOKIES);
    const live = new Set([stored.bearer, ...jar.cookies.map(({ value = '' }) => unquoted(value))]);
    const forgotten = stored.given.filter(([, value]) => !live.has(value)).slice(0, -MAX_PAST);
    const given = stored.given.filter((each) => !forgotten.includes(each));
    const text = JSON.stringify({ ...stored, jar, given });
    const { seed, sealed } = seal(this.#key, this.identity.index, Buffer.from(text));
    return Buffer.concat([seed, sealed]).toString('base64');
  }

  get #key(): Buffer {
    return Buffer.from(this.#credentials.key, 'base64');
  }
}
