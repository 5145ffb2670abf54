import { findEngagement } from '../../base/engagement.js';
import { messageOf } from '../../base/errors.js';
import { counted } from '../../base/text.js';
import { noSandbox } from '../../doors/sandbox/platform.js';
import { requireEngagement } from '../../ledger/open.js';
import { ledgerClock, systemSync } from '../doctor/clock.js';
import { freeSpace, permissions } from '../doctor/files.js';
import { node, sqlite, sshKeygen } from '../doctor/install.js';
import { fault, type Outcome, type Result, skipped } from '../doctor/result.js';
import { emptySandbox, installed, userNamespaces } from '../doctor/sandbox.js';
import type { Common } from '../options.js';
import { EXIT, print, printJson } from '../output.js';

export async function doctor(flags: Common): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  if (flags.engagement ?? process.env.REMIT_ENGAGEMENT) requireEngagement(engagement);
  const checks: Result[] = [];
  async function passes(check: string, look: () => Outcome | Promise<Outcome>): Promise<boolean> {
    const outcome = await (async () => look())().catch((error: unknown) =>
      fault(`It could not be checked: ${messageOf(error)}`, 'Mend that, and run this again.'),
    );
    checks.push({ check, ...outcome });
    return outcome.status !== 'fault';
  }

  await passes('node', node);
  await passes('sqlite', sqlite);
  await passes('ssh-keygen', sshKeygen);
  const parts = noSandbox()
    ? []
    : [
        await passes('bubblewrap', () => installed('bwrap', '--version', 'bubblewrap')),
        await passes('iptables', () => installed('iptables-restore', '--version', 'iptables')),
        await passes('iproute2', () => installed('ip', '-V', 'iproute2')),
        await passes('user-namespaces', userNamespaces),
      ];
  const untried = parts.includes(false) ? 'It needs the faults above mended.' : noSandbox();
  await passes('sandbox', () => (untried ? skipped(untried) : emptySandbox()));
  await passes('clock-sync', systemSync);
  await passes('ledger-clock', () => ledgerClock(engagement));
  await passes('permissions', () => permissions(engagement));
  await passes('free-space', () => freeSpace(engagement));

  const faults = checks.filter(({ status }) => status === 'fault').length;
  if (flags.json) printJson({ ok: faults === 0, checks });
  else {
    for (const { check, status, message, fix } of checks)
      print(
        `${status.padEnd(9)}${check.padEnd(17)}${message}`,
        ...(fix ? [' '.repeat(26) + fix] : []),
      );
    print('', faults === 0 ? 'No faults.' : `${counted(faults, 'fault')}.`);
  }
  return faults === 0 ? EXIT.yes : EXIT.no;
}
