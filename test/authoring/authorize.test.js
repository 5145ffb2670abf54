import { readdirSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { CISO, Engagement, fromNow, NO_DNS, sshKey, sshSign } from '../support/engagement.js';

const authorize = (engagement, ...file) => engagement.json('authorize', ...file, ...NO_DNS);
const faults = async (...args) =>
  (await authorize(...args)).errors.map(({ message }) => message).join('\n');
const reason = async (engagement, target = 'app.lab.test') =>
  (await engagement.json('check', target)).reason;

describe('authorize', () => {
  test('lists every fault at once', async () => {
    const engagement = new Engagement({
      emergency_contact: undefined,
      out_of_scope_targets: ['lab.test'],
      time_window: { start: fromNow(-7200), end: fromNow(-3600) },
    });
    engagement.sign({}, { key: sshKey('intern@acme.test') });
    engagement.write('roe.yaml', engagement.read('roe.yaml').replace('ACME-TEST', 'EDITED'));
    const { status, stdout } = await engagement.remit('authorize', ...NO_DNS);
    expect(status).toBe(1);
    for (const fault of [
      /"emergency_contact.name" is missing/,
      /signature does not match/,
      /intern@acme.test is not in allowed-authorizers/,
      /neither the authorizer/,
      /window closed/,
      /"app.lab.test".*"lab.test"/,
    ])
      expect(stdout).toMatch(fault);
  });

  test('a listed signer must be the authorizer or a delegate, with their own key', async () => {
    const engagement = new Engagement({ asset_owner: 'Acme' });
    const key = sshKey('cto@acme.test');
    engagement.write('allowed-authorizers', engagement.key.line + key.line);
    engagement.sign({}, { key });
    expect(await faults(engagement)).toMatch(/neither the authorizer/);
    engagement.sign({}, { key: { ...key, email: CISO } });
    expect(await faults(engagement)).toMatch(/does not trust the key/);
    engagement.sign({ delegates: [{ email: key.email, organization: 'Hosting Ltd' }] }, { key });
    expect(await authorize(engagement)).toMatchObject({
      authorized: true,
      warnings: [
        { message: "the signer's organisation (Hosting Ltd) is not the asset owner (Acme)" },
      ],
    });
  });

  test('keeps a record of each check', async () => {
    const engagement = new Engagement();
    const records = [await authorize(engagement)];
    engagement.sign();
    records.push(await authorize(engagement), await authorize(engagement));
    expect(records.map(({ authorized }) => authorized)).toEqual([false, true, true]);
    const counts = {};
    for (const record of records) {
      const day = record.checked_at.slice(0, 10).replaceAll('-', '');
      counts[day] = (counts[day] ?? 0) + 1;
      const name = `evidence/authz-check-${day}${counts[day] > 1 ? `-${counts[day]}` : ''}.json`;
      expect(JSON.parse(engagement.read(name))).toEqual(record);
    }
    expect(readdirSync(engagement.path('evidence'))).toHaveLength(3);
    expect(statSync(engagement.path('.remit')).mode & 0o777).toBe(0o700);
  });

  test('resolves named exclusions, and says which it cannot', async () => {
    const engagement = new Engagement({
      in_scope_targets: ['192.0.2.0/28'],
      out_of_scope_targets: ['db.lab.test', '*.pci.lab.test', 'gone.lab.test'],
    });
    engagement.sign();
    const { warnings } = await authorize(
      engagement,
      '--hosts',
      engagement.write('hosts', '192.0.2.5 db.lab.test'),
    );
    expect(warnings.map(({ message }) => message).join()).toMatch(
      /wildcard.*gone.lab.test could not/,
    );
    await authorize(engagement);
    expect([await reason(engagement, '192.0.2.5'), await reason(engagement, '192.0.2.6')]).toEqual([
      'out_of_scope',
      'ok',
    ]);
  });
});

describe('amend', () => {
  test('extends twice, archives each ROE, and never takes an old one back', async () => {
    const engagement = await Engagement.authorized();
    const first = engagement.read('roe.yaml');
    const file = engagement.path('amendment.yaml');
    for (const end of [fromNow(86_400), fromNow(172_800)]) {
      await engagement.must('amend', '--end', end);
      expect((await engagement.remit('amend')).stderr).toMatch(/it exists/);
      expect(await faults(engagement, file)).toMatch(/not signed/);
      expect(await reason(engagement)).toBe('ok');
      await engagement.must('sign', file, '--key', engagement.key.path);
      expect(await authorize(engagement, file)).toMatchObject({
        authorized: true,
        time_window: { end },
      });
      expect(engagement.read('roe.yaml')).toContain(end);
    }
    const archive = readdirSync(engagement.path('.remit/roes'));
    expect(archive).toHaveLength(3);
    expect(archive.map((name) => engagement.read(`.remit/roes/${name}`))).toContain(first);
    engagement.write('roe.yaml', first);
    expect(await faults(engagement)).toMatch(/superseded/);
    expect(await reason(engagement)).toBe('unauthorized');
  });

  test('a second ROE must supersede the first', async () => {
    const engagement = await Engagement.authorized();
    engagement.sign({ in_scope_targets: ['api.lab.test'] });
    expect(await faults(engagement)).toMatch(/does not supersede/);
  });
});

describe('revoke', () => {
  test('an ROE stays revoked, and an amendment can follow it', async () => {
    const engagement = await Engagement.authorized();
    await engagement.must('revoke', '--reason', 'withdrawn', '--yes');
    expect(await reason(engagement)).toBe('unauthorized');
    expect(await faults(engagement)).toMatch(/revoked: "withdrawn"/);
    await engagement.must('amend');
    const file = engagement.path('amendment.yaml');
    await engagement.must('sign', file, '--key', engagement.key.path);
    expect(await faults(engagement, file)).toBe('');
    expect(await reason(engagement)).toBe('ok');
  });

  test.each(['email', 'key'])(
    'a signer, by %s, loses what they signed and can sign no more',
    async (by) => {
      const engagement = await Engagement.authorized();
      const { key, roe_digest } = await authorize(engagement);
      await engagement.must('revoke', '--signer', by === 'key' ? key : CISO.toUpperCase(), '--yes');
      expect(await reason(engagement)).toBe('unauthorized');
      engagement.sign({ supersedes: roe_digest });
      expect(await faults(engagement)).toMatch(/was revoked/);
    },
  );
});

describe('a change to the authorizer list', () => {
  const cosign = async (engagement, { email, path }, ...flags) =>
    (await engagement.remit('authorizers', 'sign', '--signer', email, '--key', path, ...flags))
      .status;

  test('needs two people of the pinned list, for that one change', async () => {
    const engagement = new Engagement();
    const [cto, newcomer] = [sshKey('cto@acme.test'), sshKey('new@acme.test')];
    const pinned = engagement.key.line + cto.line;
    engagement.write('allowed-authorizers', pinned);
    engagement.sign();
    await engagement.must('authorize', ...NO_DNS);
    engagement.write('allowed-authorizers', `# reordered\n${cto.line}${engagement.key.line}`);
    expect(await reason(engagement)).toBe('ok');

    engagement.write('allowed-authorizers', pinned + newcomer.line);
    expect(await reason(engagement)).toBe('unauthorized');
    expect(await cosign(engagement, newcomer)).toBe(1);
    expect([
      await cosign(engagement, engagement.key),
      await cosign(engagement, engagement.key),
    ]).toEqual([0, 0]);
    expect(await faults(engagement)).toMatch(/1 of the two/);
    const { stdout } = await engagement.must('authorizers', 'sign', '--payload');
    const signature = engagement.write('cto.sig', sshSign(cto, stdout, 'remit-authorizers'));
    await engagement.must('authorizers', 'sign', '--signer', cto.email, '--signature', signature);

    engagement.write('allowed-authorizers', `${pinned}${newcomer.line}other@acme.test`);
    expect(await faults(engagement)).toMatch(/0 of the two/);
    engagement.write('allowed-authorizers', pinned + newcomer.line);
    expect(await faults(engagement)).toBe('');
    expect(await reason(engagement)).toBe('ok');
  });

  test('counts no newcomer, and a sole key holder must say that they sign alone', async () => {
    const engagement = await Engagement.authorized();
    const newcomer = sshKey('new@acme.test');
    engagement.write('allowed-authorizers', engagement.key.line + newcomer.line);
    expect(await cosign(engagement, engagement.key)).toBe(0);
    expect(await cosign(engagement, newcomer)).toBe(1);
    expect(await cosign(engagement, newcomer, '--alone')).toBe(1);
    expect(await faults(engagement)).toMatch(/the list has changed/);
    expect(await cosign(engagement, engagement.key, '--alone')).toBe(0);
    expect(await faults(engagement)).toBe('');
    const { signatures } = (await engagement.log()).findLast(({ type }) => type === 'authorizers');
    expect(signatures.map(({ signer }) => signer)).toEqual([engagement.key.email]);

    // Revoking needs no signature, so it must not leave one person able to change the list.
    await engagement.must('revoke', '--signer', newcomer.email, '--reason', 'left', '--yes');
    const third = sshKey('third@acme.test');
    engagement.write('allowed-authorizers', engagement.key.line + third.line);
    expect(await cosign(engagement, engagement.key, '--alone')).toBe(2);
    await cosign(engagement, engagement.key);
    expect(await cosign(engagement, third)).toBe(1);
    expect(await faults(engagement)).toMatch(/the list has changed/);
  });

  test('is not pinned with a line that OpenSSH reads otherwise, and one that is pinned stays', async () => {
    const engagement = new Engagement();
    const capitals = engagement.key.line.replace('ciso', 'CISO');
    engagement.write('allowed-authorizers', capitals);
    engagement.sign();
    expect(await faults(engagement)).toMatch(/capitals/);
    engagement.write('allowed-authorizers', engagement.key.line);
    expect(await faults(engagement)).toBe('');
    engagement.write('allowed-authorizers', capitals);
    expect(await reason(engagement)).toBe('ok');
  });
});
