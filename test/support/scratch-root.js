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
  return () => rmSync(root, { recursive: true, force: true });
}
