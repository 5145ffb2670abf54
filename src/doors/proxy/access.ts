// Who may use the proxy: the operator's own programs, where the system can say whose a connection
// is, and any that gives the token as its proxy password.
import { statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { isToken, Tally } from '../../base/listen.js';
import type { Gate } from '../../gate/gate.js';
import { Processes } from '../sandbox/processes.js';
import type { Door } from './door.js';
import { HANDSHAKE_MS, MAX_REQUEST_HEAD, MAX_STRANGERS } from './limits.js';
import { loginRequired } from './own-answers.js';
import type { Reader } from './reader.js';
import { SocketOwners } from './socket-owner.js';
import { greet, SOCKS_VERSION } from './socks.js';

/** Each of these can read the engagement's keys anyway, or started the proxy through `sudo`. */
function operatorsOf({ state: { engagement } }: Gate): Set<number | undefined> {
  const [own, { SUDO_UID }] = [process.geteuid?.(), process.env];
  const sudoer = own === 0 && SUDO_UID ? Number(SUDO_UID) : own;
  return new Set([0, own, sudoer, statSync(engagement.private).uid]);
}

/** The password in the first request's `Proxy-Authorization`, which is left unread. */
async function peekPassword(client: Reader): Promise<string | null> {
  while (!client.data.includes('\r\n\r\n') && client.data.length < MAX_REQUEST_HEAD)
    if (!(await client.more())) break;
  const [head = ''] = client.data.toString('latin1').split('\r\n\r\n', 1);
  const [, login] = /\r\nproxy-authorization:[ \t]*basic +(\S+)/i.exec(head) ?? [];
  return login ? String(Buffer.from(login, 'base64')).replace(/^[^:]*:/, '') : null;
}

type Protocol = 'socks' | 'http';

export class Access {
  readonly #token: string;
  readonly #owners: SocketOwners | null;
  readonly #operators: Set<number | undefined>;
  readonly #refused: Tally<number | null>;
  readonly #processes = new Processes({
    proc: '/proc',
    first: 1,
    command: 'sh',
    wholeAgent: false,
  });
  #strangers = 0;

  constructor(gate: Gate, port: number, token: string, onRefused?: (uid: number | null) => void) {
    this.#token = token;
    this.#operators = operatorsOf(gate);
    this.#owners = SocketOwners.open(port);
    this.#refused = new Tally((uid, count) => {
      onRefused?.(uid);
      return gate.state.record({ type: 'proxy_refused', uid, count });
    });
  }

  /** Whether even the operator's own programs need the token. */
  get needsToken(): boolean {
    return this.#owners === null;
  }

  /** What the client speaks, past any SOCKS greeting. Null if it may not go on. */
  async admit(client: Reader): Promise<Protocol | null> {
    const uid = this.#owners?.of(client.socket) ?? null;
    const isOperator = uid !== null && this.#operators.has(uid);
    return isOperator ? this.#greet(client, null) : this.#logIn(client, uid);
  }

  /** The process at the other end, where the system can say and it is open to this user. */
  senderOf(socket: Socket): ReturnType<NonNullable<Door['sender']>> {
    const inode = socket.destroyed ? undefined : this.#owners?.inodeOf(socket);
    const pid = inode && this.#processes.holderOf(inode);
    if (!pid) return undefined;
    return { process: this.#processes.folderOf(pid), programs: this.#processes.lineageOf(pid) };
  }

  close(): Promise<void> {
    this.#owners?.close();
    return this.#refused.end();
  }

  /** With no `accepts`, no password is needed. */
  async #greet(
    client: Reader,
    accepts: ((password: string | null) => boolean) | null,
  ): Promise<Protocol | null> {
    client.idle = true;
    if (!(await client.some())) return null;
    client.idle = false;
    if (client.data[0] === SOCKS_VERSION)
      return (await client.within(HANDSHAKE_MS, greet(client, accepts))) ? 'socks' : null;
    if (!accepts || accepts(await peekPassword(client))) return 'http';
    client.socket.write(loginRequired(this.needsToken));
    return null;
  }

  async #logIn(client: Reader, uid: number | null): Promise<Protocol | null> {
    // Those who have not logged in must not take the room of those who may use the proxy.
    if (this.#strangers >= MAX_STRANGERS) {
      client.socket.destroy();
      return null;
    }
    this.#strangers++;
    let offered = false;
    const accepts = (password: string | null): boolean => {
      offered = password !== null;
      return isToken(password ?? '', this.#token);
    };
    const admitted = await client.within(HANDSHAKE_MS, this.#greet(client, accepts));
    if (admitted || client.socket.destroyed) this.#strangers--;
    else client.socket.once('close', () => this.#strangers--);
    // A browser asks without the password first, and gives it when it is challenged.
    const challenged = this.needsToken && !offered;
    if (!admitted && !challenged && client.socket.bytesRead > 0) this.#refused.add(uid);
    return admitted;
  }
}
