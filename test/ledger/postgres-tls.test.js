// TLS to the team's database, with psql as the judge of what each parameter means.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { DatabaseConnection } from '../../src/ledger/postgres/connection.js';
import { IS_ROOT } from '../support/lab.js';
import { startPostgres } from '../support/postgres.js';
import { REMIT, run, scratch } from '../support/run.js';
import { namespace } from '../support/team.js';

const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'];
const IN_USE = 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';
const REMOTE = '198.51.100.65';
const folder = scratch();
const file = (name) => join(folder, name);

function certify(name, subject, ...more) {
  const key = `-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout ${name}.key`;
  const args = `req -x509 ${key} -out ${name}.crt -days 2 -subj /CN=${subject}`.split(' ');
  execFileSync('openssl', [...args, ...more], { cwd: folder, stdio: 'pipe' });
}

const BY_CA = ['-CA', 'ca.crt', '-CAkey', 'ca.key', '-addext', 'basicConstraints=CA:FALSE'];
certify('ca', 'ca');
certify('other', 'other');
certify('server', 'db', ...BY_CA, '-addext', `subjectAltName=DNS:localhost,DNS:${REMOTE}`);
certify('client', 'by_certificate', ...BY_CA);

const secured = (hba) => ({
  settings: { ssl: 'on', ssl_ca_file: 'ca.crt' },
  files: {
    'pg_hba.conf': hba.join('\n'),
    ...Object.fromEntries(
      ['server.crt', 'server.key', 'ca.crt'].map((name) => [name, readFileSync(file(name))]),
    ),
  },
});

describe('on this machine', () => {
  let tls;
  let plain;
  beforeAll(async () => {
    const hba = [
      'host all owner all trust',
      'hostssl all tls_only all trust',
      'hostnossl all plain_only all trust',
      'hostssl all by_certificate all cert',
    ];
    [tls, plain] = await Promise.all([startPostgres(secured(hba)), startPostgres()]);
    for (const role of ['tls_only', 'plain_only', 'by_certificate'])
      await tls.sql(`CREATE ROLE ${role} LOGIN`);
  });
  afterAll(() => Promise.all([tls?.stop(), plain?.stop()]));

  const at = (host, user, query = '') => `postgres://${user}@${host}:${tls.port}/postgres?${query}`;

  async function byRemit(url, env = {}) {
    for (const [name, value] of Object.entries({ HOME: folder, ...env })) vi.stubEnv(name, value);
    const line = new DatabaseConnection(url);
    try {
      return (await line.query(IN_USE))[0][0] ? 'tls' : 'plain';
    } catch {
      return 'refused';
    } finally {
      await line.close();
      vi.unstubAllEnvs();
    }
  }

  async function byPsql(url, env = {}) {
    const { stdout } = await run([tls.psql, '-XAtw', '-c', IN_USE, url], {
      env: { HOME: folder, ...env },
    });
    return { t: 'tls', f: 'plain' }[stdout.trim()] ?? 'refused';
  }

  async function expectAsPsql(cases) {
    const [ours, theirs] = [[], []];
    for (const [url, env] of cases) {
      const name = `${url} ${JSON.stringify(env)}`;
      ours.push([name, await byRemit(url, env)]);
      theirs.push([name, await byPsql(url, env)]);
    }
    expect(ours).toEqual(theirs);
    return new Set(ours.map(([, outcome]) => outcome));
  }

  test('each sslmode does what it does in psql, for each CA, name and server', async () => {
    const roots = ['', ...['ca', 'other'].map((name) => `&sslrootcert=${file(`${name}.crt`)}`)];
    const urls = MODES.flatMap((mode) => [
      `${plain.url()}?sslmode=${mode}`,
      ...roots.flatMap((root) => [
        at('127.0.0.1', 'owner', `sslmode=${mode}${root}`),
        ...['owner', 'tls_only', 'plain_only'].map((user) =>
          at('localhost', user, `sslmode=${mode}${root}`),
        ),
      ]),
    ]);
    expect((await expectAsPsql(urls.map((url) => [url]))).size).toBe(3);
  });

  test('so do the variables, the usual files and client certificates', async () => {
    const homeWith = (root) => {
      const HOME = scratch();
      mkdirSync(join(HOME, '.postgresql'));
      copyFileSync(file(root), join(HOME, '.postgresql/root.crt'));
      return { HOME };
    };
    const [PGSSLCERT, PGSSLKEY, PGSSLROOTCERT] = ['client.crt', 'client.key', 'ca.crt'].map(file);
    const outcomes = await expectAsPsql([
      ...MODES.map((PGSSLMODE) => [at('127.0.0.1', 'owner'), { PGSSLMODE, PGSSLROOTCERT }]),
      [at('localhost', 'owner', 'sslmode=disable'), { PGSSLMODE: 'require' }],
      [at('localhost', 'owner', 'sslmode=verify-full'), homeWith('ca.crt')],
      [at('localhost', 'owner', 'sslmode=require'), homeWith('other.crt')],
      [at('localhost', 'owner', 'sslmode=require&sslrootcert=/missing')],
      [at('localhost', 'owner', 'sslmode=verify-ca&sslrootcert=/missing')],
      [at('localhost', 'owner', 'sslmode=no-verify')],
      [at('localhost', 'by_certificate', 'sslmode=require')],
      [at('localhost', 'by_certificate', 'sslmode=require'), { PGSSLCERT, PGSSLKEY }],
    ]);
    expect(outcomes.size).toBe(3);
  });

  // psql has this from version 16.
  test("sslrootcert=system trusts the system's CAs, and only with verify-full", async () => {
    const trusted = { SSL_CERT_FILE: file('ca.crt') };
    const system = (host, more = '') => at(host, 'owner', `sslrootcert=system${more}`);
    expect(await byRemit(system('localhost'), trusted)).toBe('tls');
    expect(await byRemit(at('localhost', 'owner'), { ...trusted, PGSSLROOTCERT: 'system' })).toBe(
      'tls',
    );
    expect(await byRemit(system('localhost'))).toBe('refused');
    expect(await byRemit(system('127.0.0.1'), trusted)).toBe('refused');
    for (const mode of MODES.slice(0, -1))
      expect(await byRemit(system('localhost', `&sslmode=${mode}`), trusted)).toBe('refused');
  });

  test('a local server needs no certificate that verifies', async () => {
    expect(await byRemit(plain.url())).toBe('plain');
    expect(await byRemit(at('127.0.0.1', 'tls_only'))).toBe('tls');
  });
});

test('a host that is not local must prove its name, unless the address says otherwise', async () => {
  const space = await namespace(['unshare', ...(IS_ROOT ? [] : ['--user', '--map-root-user'])]);
  onTestFinished(space.remove);
  const unnamed = '198.51.100.66';
  await space.sh(`ip link set lo up
    ip address add ${REMOTE} dev lo; ip address add ${unnamed} dev lo`);
  const within = [
    ...space.within,
    ...(IS_ROOT ? [] : ['unshare', '--map-user=1000', '--map-group=1000']),
  ];
  const { settings, files } = secured(['host all all all scram-sha-256']);
  const [tls, plain] = await Promise.all([
    startPostgres({
      host: REMOTE,
      within,
      files,
      settings: { ...settings, listen_addresses: '*' },
    }),
    startPostgres({ host: REMOTE, within }),
  ]);
  onTestFinished(() => Promise.all([tls.stop(), plain.stop()]));
  const init = async (url, env) =>
    (
      await run([...space.within, ...REMIT, 'store', 'init', url], {
        env: { HOME: folder, ...env },
      })
    ).output;
  const ca = `?sslrootcert=${file('ca.crt')}`;

  expect(await init(plain.url().split('?')[0])).toMatch(/does not offer TLS.*sslmode=disable/);
  expect(await init(tls.url(), { NODE_TLS_REJECT_UNAUTHORIZED: '0' })).toMatch(
    /TLS failed.*sslrootcert=FILE/,
  );
  expect(await init(tls.url().replace(REMOTE, unnamed) + ca)).toContain(`is not for ${unnamed}`);
  for (const server of [tls, plain])
    expect((await server.sql("SELECT to_regnamespace('remit')")).stdout.trim()).toBe('');

  expect(await init(plain.url())).toContain('is ready');
  expect(await init(tls.url() + ca)).toContain('is ready');
  expect(await init(tls.url(), { SSL_CERT_FILE: file('ca.crt') })).toContain('is ready');
});
