// A PostgreSQL server of the test's own, in a scratch folder.
import { execFileSync } from 'node:child_process';
import { chownSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from './free-port.js';
import { must, scratch, start } from './run.js';

const VERSIONS = '/usr/lib/postgresql';
export const PASSWORD = 'correct-horse-battery';

const IS_ROOT = process.getuid() === 0;
/** Neither the server nor the pooler runs as root. */
const asUser = IS_ROOT ? ['setpriv', '--reuid=postgres', '--regid=postgres', '--clear-groups'] : [];

function writeOwn(path, content) {
  const idOf = (flag) => Number(execFileSync('id', [flag, 'postgres']));
  if (content !== undefined) writeFileSync(path, content, { mode: 0o600 });
  if (IS_ROOT) chownSync(path, idOf('-u'), idOf('-g'));
}

/** A data folder that is made once, and copied for each server. */
let emptyCluster;

async function initdb(bin) {
  const folder = scratch();
  const [data, passwordFile] = [join(folder, 'data'), join(folder, 'password')];
  writeFileSync(passwordFile, PASSWORD);
  writeOwn(folder);
  const flags = ['-U', 'owner', '-A', 'scram-sha-256', '-E', 'UTF8', '--no-locale', '--no-sync'];
  await must([...asUser, join(bin, 'initdb'), '-D', data, '--pwfile', passwordFile, ...flags], {
    cwd: folder,
  });
  writeFileSync(join(data, 'pg_hba.conf'), 'host all all all scram-sha-256\n');
  return data;
}

/**
 * `within` is a command that it runs under, such as one that enters a namespace. `env` is a list of
 * NAME=value for the server. `files` go in its
 * data folder.
 */
export async function startPostgres({
  host = '127.0.0.1',
  within = [],
  env = [],
  settings = {},
  files = {},
} = {}) {
  const bin = join(VERSIONS, readdirSync(VERSIONS).sort((a, b) => b - a)[0], 'bin');
  const folder = scratch();
  const data = join(folder, 'data');
  writeOwn(folder);
  emptyCluster ??= initdb(bin);
  await must(['cp', '-a', await emptyCluster, data]);
  const port = await freePort();
  for (const [name, content] of Object.entries(files)) writeOwn(join(data, name), content);
  const plain = host === '127.0.0.1' || settings.ssl ? '' : '?sslmode=disable';
  const all = { port, listen_addresses: host, unix_socket_directories: '', ...settings };
  const options = Object.entries(all).flatMap(([name, value]) => ['-c', `${name}=${value}`]);

  let server;
  const postgres = {
    port,
    data,
    psql: join(bin, 'psql'),
    url: (database = 'postgres', user = 'owner') =>
      `postgres://${user}:${PASSWORD}@${host}:${port}/${database}${plain}`,
    async start() {
      server = start(
        [...within, ...asUser, 'env', ...env, join(bin, 'postgres'), '-D', data, ...options],
        {
          cwd: folder,
        },
      );
      await server.says(/ready to accept connections/);
    },
    /** As in a crash: nothing is flushed first. */
    async stop() {
      server.child.kill('SIGQUIT');
      await server.done;
    },
    sql: (text, url = postgres.url()) =>
      must([...within, join(bin, 'psql'), '-XAtq', '-c', text, url]),
  };
  await postgres.start();
  return postgres;
}

/** PgBouncer in transaction mode, before that server. It hands out its sessions in rotation. */
export async function startPooler(postgres) {
  const [folder, port] = [scratch(), await freePort()];
  writeOwn(join(folder, 'users'), `"owner" "${PASSWORD}"\n"gate" "${PASSWORD}"\n`);
  writeOwn(
    join(folder, 'pooler.ini'),
    `[databases]\n* = host=127.0.0.1 port=${postgres.port}\n[pgbouncer]
listen_addr = 127.0.0.1\nlisten_port = ${port}\nunix_socket_dir =
auth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1\n`,
  );
  const pooler = start([...asUser, 'pgbouncer', 'pooler.ini'], { cwd: folder });
  await pooler.says(/process up/);
  return {
    port,
    url: (...names) => postgres.url(...names).replace(`:${postgres.port}/`, `:${port}/`),
    stop() {
      pooler.child.kill('SIGKILL');
      return pooler.done;
    },
  };
}
