import { createWriteStream, existsSync, rmSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { fileURLToPath } from 'node:url';
import { createGzip } from 'node:zlib';
import { findEngagement } from '../../base/engagement.js';
import { causeOf, InputError } from '../../base/errors.js';
import { replaceFile } from '../../base/replace-file.js';
import { counted } from '../../base/text.js';
import { bundleText, proofText, roeLookupOf } from '../../casework/bundle.js';
import { withLedger } from '../../ledger/open.js';
import { withFile } from '../../verify/format.js';
import { refusePlantedLink } from '../named-files.js';
import type { Common } from '../options.js';
import { EXIT, emit, print, printJson } from '../output.js';
import { withProgress } from '../progress.js';
import { inputFile, readSaved } from '../verifier/files.js';

const PAGE = fileURLToPath(new URL('../../remit-verify.html', import.meta.url));

/** An earlier bundle or proof may be written over, and no other file. */
async function claim(out: string): Promise<void> {
  if (!existsSync(out)) return;
  await withFile(inputFile(out), async () => {}).catch(() => {
    throw new InputError(
      `${out} exists, and is not a bundle or a proof. Choose another name with --out.`,
    );
  });
}

const howToCheck = (out: string): string =>
  `The client checks it with their own keys: remit-verify ${out} --signers FILE`;

export async function bundle(flags: Common & { out: string }): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  const { out } = flags;
  await claim(out);
  const partial = `${out}.${process.pid}.partial`;
  const checkpoint = await withLedger(engagement, async (ledger) => {
    const note = await ledger.checkpoint();
    try {
      await withProgress('Packing', (progress) =>
        pipeline(
          bundleText({ ledger, findRoe: roeLookupOf(engagement), note, progress }),
          createGzip(),
          createWriteStream(partial, { flags: 'wx', flush: true }),
        ),
      );
      replaceFile(partial, out);
    } catch (error) {
      if (existsSync(partial)) rmSync(partial);
      if (!(error instanceof Error && 'syscall' in error)) throw error;
      const why = causeOf(error);
      throw new InputError(`Cannot write ${out}: ${why}. Choose another name with --out.`);
    }
    return note;
  });
  const records = Number(checkpoint.split('\n')[1]);
  if (flags.json) printJson({ file: out, records, checkpoint });
  else
    print(
      `Wrote ${out}: ${counted(records, 'record')}, the ROEs and a checkpoint.`,
      howToCheck(out),
      `With nothing installed, they can drop it on this page: ${PAGE}`,
    );
  return EXIT.yes;
}

/** A proof carries a signed note, which a typed code is not. */
function latestNote(path: string): string {
  const sizeOf = (note: string): number => Number(note.split('\n')[1]);
  const notes = readSaved(path).flatMap(({ note }) => (note && sizeOf(note) ? [note] : []));
  const [latest] = notes.sort((a, b) => sizeOf(b) - sizeOf(a));
  if (latest) return latest;
  throw new InputError(
    `${path} is not a checkpoint with a signature. Use the client's email or message, the report, or a file that "remit checkpoint" wrote.`,
  );
}

export async function prove(
  flags: Common & { out?: string; checkpoint?: string },
  text: string,
): Promise<number> {
  if (!/^#?\d{1,15}$/.test(text))
    throw new InputError(`"${text}" is not the index of a record. "remit log" shows each one's.`);
  const index = Number(text.replace('#', ''));
  const engagement = findEngagement(flags.engagement);
  const { out = `record-${index}.proof.jsonl` } = flags;
  refusePlantedLink(out, flags.engagement);
  await claim(out);
  const kept = flags.checkpoint === undefined ? null : latestNote(flags.checkpoint);
  const proof = await withLedger(engagement, async (ledger) => {
    const note = kept ?? (await ledger.checkpoint());
    return withProgress('Proving', (progress) =>
      proofText({ ledger, findRoe: roeLookupOf(engagement), note, progress }, index),
    );
  });
  emit(proof, out);
  if (flags.json) printJson({ file: out, index });
  else print(`Wrote ${out}: the proof of record ${index}.`, howToCheck(out));
  return EXIT.yes;
}
