// What `remit verify` and `remit-verify` share: their flags, their output and their exit status.

import { InputError } from '../../base/errors.js';
import { Damaged } from '../../verify/lines.js';
import type { LogOptions } from '../../verify/logs/compare.js';
import { readLog } from '../../verify/logs/read.js';
import { type Options, type VerifyResult, verifyFile } from '../../verify/verify.js';
import { wordingOf } from '../../verify/wording.js';
import { EXIT, print, printJson, tell } from '../output.js';
import { withProgress } from '../progress.js';
import { inputFile, readSaved, readSigners } from './files.js';

export interface VerifyFlags {
  readonly signers?: string[];
  readonly checkpoint?: string[];
  readonly logs?: string[];
  readonly from?: string[];
  readonly host?: string[];
  readonly json?: boolean;
}

export const runOnFile = (path: string, flags: VerifyFlags): Promise<number> =>
  runVerification('file', flags, (options) => verifyFile(inputFile(path), options));

function logsIn({ logs, from, host }: VerifyFlags): LogOptions | undefined {
  if (logs)
    return { files: logs.map((path) => readLog(inputFile(path))), from: from ?? [], hosts: host };
  if (from || host)
    throw new InputError(
      `${from ? '--from' : '--host'} is about your logs. Name them: --logs FILE…`,
    );
  return undefined;
}

/** Prints the verdict, and gives the exit status. */
export async function runVerification(
  subject: 'file' | 'ledger',
  flags: VerifyFlags,
  verify: (options: Options) => Promise<VerifyResult>,
): Promise<number> {
  const saved = (flags.checkpoint ?? []).flatMap(readSaved);
  const signers = flags.signers && (await readSigners(flags.signers));
  const logs = logsIn(flags);
  let result: VerifyResult;
  try {
    result = await withProgress('Verifying', (progress) =>
      verify({ saved, signers, logs, progress }),
    );
  } catch (error) {
    if (!(error instanceof Damaged)) throw error;
    const { message } = error;
    tell(`The ${subject} does not verify. ${message}`);
    if (flags.json)
      printJson({ ok: false, faults: [{ kind: 'unreadable', first: null, last: null, message }] });
    return EXIT.no;
  }
  const wording = wordingOf(result);
  const limits = wording.not_proved.map((line) => `  - ${line}`);
  if (flags.json) printJson({ ...result, ...wording });
  else print(...wording.statement, ...(result.ok ? ['', 'This does not prove:', ...limits] : []));
  return result.ok ? EXIT.yes : EXIT.no;
}
