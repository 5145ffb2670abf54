// An ROE that more than one person must sign.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { revoke } from '../../src/control/controls.js';
import { Draft } from '../../src/policy/roe/draft.js';
import { CISO, Engagement, sshKey, sshSign } from '../support/engagement.js';
import { gateAt } from '../support/gate.js';
import { at, bundleOf, forge, putInForce, saved, verifyText } from '../verify/proof.js';

const [legal, security] = ['legal', 'security'].map((name) => sshKey(`${name}@acme.test`));

function drafted(securitysKey = security) {
  const key = readFileSync(`${legal.path}.pub`, 'utf8').trim();
  const engagement = new Engagement({
    cosigners: [{ email: legal.email, key }, security.email],
    sign_offs: { executive: 'agreed by phone' },
  });
  const line = `${security.email} ${readFileSync(`${(securitysKey ?? engagement.key).path}.pub`)}`;
  engagement.write('allowed-authorizers', engagement.key.line + line);
  return engagement;
}

/** The ROE's text, with these keys' signatures after the signer's. */
function cosigned(text, keys, payload = new Draft('', text).payload) {
  const roe = parse(text);
  roe.signature_block.signature += keys.map((key) => sshSign(key, payload)).join('');
  return stringify(roe);
}

test('each cosigner signs the same bytes, and the ROE has no force until all have', async () => {
  const engagement = drafted();
  const sign = (...flags) => engagement.remit('sign', ...flags);
  const asLegal = ['--signer', legal.email, '--key', legal.path];
  expect((await sign(...asLegal)).stderr).toMatch(/sign after the signer/);
  expect((await sign('--key', engagement.key.path)).stdout).toContain(`--signer ${legal.email}`);
  const { digest } = new Draft('', engagement.read('roe.yaml'));
  expect((await sign('--key', legal.path)).stderr).toMatch(/To cosign, add --signer/);
  expect((await sign('--signer', legal.email, '--key', security.path)).status).toBe(1);
  expect((await sign(...asLegal)).stdout).toContain(`--signer ${security.email}`);
  await expect(putInForce(engagement)).rejects.toThrow('security@acme.test has not signed');

  const { stdout: payload } = await sign('--signer', security.email, '--payload');
  const signature = saved(sshSign(security, payload));
  expect((await sign('--signer', security.email, '--signature', signature)).stdout).toContain(
    'Next: remit authorize',
  );
  expect(await putInForce(engagement)).toBe(digest);
  await revoke(at(engagement), [legal.email], 'left');
  expect((await gateAt(at(engagement))).state.closure).toEqual([
    'unauthorized',
    expect.stringContaining('was revoked'),
  ]);
});

test.each([
  ['one person twice', security, () => [legal, legal]],
  ["the signer's own key", null, ({ key }) => [legal, key]],
  ['a stranger', security, () => [legal, sshKey(security.email)]],
  ['other bytes', security, () => [legal, security], '{}'],
])('no cosignature comes of %s', async (_, listed, keys, payload) => {
  const engagement = drafted(listed);
  engagement.sign();
  engagement.write('roe.yaml', cosigned(engagement.read('roe.yaml'), keys(engagement), payload));
  await expect(putInForce(engagement)).rejects.toThrow('security@acme.test has not signed');
});

test('the signer is no cosigner, even with a second key', async () => {
  const key = readFileSync(`${legal.path}.pub`, 'utf8').trim();
  const engagement = new Engagement({ cosigners: [{ email: CISO, key }] });
  const signing = await engagement.remit('sign', '--key', engagement.key.path);
  expect(signing.stderr).toMatch(/cannot be a cosigner/);
  engagement.write('roe.yaml', cosigned(readFileSync(engagement.sign(), 'utf8'), [legal]));
  await expect(putInForce(engagement)).rejects.toThrow('cannot be a cosigner');
});

test('a bundle fails if a cosignature is missing from its ROE', async () => {
  const engagement = drafted();
  engagement.sign();
  const text = engagement.read('roe.yaml');
  engagement.write('roe.yaml', cosigned(text, [legal, security]));
  await putInForce(engagement);
  const bundle = await bundleOf(engagement);
  const keys = engagement.read('allowed-authorizers');
  expect(await verifyText(bundle.text, keys)).toMatchObject({ ok: true });
  const roes = [{ ...bundle.roes[0], text: cosigned(text, [security]) }];
  expect(await verifyText(forge(engagement, { ...bundle, roes }), keys)).toMatchObject({
    faults: [{ message: expect.stringContaining('legal@acme.test has not signed') }],
  });
});
