// What the sandbox needs, piece by piece, and then all of it together.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { engagementAt } from '../../base/engagement.js';
import { messageOf } from '../../base/errors.js';
import { KeeperLink } from '../../doors/sandbox/keeper-link.js';
import { planLaunch } from '../../doors/sandbox/launch.js';
import { SYSTEM_PATH } from '../../doors/sandbox/protocol.js';
import { fault, type Outcome, ok } from './result.js';

const PATIENCE_MS = 30_000;
const APPARMOR = 'kernel.apparmor_restrict_unprivileged_userns';
/**
 * The sandbox has no route out. This ends well only if the keeper's verdict comes back.
 * It does not use Node, whose libraries may be out of the sandbox's sight, as conda's are.
 */
const KNOCK = '(: </dev/tcp/127.0.0.1/9) 2>&1 | grep -q refused';

const attempt = (program: string, ...args: string[]) =>
  spawnSync(program, args, { encoding: 'utf8', env: { PATH: SYSTEM_PATH }, timeout: PATIENCE_MS });

const missing = (program: string, from: string): Outcome =>
  fault(`${program} is missing, or cannot be run.`, `Run: sudo apt-get install ${from}`);

export function installed(program: string, flag: string, from: string): Outcome {
  const { status, stdout } = attempt(program, flag);
  return status === 0 ? ok(stdout.trim()) : missing(program, from);
}

function sysctl(name: string): string | null {
  try {
    return readFileSync(`/proc/sys/${name.replace('.', '/')}`, 'utf8').trim();
  } catch {
    return null;
  }
}

export function userNamespaces(): Outcome {
  // Under AppArmor's restriction a namespace can be made, and then has no privileges in it.
  const inside = ['--user', '--map-root-user', '--net', 'unshare', '--net', 'true'];
  const { error, status, stderr } = attempt('unshare', ...inside);
  if (error) return missing('unshare', 'util-linux');
  if (status === 0) return ok('This user can make them.');
  const set = (name: string, value: number): string =>
    `Run: sudo sysctl ${name}=${value} (a line in /etc/sysctl.d/ keeps it after a restart)`;
  if (sysctl('user.max_user_namespaces') === '0')
    return fault('They are turned off.', set('user.max_user_namespaces', 15_000));
  if (sysctl('kernel.unprivileged_userns_clone') === '0')
    return fault('Only root can make them.', set('kernel.unprivileged_userns_clone', 1));
  if (sysctl(APPARMOR) === '1')
    return fault('AppArmor restricts them, as on Ubuntu 24.04 and later.', set(APPARMOR, 0));
  return fault(
    `This user cannot make them (${stderr.trim()}).`,
    'In a container, use a seccomp and AppArmor profile that allows them. Otherwise use "remit proxy".',
  );
}

async function knock(keeper: KeeperLink, folder: string): Promise<Outcome> {
  const work = join(folder, 'work');
  mkdirSync(work);
  const job = { command: ['bash', '-c', KNOCK], work, variables: { LC_ALL: 'C' } };
  const launch = await planLaunch(engagementAt(folder), job, { authority: '' }, keeper, true);
  let held = false;
  keeper.on('attempt', ({ id }) => {
    held = true;
    keeper.tell({ type: 'verdicts', verdicts: [[id, 'closed']] });
  });
  keeper.tell(launch);
  const status = await keeper.finished;
  if (status !== 0 || !held) throw new Error(`Its test connection failed, with status ${status}.`);
  return ok('An empty one started, and the packet queue held its connection.');
}

/** Uses no engagement, so it leaves no record. */
export async function emptySandbox(): Promise<Outcome> {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'remit-doctor-')));
  let keeper: KeeperLink | undefined;
  try {
    keeper = new KeeperLink({ detached: true });
    const late = sleep(PATIENCE_MS, null, { ref: false });
    const outcome = await Promise.race([knock(keeper, folder), late]);
    if (!outcome) throw new Error('The packet queue did not pass its test connection on in time.');
    return outcome;
  } catch (error) {
    await keeper?.output.close();
    const said = keeper?.output.body.kept.toString().trim() ?? '';
    const message = `${messageOf(error)} ${said}`.replace(/\s+/g, ' ').trim();
    if (/koffi|libc\.so/i.test(message))
      return fault(message, "It needs glibc and koffi. In Remit's folder, run: npm rebuild koffi");
    return fault(
      message,
      /iptables|queue|netlink|device type/i.test(message)
        ? 'Run: sudo modprobe -a nfnetlink_queue xt_NFQUEUE xt_nat veth xt_conntrack xt_mark ipt_REJECT'
        : 'In a container, allow it to mount /proc (Docker: --security-opt systempaths=unconfined). Otherwise reinstall bubblewrap.',
    );
  } finally {
    keeper?.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
