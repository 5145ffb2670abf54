// The page's side of the verifier, as cli/verifier/run.ts is the command's.
import { InputError, messageOf } from '../base/errors.js';
import { instantOf, type Zone, zoneNamed } from '../policy/scope/zone.js';
import { readCheckpoints } from '../verify/checkpoints.js';
import { Damaged } from '../verify/lines.js';
import { wasItThem } from '../verify/logs/lookup.js';
import { readLog } from '../verify/logs/read.js';
import { WhichHost } from '../verify/logs/sites.js';
import { Traffic } from '../verify/logs/traffic.js';
import { KeyNeeded, parseSigners } from '../verify/signers.js';
import { verifyFile } from '../verify/verify.js';
import { type Wording, wordingOf } from '../verify/wording.js';
import { bytesOf, type Dropped, inputFile } from './files.js';
import { keyText, type Sorted, sorted } from './kinds.js';

const PROGRESS_MS = 100;

export interface Report<Result> {
  /** The file that is being read, and how far. */
  readonly progress?: { readonly name: string; readonly share: number };
  readonly result?: Result;
  readonly error?: string;
}

type Tell = (name: string, share: number) => void;

export interface Case {
  readonly files: readonly Sorted[];
  readonly pasted: string;
  readonly from: readonly string[];
  readonly hosts: readonly string[];
}

export interface Verdict extends Wording {
  readonly ok: boolean;
  /** Some ROE is the tester's own word, and no signature of the client's. */
  readonly attested?: boolean | undefined;
  /** The hosts that were tested. Only a whole ledger that verifies can be asked about them. */
  readonly hosts?: readonly string[] | undefined;
}

export type HostQuestion = Pick<WhichHost, 'file' | 'hosts'>;

/** `local` is a minute as the clocks of `zone` showed it, such as 2025-01-31T14:03. */
export type Moment = Record<'host' | 'local' | 'zone', string>;

const traffic = new Traffic();

async function sort(files: readonly Dropped[], tell: Tell): Promise<Sorted[]> {
  const all: Sorted[] = [];
  for (const each of files) {
    tell(each.name, all.length / files.length);
    all.push(await sorted(each));
  }
  return all;
}

async function verify(
  { files, pasted, from, hosts }: Case,
  tell: Tell,
): Promise<Verdict | HostQuestion | 'key needed'> {
  const all = (kind: Sorted['kind']) => files.filter((file) => file.kind === kind);
  const read = (file: Dropped) => inputFile(file, (share) => tell(file.name, share));
  const keys = await Promise.all(all('key').map(keyText));
  const signers = keys.length > 0 ? await parseSigners(keys) : undefined;
  const typed = pasted.trim() ? [{ name: 'the pasted text', file: new Blob([pasted]) }] : [];
  const saved = [];
  for (const each of [...all('checkpoint'), ...typed])
    saved.push(...readCheckpoints([{ name: each.name, bytes: await bytesOf(each) }]));
  const logFiles = all('log').map((file) => readLog(read(file)));
  const logs = logFiles.length > 0 ? { files: logFiles, from, hosts } : undefined;
  try {
    const result = await verifyFile(read(all('bundle')[0] as Dropped), {
      signers,
      saved,
      logs,
      traffic,
    });
    const whole = result.subject === 'bundle' && result.faults.length === 0;
    const attested = result.replay?.roes.some(({ attests }) => attests);
    return {
      ok: result.ok,
      attested,
      ...wordingOf(result),
      hosts: whole ? traffic.hosts : undefined,
    };
  } catch (error) {
    if (error instanceof KeyNeeded) return 'key needed';
    if (error instanceof WhichHost) return { file: error.file, hosts: error.hosts };
    if (!(error instanceof Damaged)) throw error;
    return { ok: false, statement: ['The file does not verify.', error.message], not_proved: [] };
  }
}

/** A minute that a change of the clocks repeats or skips has two answers. */
function lookUp({ host, local, zone: timeZone }: Moment) {
  const [wall, zone] = [Date.parse(`${local}Z`), zoneNamed(timeZone) as Zone];
  const { format: show } = new Intl.DateTimeFormat('en-GB', {
    timeZone,
    dateStyle: 'medium',
    timeStyle: 'long',
  });
  const readings = new Set([instantOf(wall, zone, 'start'), instantOf(wall, zone, 'end')]);
  return [...readings].map((time) => {
    const found = wasItThem(traffic, { host, time, until: time + 59_999, show });
    return { ...found, around: found.around.map((it) => `${show(it.time)}: ${it.text}`) };
  });
}

const JOBS = { sort, verify, lookUp };
export type Jobs = typeof JOBS;

self.onmessage = async ({
  data,
  ports: [port],
}: MessageEvent<{ job: keyof Jobs; input: never }>) => {
  const report = (message: Report<unknown>) => port?.postMessage(message);
  let due = 0;
  const tell: Tell = (name, share) => {
    if (performance.now() < due) return;
    due = performance.now() + PROGRESS_MS;
    report({ progress: { name, share } });
  };
  try {
    report({ result: await JOBS[data.job](data.input, tell) });
  } catch (error) {
    const fault = error instanceof InputError ? '' : 'This is a fault in Remit. Please report it: ';
    report({ error: fault + messageOf(error) });
  }
};
