import { encodingOf } from '../base/text-file.js';
import { MAX_TARGET_LENGTH } from '../policy/scope/url-parts.js';

/** Standard input's lines that are not blank, trimmed, in batches as they arrive. */
export async function* inputLines(): AsyncGenerator<string[]> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let partial = '';
  const tidy = (lines: string[]): string[] => lines.map((line) => line.trim()).filter(Boolean);
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    decoder ??= new TextDecoder(encodingOf(chunk));
    const lines = (partial + decoder.decode(chunk, { stream: true })).split(/\r\n?|\n/);
    // An overlong line stays overlong, and is refused as that, without being held whole.
    partial = lines.pop() as string;
    if (partial.length > 2 * MAX_TARGET_LENGTH)
      partial = `${partial.slice(0, 2 * MAX_TARGET_LENGTH - 1)}…`;
    yield tidy(lines);
  }
  yield tidy([partial + (decoder?.decode() ?? '')]);
}
