// Remit trusts exactly whom `ssh-keygen -Y verify` does, or refuses the list and says why.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { InputError } from '../../src/base/errors.js';
import { readSigners } from '../../src/cli/verifier/files.js';
import { sshSeal } from '../../src/policy/signatures/approvers.js';
import { parseAuthorizers, trustsKey } from '../../src/policy/signatures/authorizers.js';
import { verifySshsig } from '../../src/policy/signatures/sshsig.js';
import { sshKey, sshSign } from '../support/engagement.js';
import { scratch } from '../support/run.js';
import { mutate, PATIENCE, randomFrom, SECONDS, SEED } from './fuzz.js';

const [CISO, NAMESPACE] = ['ciso@acme.test', 'remit-roe'];
const [own, other] = [sshKey(CISO), sshKey(CISO)];
const [KEY, OTHER_KEY] = [own, other].map(({ line }) => line.split(' ').slice(1, 3).join(' '));
const [LIST, SIGNATURE] = ['list', 'signature'].map((name) => join(scratch(), name));
const signature = sshSign(own, 'payload');
const seal = sshSeal(verifySshsig(signature, Buffer.from('payload'), NAMESPACE));
writeFileSync(SIGNATURE, signature);
const NOON = Date.parse('2030-07-01T12:00:00.500Z');

afterEach(() => vi.unstubAllEnvs());

/** `trusted`, `untrusted`, or `refused` for the list as a whole. Fails where OpenSSH disagrees. */
async function compare(text, signer = CISO, zone = 'UTC') {
  vi.stubEnv('TZ', zone);
  writeFileSync(LIST, text);
  const signers = await readSigners([LIST]).catch((error) => {
    if (!(error instanceof InputError)) throw error;
  });
  if (!signers) return 'refused';
  const flags = ['-f', LIST, '-I', signer, '-n', NAMESPACE, '-s', SIGNATURE];
  const { status } = spawnSync(
    'ssh-keygen',
    ['-Y', 'verify', ...flags, '-O', 'verify-time=20300701120000Z'],
    { input: 'payload', env: process.env },
  );
  // The first is read as written. The second is what a ledger pins, and is read again from there.
  for (const { entries } of [parseAuthorizers('', text), signers.list]) {
    const trusted = trustsKey(entries, signer, seal, NAMESPACE, NOON);
    expect(trusted, `${signer} in ${zone}: ${JSON.stringify(text)}`).toBe(status === 0);
  }
  return status === 0 ? 'trusted' : 'untrusted';
}

test.each([
  ['*@acme.test,!c?so@acme.test', 'untrusted'],
  ['c?so@acme.test', 'trusted'],
  ['!cto@acme.test', 'untrusted'],
  ['"cto@acme.test,ciso@acme.test"', 'trusted'],
  ['ci"so"@acme.test', 'refused'],
  ['CISO@acme.test', 'refused'],
  ['ci\u200bso@acme.test', 'refused'],
  [`${'x'.repeat(1023)},*`, 'refused'],
  [`${CISO} NameSpaces="remit-r?e"`, 'trusted'],
  [`${CISO} namespaces="*,!remit-r?e"`, 'untrusted'],
  [`${CISO} namespaces="remit-roe=x"`, 'untrusted'],
  [`${CISO} namespaces=remit-roe`, 'refused'],
  [`${CISO} namespaces="git",namespaces="remit-roe"`, 'refused'],
  [`${CISO} valid-after="20300701UTC"`, 'trusted'],
  [`${CISO} valid-before="20300701120000z"`, 'trusted'],
  [`${CISO} valid-before="20300701115959utc"`, 'untrusted'],
  [`${CISO} valid-before="203007012400Z"`, 'refused'],
  [`${CISO} valid-after="203007011200Z",valid-before="203007011200Z"`, 'refused'],
  [`${CISO} valid-after="203007010730"`, 'untrusted', 'America/New_York'],
  [`${CISO} valid-before="203007010730"`, 'trusted', 'America/New_York'],
  [`${CISO} cert-authority`, 'untrusted'],
  [`* Cert-Authority ${OTHER_KEY}\n${CISO}`, 'trusted'],
])('vector %# is read as OpenSSH reads it', async (start, outcome, zone) => {
  expect(await compare(`${start} ${KEY}\n`, CISO, zone)).toBe(outcome);
});

const NAMES = `${CISO} ${CISO} * *@acme.test c?so@acme.test ?*o@*.te?t ciso@acme.tes ciso@acme.test?
  !${CISO} !c?so@* !cto@* !*@other.test cto@acme.test z?@acme.test z??@acme.test zé@acme.test ** !`;
const SPACES = 'remit-roe remit-* remit-r?e * git !remit-ro? !git REMIT-ROE remit-roe=x'.split(' ');
const TIMES = `20300701 20300702 20300631 203007010700 203007010800 203007011200 203007011300
  203007011730 203007012200 20300701115959 20300701120000 20300701120001 19700102 20301301`;
const ZONES = ['UTC', 'America/New_York', 'Europe/Berlin', 'Australia/Sydney', 'Asia/Kolkata'];
const WORDS = ['"', ',', '!', '?', '*', '#', ' #', '\t', '\\', '=', '\u00a0', '“', 'Z', 'UTC', 'A'];

function lineFrom(random) {
  const { below, pick } = random;
  const some = (make, least = 1) => Array.from({ length: least + below(3) }, make).join();
  const time = () => `${pick(TIMES.split(/\s+/))}${pick(['', '', 'Z', 'z', 'UTC', 'utc'])}`;
  const options = [
    () => `${pick(['namespaces', 'NAMESPACES'])}="${some(() => pick(SPACES))}"`,
    () => `${pick(['valid-after', 'Valid-After'])}="${time()}"`,
    () => `valid-before="${time()}"`,
  ].flatMap((make) => (below(3) === 0 ? make() : []));
  if (below(12) === 0) options.push('cert-authority');
  const quote = pick(['', '', '"']);
  const names = `${quote}${some(() => pick(NAMES.split(/\s+/)))}${quote}`;
  const key = below(8) === 0 ? OTHER_KEY : KEY;
  const line = [names, options.join(), key, pick(['', 'a "comment', '# note'])]
    .filter(Boolean)
    .join(pick([' ', ' ', '\t', '  ']));
  // Remit ends a line at a lone carriage return, as an editor does.
  return below(4) === 0 ? mutate(random, line, WORDS).replaceAll('\r', '') : line;
}

test('random lists are read as OpenSSH reads them', PATIENCE, async () => {
  const random = randomFrom(SEED);
  const counts = { trusted: 0, untrusted: 0, refused: 0 };
  const end = Date.now() + SECONDS * 1000;
  for (let round = 0; round < 400 || Date.now() < end; round++) {
    const lines = Array.from({ length: 1 + random.below(2) }, () => lineFrom(random));
    // A key with no name before it is a .pub file, which only --signers takes.
    if (/^\s*ssh-/m.test(lines.join('\n'))) continue;
    const signer = random.pick([CISO, CISO, CISO, 'zé@acme.test']);
    const text = lines.join(random.pick(['\n', '\r\n']));
    counts[await compare(text, signer, random.pick(ZONES))]++;
  }
  if (SECONDS > 0) console.log(counts);
  expect(Math.min(counts.trusted, counts.untrusted)).toBeGreaterThan(counts.refused / 4);
});
