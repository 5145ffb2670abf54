// A bundle, and the proof of one record, are JSON lines. A bundle is gzipped.
//
//   {"format":"remit-bundle","version":2,"checkpoint":NOTE,"roes":N}
//   {"roe":DIGEST,"text":YAML,"public_key":ARMORED}       N times; the key only for OpenPGP
//   each record, byte for byte as it was hashed, from index 0
//
// A proof's first line has "format":"remit-proof", "index" (the record proved) and "inclusion"
// (the RFC 9162 path of each record that follows, by index, in base64). Its records are the one
// proved and those that it rests on.
import { z } from 'zod';
import { InputError } from '../base/errors.js';
import { Damaged, type InputFile, linesIn } from './lines.js';

export const VERSION = 2;
const MAX_ROES = 1000;
const MAX_ROE_CHARACTERS = 128 * 1024 * 1024;

const common = {
  version: z.literal([1, VERSION]),
  checkpoint: z.string().max(65_536),
  roes: z.int().min(0).max(MAX_ROES),
};
const header = z.discriminatedUnion('format', [
  z.object({ format: z.literal('remit-bundle'), ...common }),
  z.object({
    format: z.literal('remit-proof'),
    ...common,
    index: z.int().min(0),
    inclusion: z.record(z.string(), z.array(z.base64()).max(64)),
  }),
]);
const packedRoe = z.object({
  roe: z.string(),
  text: z.string(),
  public_key: z.string().optional(),
});

export type Header = z.output<typeof header>;
export type PackedRoe = z.output<typeof packedRoe>;

/** Gives the ROE that the ledger names by this digest. Nothing about it has been checked. */
export type RoeLookup = (digest: string) => Promise<PackedRoe | undefined>;

export interface Opened {
  readonly header: Header;
  readonly findRoe: RoeLookup;
  /** The first record. `leaves` gives it too. */
  readonly first: string | undefined;
  readonly leaves: AsyncIterable<string[]>;
}

export const opening = (head: Header, roes: readonly PackedRoe[]): string =>
  [head, ...roes].map((line) => `${JSON.stringify(line)}\n`).join('');

function json(line: string | undefined): Record<string, unknown> | null {
  try {
    return JSON.parse(line ?? '');
  } catch {
    return null;
  }
}

function readHeader(line: string | undefined, name: string): Header {
  const data = json(line);
  if (data?.format !== 'remit-bundle' && data?.format !== 'remit-proof') {
    throw new InputError(
      `${name} is not a bundle or a proof. Use the file that "remit bundle" or "remit prove" wrote, as it was sent.`,
    );
  }
  if (Number(data.version) > VERSION)
    throw new InputError(`${name} was written by a newer Remit. Upgrade to verify it.`);
  const { data: head } = header.safeParse(data);
  if (!head) throw new Damaged(`The first line of ${name} is damaged.`);
  return head;
}

/** Runs `work` on the file, whose records are read as `work` asks for them. */
export async function withFile<T>(
  input: InputFile,
  work: (file: Opened) => Promise<T>,
): Promise<T> {
  const { name } = input;
  const lines = linesIn(input);
  let page: string[] = [];
  const peek = async (): Promise<string | undefined> => {
    while (page.length === 0) {
      const { value } = await lines.next();
      if (!value) return undefined;
      page = value;
    }
    return page[0];
  };
  const next = async (): Promise<string | undefined> => (await peek()) && page.shift();
  try {
    const head = readHeader(await next(), name);
    const roes = new Map<string, PackedRoe>();
    for (let at = 0, characters = 0; at < head.roes; at++) {
      const line = await next();
      characters += line?.length ?? 0;
      if (characters > MAX_ROE_CHARACTERS)
        throw new Damaged(`The ROEs in ${name} are larger than the limit of 128 MiB.`);
      const { data } = packedRoe.safeParse(json(line));
      if (!data) throw new Damaged(`Line ${at + 2} of ${name} should be an ROE, and is not.`);
      roes.set(data.roe, data);
    }
    const first = await peek();
    async function* leaves(): AsyncGenerator<string[]> {
      yield page;
      yield* lines;
    }
    return await work({
      header: head,
      findRoe: async (roe) => roes.get(roe),
      first,
      leaves: leaves(),
    });
  } finally {
    await lines.return(undefined);
  }
}
