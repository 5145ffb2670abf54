// The `allowed-authorizers` file. Each line is a comment, or one of:
//
//   ciso@acme.example                             may authorise; trusts no key
//   [ciso@acme.example] 40 HEX DIGITS             an OpenPGP key
//   ciso@acme.example [options] ssh-ed25519 AAAA  an OpenSSH allowed-signers line (ssh-keygen(1))
import { hash } from 'node:crypto';
import { type Diagnostic, diagnosticOn } from '../roe/diagnostic.js';
import { listFaults as faults } from '../roe/messages.js';
import type { DiagnosticText } from '../scope/messages.js';
import {
  departureIn,
  keyTypeAt,
  matchesList,
  optionsIn,
  sshTime,
  wordsOf,
} from './allowed-signers.js';
import { sshFingerprint, sshKeyType } from './sshsig.js';
import type { VerifiedSignature } from './verified-signature.js';

export interface Authorizer {
  /** Emails or OpenSSH patterns. Empty for an OpenPGP key that goes by its own user IDs. */
  readonly principals: readonly string[];
  /** A fingerprint. Null for an email alone, and for a certificate authority. */
  readonly key: string | null;
  readonly namespaces?: readonly string[];
  readonly validAfter?: number;
  readonly validBefore?: number;
  /** The line in its one spelling, without comments. */
  readonly line: string;
}

export interface AuthorizerList {
  readonly entries: readonly Authorizer[];
  /** Over the sorted lines, so that comments, order and how the file was saved do not count. */
  readonly digest: string;
  readonly diagnostics: readonly Diagnostic[];
  /**
   * Errors for lines that OpenSSH would read otherwise. They keep a list from being pinned or
   * trusted. One that is pinned already is read as it was then.
   */
  readonly departures?: readonly Diagnostic[];
}

const EMAIL = '[^\\s@<>,;]+@[^\\s@<>,;]+';
const EMAIL_ALONE = new RegExp(`^(?:[^<>@]*<(${EMAIL})>|(${EMAIL}))[,;]?$`);
const FINGERPRINT = new RegExp(
  `^(?:(${EMAIL})\\s+)?(?:0x)?((?:[0-9a-f]\\s*){16,64})(?:\\s<?(${EMAIL})>?)?$`,
  'i',
);

export function parseAuthorizers(file: string, text: string): AuthorizerList {
  const entries: Authorizer[] = [];
  const [diagnostics, departures]: [Diagnostic[], Diagnostic[]] = [[], []];
  text.split('\n').forEach((written, at) => {
    const line = written
      .replace(/\p{Cf}/gu, '')
      .replace(/[“”„]/g, '"')
      .replace(/\s+/g, ' ')
      .replace(/(?:^| )#.*/, '')
      .trim();
    if (line === '') return;
    const entry = line.length > 16_384 ? faults.unreadable : parseLine(line);
    const diagnostic = (severity: Diagnostic['severity'], note: DiagnosticText): Diagnostic =>
      diagnosticOn(file, severity, note, at + 1);
    if ('fix' in entry) {
      diagnostics.push(diagnostic('error', entry));
      return;
    }
    entries.push(entry);
    if (entry.key?.length === 16)
      diagnostics.push(diagnostic('warning', faults.shortId(entry.key)));
    if (keyTypeAt(wordsOf(line)) < 0) return;
    if (!entry.key) diagnostics.push(diagnostic('warning', faults.certificates));
    const departure = departureIn(written);
    if (departure) departures.push(diagnostic('error', departure));
  });
  const lines = [...new Set(entries.map((entry) => entry.line))].sort();
  return { entries, digest: hash('sha256', lines.join('\n')), diagnostics, departures };
}

function parseLine(line: string): Authorizer | DiagnosticText {
  const words = wordsOf(line);
  const typeAt = keyTypeAt(words);
  if (typeAt >= 0) return parseSshLine(words, typeAt);
  const [, named, bare] = EMAIL_ALONE.exec(line) ?? [];
  const [, before, digits, after] = FINGERPRINT.exec(line) ?? [];
  const key = digits?.replace(/\s/g, '').toUpperCase();
  if (key && [16, 40, 64].includes(key.length)) {
    const principals = [before ?? after ?? []].flat().map((email) => email.toLowerCase());
    return { principals, key, line: [...principals, key].join(' ') };
  }
  const email = (named ?? bare)?.toLowerCase();
  return email ? { principals: [email], key: null, line: email } : faults.unreadable;
}

function parseSshLine(words: readonly string[], typeAt: number): Authorizer | DiagnosticText {
  if (typeAt === 0) return faults.noPrincipal;
  const blob = Buffer.from(words[typeAt + 1] ?? '', 'base64');
  if (typeAt > 2 || sshKeyType(blob) !== words[typeAt]) return faults.badKey;
  const names = (words[0] as string).replaceAll('"', '').toLowerCase();
  const line = [names, ...words.slice(1, typeAt + 1), blob.toString('base64')].join(' ');
  let entry: Authorizer = { principals: names.split(','), key: sshFingerprint(blob), line };
  for (const option of typeAt === 2 ? optionsIn(words[1]) : []) {
    const [name = '', value = ''] = option.replaceAll('"', '').split(/=(.*)/);
    const time = sshTime(value);
    const key = name.toLowerCase();
    if (key === 'namespaces') entry = { ...entry, namespaces: value.split(',') };
    else if (key === 'cert-authority' && name === option) entry = { ...entry, key: null };
    else if (key === 'valid-after' && time) entry = { ...entry, validAfter: time };
    else if (key === 'valid-before' && time) entry = { ...entry, validBefore: time };
    else return faults.option(option);
  }
  return entry;
}

export const namesPerson = (entries: readonly Authorizer[], email: string): boolean =>
  entries.some((entry) => matchesList(entry.principals, email));

/** Whether the list trusts this key as this person's, for this purpose and at this time. */
export function trustsKey(
  entries: readonly Authorizer[],
  signer: string,
  signedBy: VerifiedSignature,
  namespace: string,
  time: number,
): boolean {
  const second = Math.floor(time / 1000) * 1000;
  return entries.some(({ key, principals, namespaces, validAfter, validBefore }) => {
    if (!key || !isKeyOf(signedBy, key)) return false;
    if (namespaces && !matchesList(namespaces, namespace)) return false;
    if (second < (validAfter ?? second) || second > (validBefore ?? second)) return false;
    return principals.length > 0
      ? matchesList(principals, signer)
      : signedBy.emails.includes(signer);
  });
}

export const isKeyOf = (signedBy: VerifiedSignature, key: string): boolean =>
  signedBy.fingerprints.some(
    (own) => own === key || (/^[0-9A-F]{16}$/.test(key) && own.endsWith(key)),
  );
