import { chmodSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Gives the whole run one temporary folder, and removes it afterwards. */
export default function setup() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'remit-test-')));
  chmodSync(root, 0o755);
  process.env.TMPDIR = root;
  // The passphrase of backups is saved below this folder.
  process.env.XDG_CONFIG_HOME = join(root, 'config');
  // A contributor's own settings, such as a team's database, must not reach a test.
  for (const name of Object.keys(process.env))
    if (name.startsWith('REMIT_')) delete process.env[name];
  // A first-level bash whose input is a socket, as Node's pipes are, would read ~/.bashrc.
  process.env.SHLVL = '1';
  return () => rmSync(root, { recursive: true, force: true });
}
