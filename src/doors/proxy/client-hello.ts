// Reads what a TLS ClientHello names and offers (RFC 8446 section 4.1.2, RFC 6066 section 3,
// RFC 7301). It may span several records.
import type { SecureVersion } from 'node:tls';
import { type Malformed, unreadable } from '../../policy/scope/target.js';
import { HANDSHAKE_MS, MAX_CLIENT_HELLO } from './limits.js';
import type { Reader } from './reader.js';

export interface ClientHello {
  readonly kind: 'hello';
  readonly serverName: string | null;
  readonly protocols: readonly string[];
  readonly ciphers: readonly number[];
  /** The newest version that it offers. Remit cannot answer a hello of `SSL`. */
  readonly newest: SecureVersion | 'SSL';
}

const [SERVER_NAME, ALPN, SUPPORTED_VERSIONS] = [0, 16, 43];
/** From 0x0301 on. */
const VERSIONS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'] as const;
const SSLV2: ClientHello = {
  kind: 'hello',
  serverName: null,
  protocols: [],
  ciphers: [],
  newest: 'SSL',
};
const MALFORMED = unreadable('its TLS hello is not valid');

/** Looks at the hello without taking it. Null when the client ends the connection instead. */
export function peekClientHello(client: Reader): Promise<ClientHello | Malformed | null> {
  const peek = async (): Promise<ClientHello | Malformed | null> => {
    for (;;) {
      const hello = parseClientHello(client.data);
      if (hello) return hello;
      if (client.data.length > MAX_CLIENT_HELLO) return MALFORMED;
      if (!(await client.more())) return null;
    }
  };
  return client.within(HANDSHAKE_MS, peek());
}

/** The usual suites with RC4 or 3DES, which Node leaves out. */
const OLD_CIPHERS = [0x04, 0x05, 0x0a, 0x13, 0x16, 0xc007, 0xc008, 0xc011, 0xc012];

export const offersOldCiphers = ({ ciphers }: ClientHello): boolean =>
  OLD_CIPHERS.some((cipher) => ciphers.includes(cipher));

/** RFC 5246 appendix E.2. It has no extensions, and its parts add up to its length. */
export const isSslv2Hello = (bytes: Buffer): boolean =>
  bytes.length >= 11 &&
  bytes[2] === 1 &&
  bytes.readUInt16BE() === [5, 7, 9].reduce((sum, at) => sum + bytes.readUInt16BE(at), 0x8009);

/** Null while the hello is incomplete. */
export function parseClientHello(bytes: Buffer): ClientHello | Malformed | null {
  if (isSslv2Hello(bytes)) return SSLV2;
  const message = Buffer.alloc(bytes.length);
  for (let at = 0, size = 0; size < 4 || size < 4 + message.readUIntBE(1, 3); ) {
    if (bytes.length < at + 5) return null;
    if (bytes[at] !== 22 || bytes[at + 1] !== 3) return MALFORMED;
    const end = at + 5 + bytes.readUInt16BE(at + 3);
    if (bytes.length < end) return null;
    size += bytes.copy(message, size, at + 5, end);
    at = end;
  }
  if (message[0] !== 1) return MALFORMED;
  try {
    return readHello(new Fields(message.subarray(4, 4 + message.readUIntBE(1, 3))));
  } catch {
    return MALFORMED;
  }
}

/** Length-prefixed fields. Throws where one runs past the end. */
class Fields {
  rest: Buffer;

  constructor(bytes: Buffer) {
    this.rest = bytes;
  }

  fixed(count: number): Buffer {
    if (count > this.rest.length) throw new RangeError('short field');
    const field = this.rest.subarray(0, count);
    this.rest = this.rest.subarray(count);
    return field;
  }

  vector(lengthBytes: number): Fields {
    return new Fields(this.fixed(this.fixed(lengthBytes).readUIntBE(0, lengthBytes)));
  }

  get words(): number[] {
    return Array.from({ length: this.rest.length >> 1 }, (_, at) => this.rest.readUInt16BE(2 * at));
  }
}

function readHello(hello: Fields): ClientHello | Malformed {
  // The version and random, then the session ID, cipher suites and compression methods.
  let versions = [hello.fixed(34).readUInt16BE()];
  hello.vector(1);
  const ciphers = hello.vector(2).words;
  hello.vector(1);
  const names: string[] = [];
  const protocols: string[] = [];
  const extensions = hello.rest.length > 0 ? hello.vector(2) : hello;
  while (extensions.rest.length > 0) {
    const type = extensions.fixed(2).readUInt16BE();
    const body = extensions.vector(2);
    if (type === SUPPORTED_VERSIONS) versions = new Fields(body.rest.subarray(1)).words;
    if (type !== SERVER_NAME && type !== ALPN) continue;
    for (const list = body.vector(2); list.rest.length > 0; ) {
      if (type === SERVER_NAME) list.fixed(1);
      const text = list.vector(type === ALPN ? 1 : 2).rest.toString('latin1');
      (type === ALPN ? protocols : names).push(text);
    }
  }
  if (names.length > 1 || hello.rest.length > 0) return MALFORMED;
  const newest = VERSIONS.findLast((_, at) => versions.includes(0x0301 + at)) ?? 'SSL';
  return { kind: 'hello', serverName: names[0] ?? null, protocols, ciphers, newest };
}
