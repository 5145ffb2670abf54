// What only the sandbox adds to test/doors/proxy/tls-tools.test.js: its programs, and its names.
import { copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { ADDRESS, LAB_ROE, startLab } from '../../support/lab.js';

let lab, engagement;
beforeAll(async () => {
  lab = await startLab();
  const out_of_scope_targets = [...LAB_ROE.out_of_scope_targets, 'b.dyn.lab.test:443'];
  engagement = await Engagement.authorized({ ...LAB_ROE, out_of_scope_targets }, lab);
});
afterAll(() => lab?.stop());

const issuerAt = (name) => `openssl s_client -connect ${name}:443 </dev/null 2>&1 | grep ^issuer`;

test("in one script, TLS tools see the target's certificate and web clients stay opened", async () => {
  const code = "import ssl; print(ssl.get_server_certificate(('app.lab.test', 443)))";
  writeFileSync(join(engagement.work, 'look.py'), code);
  const looks = `${issuerAt('app.lab.test')}; /usr/bin/python3 ${engagement.work}/look.py`;
  const outside = await lab.outside(looks);
  await lab.seen();
  const inside = await engagement.sh(`${looks}; wget -qO/dev/null https://app.lab.test/`);
  expect(outside.stdout).toMatch(/^issuer=.*BEGIN CERTIFICATE/s);
  expect(inside.stdout).toBe(outside.stdout);
  expect(inside.stderr).toMatch(/left unopened for openssl.*left unopened for look/s);
  expect((await lab.seen()).requests).toMatchObject([{ headers: { 'x-pentest': 'ACME-TEST' } }]);
  expect(await engagement.log('--type', 'incomplete')).toEqual([]);
});

test("Remit's certificate fits an address that the tool has also reached by name", async () => {
  const get = (host) =>
    `curl -sSo/dev/null -w '%{ssl_verify_result} %{exitcode},' https://${host}/`;
  const { stdout, stderr } = await engagement.sh(`${get('app.lab.test')}; ${get(ADDRESS.app)}`);
  expect(stdout, stderr).toBe('0 0,0 0,');
});

test('an unknown program is marked incomplete once, and is right when it is run again', async () => {
  copyFileSync('/usr/bin/gnutls-cli', join(engagement.work, 'peek'));
  const peek = () => engagement.sh('./peek --insecure app.lab.test');
  const [first, second] = [await peek(), await peek()];
  expect(first.stdout).toContain('O=Remit');
  expect(first.stderr).toMatch(/INCOMPLETE \(peek at app\.lab\.test:443\).*Run the same command/);
  expect(second.stdout).toContain('subject `');
  expect(second.output).not.toMatch(/O=Remit|INCOMPLETE/);
});

test('a name that is excluded at the address refuses it, as it does --passthrough', async () => {
  for (const name of ['a', 'b']) await lab.setName(`${name}.dyn.lab.test`, [ADDRESS.app]);
  expect((await engagement.sh(issuerAt('a.dyn.lab.test'))).stdout).toMatch(/^issuer=/);
  const script = `getent hosts b.dyn.lab.test >/dev/null; ${issuerAt('a.dyn.lab.test')}`;
  const { stdout, stderr } = await engagement.sh(script);
  expect([stdout, (await engagement.sh(script, '--passthrough')).stdout]).toEqual(['', '']);
  expect(stderr).toMatch(/INCOMPLETE.*handshake was refused.*b\.dyn\.lab\.test/);
  await engagement.must('verify');
});
