// The key with which approvals are signed where the ROE names no approvers. It is an OpenSSH key
// in the engagement's private folder, which no sandbox shows.

import { spawn } from 'node:child_process';
import { hash } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { childEnvironment } from '../../base/child-environment.js';
import type { Engagement } from '../../base/engagement.js';
import { codeOf, InputError } from '../../base/errors.js';
import { replaceFile } from '../../base/replace-file.js';
import type { Ledger } from '../../ledger/ledger.js';
import {
  ENROLMENT_NAMESPACE,
  type Enrolment,
  type EnrolmentRecord,
  enrolledKeys,
  enrolmentPayload,
  ledgerKeyOf,
} from '../../policy/signatures/approvers.js';
import { sshFingerprint } from '../../policy/signatures/sshsig.js';
import { approvalSays as say } from './messages.js';

/** ssh-keygen reads no more of an answer than this. */
const MAX_PASSPHRASE_BYTES = 1000;
/** Hands on one line of standard input, so that a passphrase is in no argument or variable. */
const ASKPASS = '#!/bin/sh\nIFS= read -r line\nprintf "%s\\n" "$line"\n';
/** The same for Windows. It reads a byte at a time, and so leaves the next line for the next call. */
const ASKPASS_CMD = `@"${process.execPath}" -e "for(b=Buffer.alloc(1);b[0]-10&&fs.readSync(0,b);)fs.writeSync(1,b)"\r\n`;

export const keyPath = (engagement: Engagement, fingerprint: string): string =>
  join(engagement.private, 'keys', `approver-${hash('sha256', fingerprint).slice(0, 16)}`);

export const isKeptHere = (engagement: Engagement, fingerprint: string): boolean =>
  existsSync(keyPath(engagement, fingerprint));

async function inScratch<T>(engagement: Engagement, work: (at: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(engagement.private, 'keys', 'tmp-'));
  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** With no passphrase, ssh-keygen asks for one in its own way, if the key needs it. */
function sshKeygen(folder: string, args: string[], passphrase?: string): Promise<void> {
  const env = childEnvironment(process.env);
  if (passphrase !== undefined) {
    if (/[\r\n\0]/.test(passphrase) || Buffer.byteLength(passphrase) > MAX_PASSPHRASE_BYTES)
      throw new InputError(say.badPassphrase(MAX_PASSPHRASE_BYTES));
    const windows = process.platform === 'win32';
    env.SSH_ASKPASS = join(folder, windows ? 'askpass.cmd' : 'askpass');
    env.SSH_ASKPASS_REQUIRE = 'force';
    writeFileSync(env.SSH_ASKPASS, windows ? ASKPASS_CMD : ASKPASS, { mode: 0o700 });
  }
  return new Promise((done, fail) => {
    const child = spawn('ssh-keygen', ['-q', ...args], { env, stdio: ['pipe', 'ignore', 'pipe'] });
    let complaint = '';
    child.stderr.on('data', (text) => {
      complaint += text;
    });
    child.stdin.on('error', () => {}).end(`${passphrase ?? ''}\n`.repeat(2));
    child.on('error', (error) =>
      fail(codeOf(error) === 'ENOENT' ? new InputError(say.noSshKeygen) : error),
    );
    child.on('close', (status) => {
      if (status === 0) return done();
      const wrong = /incorrect passphrase/.test(complaint);
      fail(new InputError(wrong ? say.wrongPassphrase : say.cannotSign(complaint.trim())));
    });
  });
}

export interface Signing {
  readonly path: string;
  readonly passphrase?: string | undefined;
}

export function signWith(
  engagement: Engagement,
  { path, passphrase }: Signing,
  payload: string,
  namespace: string,
): Promise<string> {
  return inScratch(engagement, async (folder) => {
    const file = join(folder, 'payload');
    writeFileSync(file, payload);
    await sshKeygen(folder, ['-Y', 'sign', '-n', namespace, '-f', resolve(path), file], passphrase);
    return readFileSync(`${file}.sig`, 'utf8');
  });
}

/** The enrolled key that is kept on this machine; failing that, the first, which is elsewhere. */
export function ownEnrolment(
  engagement: Engagement,
  { control }: Ledger,
): EnrolmentRecord | undefined {
  const enrolled = enrolledKeys(control);
  return enrolled.findLast(({ key }) => isKeptHere(engagement, key)) ?? enrolled[0];
}

/** Signs an enrolment, and records it unless `last` has stopped being the last. */
async function recordEnrolment(
  engagement: Engagement,
  ledger: Ledger,
  signing: Signing,
  change: Omit<Enrolment, 'follows'>,
  last: EnrolmentRecord | undefined,
): Promise<boolean> {
  const enrolment = { ...change, follows: last?.index ?? null };
  const payload = enrolmentPayload(ledgerKeyOf(ledger.control), enrolment);
  const signature = await signWith(engagement, signing, payload, ENROLMENT_NAMESPACE);
  const index = await ledger.write(
    (tx) =>
      enrolledKeys(ledger.control).at(-1) === last &&
      tx.append({ type: 'approver', ...enrolment, signature }),
  );
  return index !== false;
}

/** Enrols someone's own key beside the others. False if another was enrolled meanwhile. */
export function enrolColleague(
  engagement: Engagement,
  ledger: Ledger,
  signing: Signing,
  key: string,
): Promise<boolean> {
  const change = { key, passphrase: false, withdraws: [] };
  return recordEnrolment(engagement, ledger, signing, change, enrolledKeys(ledger.control).at(-1));
}

/** How to sign with an enrolled key. */
export function unlock(
  engagement: Engagement,
  enrolled: EnrolmentRecord,
  passphrase: string | undefined,
): Signing {
  const path = keyPath(engagement, enrolled.key);
  if (!existsSync(path)) throw new InputError(say.keyMissing(enrolled.key, path));
  if (enrolled.passphrase && !passphrase) throw new InputError(say.passphraseNeeded);
  return { path, passphrase: enrolled.passphrase ? passphrase : '' };
}

/**
 * Makes a key and enrols it in place of all before. This machine's signs for that. Null if another
 * process enrolled one meanwhile.
 */
export function enrolKey(
  engagement: Engagement,
  ledger: Ledger,
  passphrases: { readonly next?: string | undefined; readonly current?: string | undefined } = {},
): Promise<EnrolmentRecord | null> {
  const { next = '', current } = passphrases;
  const last = enrolledKeys(ledger.control).at(-1);
  const own = ownEnrolment(engagement, ledger);
  const old = own && unlock(engagement, own, current);
  return inScratch(engagement, async (folder) => {
    const draft = join(folder, 'key');
    await sshKeygen(folder, ['-t', 'ed25519', '-a', '64', '-C', 'approver', '-f', draft], next);
    const [, blob = ''] = readFileSync(`${draft}.pub`, 'utf8').split(' ');
    const enrolment = {
      key: sshFingerprint(Buffer.from(blob, 'base64')),
      passphrase: next !== '',
      // A key that could be used without the new passphrase may have enrolled the others.
      withdraws: enrolledKeys(ledger.control).map(({ key }) => key),
    };
    // In place before its record, so that a crash cannot leave an enrolment with no key.
    const path = keyPath(engagement, enrolment.key);
    replaceFile(draft, path);
    const signing = old ?? { path, passphrase: next };
    const won = await recordEnrolment(engagement, ledger, signing, enrolment, last);
    const spent = won ? enrolment.withdraws : [enrolment.key];
    for (const key of spent) rmSync(keyPath(engagement, key), { force: true });
    return won ? (enrolledKeys(ledger.control).at(-1) as EnrolmentRecord) : null;
  });
}
