// What Remit needs on every system.
import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { childEnvironment } from '../../base/child-environment.js';
import { messageOf } from '../../base/errors.js';
import { fault, type Outcome, ok } from './result.js';

const require = createRequire(import.meta.url);

export function node(): Outcome {
  const least = (require('../../../package.json').engines.node as string).replace('>=', '');
  const { node: version } = process.versions;
  return version.localeCompare(least, 'en', { numeric: true }) >= 0
    ? ok(version)
    : fault(`Node ${version} is too old.`, `Install Node ${least} or later.`);
}

export function sqlite(): Outcome {
  try {
    const database = new (require('better-sqlite3'))(':memory:');
    const version = database.prepare('SELECT sqlite_version()').pluck().get();
    database.close();
    return ok(version);
  } catch (error) {
    return fault(
      `The binding does not load: ${messageOf(error).split('\n', 1)}`,
      "In Remit's folder, run: npm rebuild better-sqlite3 (it may need python3, make and a C++ compiler)",
    );
  }
}

export function sshKeygen(): Outcome {
  const fix =
    process.platform === 'win32'
      ? 'Add the optional feature "OpenSSH Client" in Settings.'
      : process.platform === 'darwin'
        ? 'Put /usr/bin in PATH, or run: brew install openssh'
        : 'Run: sudo apt-get install openssh-client';
  // With no more arguments it only complains, and one that cannot sign prints its usage.
  const { error, stderr } = spawnSync('ssh-keygen', ['-Y', 'sign'], {
    encoding: 'utf8',
    env: childEnvironment(process.env),
    timeout: 10_000,
  });
  if (error) return fault('It cannot be run, and signing and approving need it.', fix);
  return /(?:unknown|illegal) option/.test(stderr)
    ? fault('It is too old to sign: that takes OpenSSH 8.1.', fix)
    : ok('It can sign.');
}
