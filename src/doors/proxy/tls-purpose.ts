// Whether a TLS connection is for HTTP, which Remit opens, or for the target's own handshake. This
// allows nothing: it chooses which of the two the gate is asked for. In doubt a connection is opened,
// since a wrong certificate can be reported, and a request that went unjudged cannot be taken back.
import { closeSync, constants, openSync, readFileSync, readSync, statSync } from 'node:fs';
import type { TLSSocket } from 'node:tls';
import { codeOf } from '../../base/errors.js';
import type { Network } from '../../gate/network/network.js';
import { toolsOf } from '../../policy/scope/programs.js';
import type { Request } from '../../policy/scope/request.js';
import { scriptOf } from '../sandbox/program-names.js';
import type { ClientHello } from './client-hello.js';
import type { Door } from './door.js';

/**
 * - `tls`: it examines TLS itself. It is left unopened, or else refused.
 * - `other`: it seems not to be HTTP. It is left unopened where that is allowed.
 * - `http`: it is opened.
 */
export type Purpose = 'tls' | 'other' | 'http';

/** What a tool did with a connection that was opened. */
export type Use = 'http' | 'other' | 'nothing' | 'distrust';

const TLS_TOOLS =
  /^(?:openssl|gnutls-cli(?:-debug)?|sslscan|sslyze|testssl|tlsx|cipherscan|tls-?scan|o-saft|ssl-cert-check|keytool)$/;
const OTHER_CLIENTS =
  /^(?:ldap[a-z]+|psql|pg_\w+|mysql\w*|mariadb|redis-cli|mongo\w*|mosquitto_\w+|swaks|kdig|xfreerdp3?|l?ftp)$/;
const OTHER_URL = /^(?:ftps?|imaps?|pop3s?|smtps?|ldaps?|rediss|amqps|mqtts|mongodb):\/\//;
/** These may offer no ALPN, and may open a connection that they then do not need. */
const HTTP_CLIENTS =
  /^(?:wget2?|ffuf|gobuster|feroxbuster|dirb|dirsearch|wfuzz|nikto|whatweb|wpscan|sqlmap|katana|hakrawler|ab|wrk|chrom(?:e|ium).*|headless_shell|firefox.*)$/;
/** IANA's for TLS with no HTTP in it, and those of common databases and queues. */
const OTHER_PORTS = new Set([
  465, 563, 636, 853, 989, 990, 992, 993, 994, 995, 1433, 2484, 3269, 3389, 5061, 5223, 5432, 5671,
  6379, 6380, 6514, 6697, 8883, 9093, 9142, 27017,
]);
const HTTP_PROTOCOL = /^(?:http\/|h2|h3|spdy|grpc)/;

const READS_HANDSHAKE =
  /get_server_certificate|get_?peer_?(?:x509)?cert|\bpeer_cert|\.cipher\(\)|\.get(?:Cipher|Protocol)\(/i;
const SPEAKS_HTTP =
  /\b(?:requests\.|urlopen|urllib3|httpx|aiohttp|http\.client|axios|Net::HTTP|LWP|HTTP\/1\.|fetch\()|https['")]*\.(?:get|request)\b/;
/** A larger file is a bundle, whose libraries mention everything. */
const MAX_SCRIPT = 64 * 1024;
const MAX_REMEMBERED = 4096;

function read(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

/** The tool chose this path, so it may be a pipe, a device or too large. */
function readScript(path: string): string {
  let fd: number | undefined;
  try {
    const stat = statSync(path);
    if (!stat.isFile() || stat.size === 0 || stat.size > MAX_SCRIPT) return '';
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    const text = Buffer.alloc(stat.size);
    return text.toString('latin1', 0, readSync(fd, text));
  } catch {
    return '';
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** The code that an interpreter was given, in a file or in its arguments. */
function sourceOf(process: string, words: readonly string[]): string {
  const script = scriptOf(process, words);
  if (script === null) return '';
  if (script === undefined) return words.join(' ');
  return readScript(`${process}/${script.startsWith('/') ? 'root' : 'cwd/'}${script}`);
}

/** Its scripts say what nmap is here for. As a web client it is opened, and gets the required headers. */
function purposeOfNmap(words: readonly string[]): Purpose {
  const line = words.join(' ');
  if (words.length < 2 || / -(?:s\w*C|A)\b/.test(line)) return 'tls';
  const scripts = /-script[= ]([^ ]+)/.exec(line)?.[1]?.split(',');
  if (!scripts) return 'other';
  return scripts.every((name) => name.startsWith('http-')) ? 'http' : 'tls';
}

/** Calls `heard` if the tool ends its opened connection before it has sent anything over it. */
export function onFirstSilence(socket: TLSSocket, heard: (use: Use) => void): void {
  let silent = true;
  const ended = (error?: unknown): void => {
    if (silent && !socket.writableEnded)
      heard(/ALERT/.test(codeOf(error)) ? 'distrust' : 'nothing');
    silent = false;
  };
  socket.once('data', () => {
    silent = false;
  });
  socket.once('end', ended).once('error', ended).once('_tlsError', ended);
}

/** What a run has seen its programs do with opened connections. */
const habits = new WeakMap<Network, Set<string>>();

/** One connection's program, and its hello. */
export class TlsClient {
  readonly purpose: Purpose;
  /** The program's name, where it is known. */
  readonly name: string | undefined;
  /** It makes HTTP requests, and its code also looks at the certificate. */
  readonly readsCertificate: boolean;
  readonly #habits: Set<string>;
  /** In `habits` once this process has spoken HTTP. */
  readonly #spokeHttp: string;
  /** In `habits` once this command has had no HTTP for this port. */
  readonly #spokeNone: string;
  readonly #offersHttp: boolean;
  readonly #knownForHttp: boolean;

  constructor(door: Door, request: Request, hello: ClientHello, port: number) {
    const { network } = door;
    const { process, programs = [] } = door.sender?.() ?? { ...request, process: door.process };
    const known = programs[0] && !programs[0].unknown;
    // In the sandbox the run's tool may be any word of a script, and not this connection's program.
    const tool = request.programs ? undefined : network.gate.state.caller.tool?.toLowerCase();
    const names = toolsOf({ programs: known ? programs : [], tool });
    const words = process ? read(`${process}/cmdline`).split('\0') : [];
    const code = process ? sourceOf(process, words) : '';
    const command = words.join('\0').slice(0, 4096) || hello.ciphers.join();
    const named = (list: RegExp): boolean => names.some((name) => list.test(name));
    const nmap = named(/^nmap$/) && purposeOfNmap(words);

    this.name = names[0];
    this.#habits = habits.get(network) ?? new Set();
    habits.set(network, this.#habits);
    this.#spokeHttp = `http ${process} ${command}`;
    this.#spokeNone = `none ${port} ${command}`;
    this.#offersHttp = hello.protocols.some((protocol) => HTTP_PROTOCOL.test(protocol));
    this.#knownForHttp = named(HTTP_CLIENTS) || nmap === 'http';
    this.readsCertificate = READS_HANDSHAKE.test(code);

    const examines =
      named(TLS_TOOLS) ||
      nmap === 'tls' ||
      /^s_(?:client|time)$/.test(words[1] ?? '') ||
      (this.readsCertificate && !SPEAKS_HTTP.test(code));
    const seemsOther =
      hello.protocols.length > 0 ||
      this.readsCertificate ||
      named(OTHER_CLIENTS) ||
      nmap === 'other' ||
      words.some((word) => OTHER_URL.test(word)) ||
      OTHER_PORTS.has(port) ||
      this.#habits.has(this.#spokeNone);
    if (hello.newest === 'SSL' || (examines && !this.#knownForHttp)) this.purpose = 'tls';
    else this.purpose = seemsOther && !this.#offersHttp && !this.#knownForHttp ? 'other' : 'http';
  }

  /**
   * Learns from an opened connection. Gives null if opening it did no harm, and otherwise whether
   * the same command's next connection to this port is taken not to be HTTP.
   */
  saw(use: Use): { readonly learnt: boolean } | null {
    const habits = this.#habits;
    if (habits.size >= MAX_REMEMBERED) habits.clear();
    if (use === 'http') {
      habits.add(this.#spokeHttp).delete(this.#spokeNone);
      return this.readsCertificate ? { learnt: false } : null;
    }
    const speaksHttp = this.#knownForHttp || habits.has(this.#spokeHttp);
    if (speaksHttp && use !== 'distrust' && !this.readsCertificate) return null;
    const learnt = !speaksHttp && !this.#offersHttp;
    if (learnt) habits.add(this.#spokeNone);
    return { learnt };
  }
}
