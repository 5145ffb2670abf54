// A change to the text may leave its meaning alone, as a blank line does. No other change verifies.
import assert from 'node:assert/strict';
import { generateKeyPairSync, hash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { test } from 'vitest';
import { parse } from 'yaml';
import { inputFile, readSigners } from '../../src/cli/verifier/files.js';
import { withLedger } from '../../src/ledger/open.js';
import { verifySshsig } from '../../src/policy/signatures/sshsig.js';
import { CheckpointSigner, openCheckpoint } from '../../src/records/checkpoint.js';
import { verifyFile } from '../../src/verify/verify.js';
import { CISO, Engagement, sshKey, sshSign } from '../support/engagement.js';
import { at, bundleOf, putInForce, saved } from '../verify/proof.js';
import { bytesOf, clearError, fuzz, PATIENCE } from './fuzz.js';

test('no changed SSH signature verifies', PATIENCE, () => {
  const types = [['ed25519'], ['ecdsa'], ['ecdsa', '-b', '521'], ['rsa', '-b', '2048']];
  const seeds = types
    .map((type) => sshSign(sshKey(CISO, '-t', ...type), 'terms').replace(/-----.*-----/g, ''))
    .map((body) => Buffer.from(body, 'base64').toString('latin1'));
  const outcomes = ['invalid', 'unreadable'];
  return fuzz({ seeds, rounds: 3000, outcomes }, (blob, from) => {
    const armored = `-----BEGIN SSH SIGNATURE-----\n${btoa(blob)}\n-----END SSH SIGNATURE-----`;
    let signer;
    try {
      signer = verifySshsig(armored, Buffer.from('terms'), 'remit-roe');
    } catch (error) {
      assert.match(error.message, /^its? /);
      assert.notEqual(blob, seeds[from]);
      return 'unreadable';
    }
    assert.equal(signer !== null, blob === seeds[from]);
    return signer ? 'same' : 'invalid';
  });
});

test('no changed checkpoint verifies', PATIENCE, () => {
  const signer = new CheckpointSigner(generateKeyPairSync('ed25519').privateKey);
  const note = signer.sign(41, hash('sha256', 'root', 'buffer'));
  const outcomes = ['unreadable', 'other_key', 'bad_signature'];
  return fuzz({ seeds: [note], rounds: 5000, outcomes }, (text) => {
    const opened = openCheckpoint(text, signer.verifierKey);
    if (typeof opened === 'string') return opened;
    // A witness may add a line of its own.
    const unwitnessed = text.replace(/^— .*\n/gm, (line) => (note.endsWith(line) ? line : ''));
    assert.deepEqual(new Set(unwitnessed.split('\n')), new Set(note.split('\n')));
    return 'same';
  });
});

test('no changed bundle verifies', PATIENCE, async () => {
  const engagement = new Engagement();
  engagement.sign();
  await putInForce(engagement);
  await withLedger(at(engagement), (ledger) =>
    ledger.record({ type: 'support', host: 'cdn.test', why: 'fonts' }),
  );
  const plain = Buffer.from((await bundleOf(engagement)).text);
  const meaningOf = (bytes) => {
    const text = (bytes[0] === 0x1f ? gunzipSync(bytes) : bytes).toString();
    const [header, roe, ...records] = text.split(/[\r\n]+/).filter(Boolean);
    const { signature_block: block, ...terms } = parse(JSON.parse(roe).text);
    const signature = block.signature.replace(/\s/g, '');
    const [checkpoint] = JSON.parse(header).checkpoint.split('\n\n');
    return { checkpoint, terms, block: { ...block, signature }, records };
  };
  const path = saved('');
  const signers = await readSigners([`${engagement.key.path}.pub`]);
  const seeds = [plain, plain, gzipSync(plain)].map((bytes) => bytes.toString('latin1'));
  const words = ['"', '{', '}', '[', ',', '\n', 'null', '-1', '1e99', '\\n', '\\u0000', '"a":1,'];
  await fuzz({ seeds, words, rounds: 150, outcomes: ['faulty', 'error'] }, async (text, from) => {
    writeFileSync(path, bytesOf(text));
    const outcome = await verifyFile(inputFile(path), { signers }).then(
      ({ ok }) => (ok ? 'same' : 'faulty'),
      clearError,
    );
    if (outcome === 'same') assert.deepEqual(meaningOf(bytesOf(text)), meaningOf(plain));
    else assert(text !== seeds[from], 'the sound bundle does not verify');
    return outcome;
  });
});
