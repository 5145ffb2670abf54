// The SOCKS5 or HTTP proxy that a run's connections leave through.
import { InputError } from '../../base/errors.js';

export interface Login {
  readonly user: Buffer;
  readonly password: Buffer;
}

/** RFC 1929 gives each a length of one byte. */
const MAX_SOCKS_LOGIN_BYTES = 255;
const FORM = /^(socks5|http):\/\/(?:([^:@/?#]*)(?::([^/?#]*))?@)?([^@/?#\\\s]+):(\d{1,5})\/?$/i;

const decoded = (text = ''): Buffer =>
  Buffer.from(
    Buffer.from(text)
      .toString('latin1')
      .replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16))),
    'latin1',
  );

export class JumpHost {
  readonly protocol: 'socks5' | 'http';
  readonly host: string;
  readonly port: number;
  /** Its URL with no login: all that is ever printed or recorded. */
  readonly name: string;
  /** Private, so that no dump of this object shows it. */
  readonly #login: Login | null;

  /** No error repeats `text`, which may hold a password. */
  constructor(text: string, source: string) {
    const bad = (why: string): InputError => new InputError(`${source} ${why}. Nothing was sent.`);
    if (/^socks5h:/i.test(text))
      throw bad('cannot be socks5h, since Remit resolves and checks each name. Write socks5://');
    const [, scheme = '', user, password, host, port] = FORM.exec(text.trim()) ?? [];
    const place = `http://${host}:${port}`;
    if (!host || !URL.canParse(place) || Number(port) === 0) {
      throw bad(
        'is not a jump host. Write socks5://HOST:PORT or http://HOST:PORT, with any USER:PASSWORD@ percent-encoded before the host',
      );
    }
    const { hostname } = new URL(place);
    this.protocol = scheme.toLowerCase() as JumpHost['protocol'];
    this.host = hostname.replace(/^\[|\]$/g, '');
    this.port = Number(port);
    this.name = `${this.protocol}://${hostname}:${this.port}`;
    this.#login = user === undefined ? null : { user: decoded(user), password: decoded(password) };
    const longest = Math.max(this.#login?.user.length ?? 0, this.#login?.password.length ?? 0);
    if (this.protocol === 'socks5' && longest > MAX_SOCKS_LOGIN_BYTES)
      throw bad(`has a user or password over SOCKS5's ${MAX_SOCKS_LOGIN_BYTES} bytes`);
  }

  get login(): Login | null {
    return this.#login;
  }
}

/**
 * The jump host that `--via` names, or else `REMIT_VIA`. Where both name the same one, the
 * variable can supply the login.
 */
export function jumpHostOf(flag: string | undefined): JumpHost | undefined {
  const variable = process.env.REMIT_VIA;
  const given = flag === undefined ? undefined : new JumpHost(String(flag), '--via');
  if (given?.login || !variable) return given;
  const standing = new JumpHost(variable, 'REMIT_VIA');
  return !given || given.name === standing.name ? standing : given;
}

/** An approval is for one route. */
export function routed<Plan extends { readonly setting?: readonly string[] | undefined }>(
  plan: Plan,
  via: JumpHost | undefined,
): Plan {
  return via ? { ...plan, setting: [...(plan.setting ?? []), `--via ${via.name}`] } : plan;
}
