// Whether a TLS connection is for HTTP, which Remit opens, or for the target's own handshake. This
// allows nothing: it chooses which of the two the gate is asked for. In doubt a connection is opened,
// since a wrong certificate can be reported, and a request that went unjudged cannot be taken back.
import { hash } from 'node:crypto';
import { closeSync, constants, openSync, readFileSync, readSync, statSync } from 'node:fs';
import type { TLSSocket } from 'node:tls';
import { codeOf } from '../../base/errors.js';
import { toolsOf } from '../../policy/scope/programs.js';
import type { Request } from '../../policy/scope/request.js';
import { scriptOf } from '../sandbox/program-names.js';
import type { ClientHello } from './client-hello.js';
import type { Door } from './door.js';
import { Habits, type Origin } from './tls-habits.js';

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
  /^(?:wget2?|ffuf|gobuster|feroxbuster|dirb|dirsearch|wfuzz|nikto|whatweb|wpscan|sqlmap|nuclei|httpx|katana|hakrawler|ab|wrk|chrom(?:e|ium).*|headless_shell|firefox.*)$/;
/** Web clients that also make handshakes to report on. */
const MIXED_SCANNERS = /^nuclei$/;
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

/** The code that an interpreter was given, in a file or as an argument. Null for other programs. */
function sourceOf(process: string, words: readonly string[]): string | null {
  const script = scriptOf(process, words);
  if (script === null) return null;
  if (script === undefined)
    return words
      .slice(1)
      .filter((word) => /[ (]/.test(word))
      .join('\n');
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
      heard(/ALERT_(?:.*CERTIFICATE|UNKNOWN_CA)/.test(codeOf(error)) ? 'distrust' : 'nothing');
    silent = false;
  };
  socket.once('data', () => {
    silent = false;
  });
  socket.once('end', ended).once('error', ended).once('_tlsError', ended);
}

/** One connection's program, and its hello. */
export class TlsClient {
  /** The program's name, where it is known. */
  readonly name: string | undefined;
  /** What its names, its code, its hello and the port say, if anything. */
  readonly #evident: Purpose | null;
  readonly #readsCertificate: boolean;
  readonly #isWebClient: boolean;
  /** At the proxy, a tool that does not trust the CA has most likely yet to be given it. */
  readonly #hasAuthority: boolean;
  readonly #habits: Habits;
  readonly #origin: Origin;

  constructor(door: Door, request: Request, hello: ClientHello, port: number) {
    const { state } = door.network.gate;
    const { process, programs = [] } = door.sender?.() ?? { ...request, process: door.process };
    const known = programs[0] && !programs[0].unknown;
    // In the sandbox the run's tool may be any word of a script, and not this connection's program.
    const tool = request.programs ? undefined : state.caller.tool?.toLowerCase();
    const names = toolsOf({ programs: known ? programs : [], tool });
    const words = process ? read(`${process}/cmdline`).split('\0').filter(Boolean) : [];
    const code = process ? sourceOf(process, words) : null;
    const named = (list: RegExp): boolean => names.some((name) => list.test(name));
    const nmap = named(/^nmap$/) && purposeOfNmap(words);
    const speaksHttp = SPEAKS_HTTP.test(code ?? '');
    const identity = hash('sha256', [...words, code].join('\0'));

    this.name = names[0];
    this.#readsCertificate = READS_HANDSHAKE.test(code ?? '');
    this.#isWebClient =
      named(HTTP_CLIENTS) || nmap === 'http' || (speaksHttp && !this.#readsCertificate);
    this.#hasAuthority = !door.sender;
    this.#habits = Habits.of(state);
    this.#origin = {
      process: `${process} ${identity}`,
      // A script on standard input could be any.
      command: words.length > 0 && code !== '' ? `${port} ${identity}` : null,
    };

    const examines =
      named(TLS_TOOLS) ||
      nmap === 'tls' ||
      /^s_(?:client|time)$/.test(words[1] ?? '') ||
      (this.#readsCertificate && !speaksHttp);
    const seemsOther =
      hello.protocols.length > 0 ||
      this.#readsCertificate ||
      named(OTHER_CLIENTS) ||
      nmap === 'other' ||
      words.some((word) => OTHER_URL.test(word)) ||
      OTHER_PORTS.has(port);
    const offersHttp = hello.protocols.some((protocol) => HTTP_PROTOCOL.test(protocol));
    if (hello.newest === 'SSL' || examines) this.#evident = 'tls';
    else if (offersHttp || named(HTTP_CLIENTS)) this.#evident = 'http';
    else if (seemsOther) this.#evident = 'other';
    else this.#evident = this.#isWebClient ? 'http' : null;
  }

  async purpose(): Promise<Purpose> {
    if (this.#evident) return this.#evident;
    return (await this.#habits.hadNoHttp(this.#origin)) ? 'other' : 'http';
  }

  /**
   * Learns from an opened connection. Gives null if opening it did no harm, and otherwise whether
   * running the command again is enough.
   */
  saw(use: Use): { readonly learnt: boolean } | null {
    if (use === 'http') {
      this.#habits.noteHttp(this.#origin);
      return this.#readsCertificate ? { learnt: false } : null;
    }
    const speaksHttp = this.#isWebClient || this.#habits.spokeHttp(this.#origin);
    const alsoTestsTls = this.#readsCertificate || MIXED_SCANNERS.test(this.name ?? '');
    if (speaksHttp && use === 'nothing' && !alsoTestsTls) return null;
    const { command } = this.#origin;
    const learns = !this.#evident && !speaksHttp && (use !== 'distrust' || this.#hasAuthority);
    if (!learns || !command) return { learnt: false };
    this.#habits.noteNoHttp(command);
    return { learnt: true };
  }
}
