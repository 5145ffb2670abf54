// Reads a client's log as a stream. Each line's format is told from its content, so logs that were
// joined into one file are read too. Memory is bounded by a chunk and one line.
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { InputError } from '../../base/errors.js';
import type { InputFile } from '../lines.js';
import { jsonRow, tableRow, w3cLine, zeekLine } from './columns.js';
import { commonLine } from './common.js';
import type { Log, LogLine, LogPage } from './line.js';

/** A longer line is unread. Servers refuse requests long before that. */
const MAX_LINE = 256 * 1024;
/** A file is refused once this many lines are unread and none was read. */
const MAX_UNREAD_AT_START = 1000;

const decoderFor = (start: Uint8Array) => new TextDecoder(getBOMEncoding(start) ?? 'utf-8');

class Parser {
  #number = 0;
  /** The names in the latest `#Fields` line. */
  names: readonly string[] = [];

  page(texts: readonly string[]): LogPage {
    const lines: LogLine[] = [];
    const unread: { number: number; text: string }[] = [];
    for (const raw of texts) {
      const number = ++this.#number;
      const text = raw.slice(0, MAX_LINE).trim();
      if (text === '') continue;
      const line = raw.length > MAX_LINE ? undefined : this.#entry(text, number);
      if (line) lines.push(line);
      else if (/^#fields\b/i.test(text))
        this.names =
          text
            .toLowerCase()
            .match(/[^\s:]+/g)
            ?.slice(1) ?? [];
      // An entry can start with a Host header, which its sender can start with a `#`.
      else if (!text.startsWith('#') || text.includes('] "')) unread.push({ number, text });
    }
    return { lines, unread };
  }

  #entry(text: string, number: number): LogLine | undefined {
    const tabular = this.names.length > 0 && !text.startsWith('#');
    const row = text.startsWith('{') ? jsonRow(text) : tabular && tableRow(text, this.names);
    return (row && (row.has('ts') ? zeekLine : w3cLine)(row, number)) || commonLine(text, number);
  }
}

/** Every line, the empty ones too, some at a time. One that is too long loses its middle. */
async function* textsOf(chunks: InputFile['chunks']): AsyncGenerator<string[]> {
  let decoder: ReturnType<typeof decoderFor> | undefined;
  let held = '';
  for await (const chunk of chunks) {
    decoder ??= decoderFor(chunk);
    // IIS pads a log that is in use with NULs, and so does logrotate's copytruncate.
    const text = held + decoder.decode(chunk, { stream: true }).replace(/\0+/g, '');
    const texts = text.split(/\r?\n|\r(?!$)/);
    held = (texts.pop() as string).slice(0, MAX_LINE + 1);
    yield texts;
  }
  yield [held.replace(/\r$/, '')];
}

function unknownFormat(name: string, names: readonly string[]): InputError {
  const cause =
    names.length === 0
      ? `${name} is in no log format that Remit reads. An IIS, CloudFront or Zeek table needs its #Fields line.`
      : `No line of ${name} can be read with the columns in its #Fields line. W3C needs date, time and c-ip, and Zeek needs ts, id.orig_h, id.resp_h, proto and conn_state.`;
  return new InputError(
    `${cause} Give the file as the server wrote it, plain or gzipped: the common or combined format (Apache, nginx) with the client's IP address, W3C extended (IIS, CloudFront), or Zeek's conn.log.`,
  );
}

async function* pagesOf({ name, chunks }: InputFile): AsyncGenerator<LogPage> {
  const parser = new Parser();
  let [read, unread] = [0, 0];
  for await (const texts of textsOf(chunks)) {
    const page = parser.page(texts);
    read += page.lines.length;
    unread += page.unread.length;
    if (read === 0 && unread >= MAX_UNREAD_AT_START) break;
    yield page;
  }
  if (read === 0 && unread > 0) throw unknownFormat(name, parser.names);
}

export const readLog = (file: InputFile): Log => ({ name: file.name, pages: pagesOf(file) });

/** Whether the first bytes of a file, unzipped, hold a `#Fields` line, or over this share of entries. */
export function looksLikeLog(start: Uint8Array, share = 0): boolean {
  const parser = new Parser();
  const { lines, unread } = parser.page(
    decoderFor(start)
      .decode(start)
      .split(/[\r\n\0]+/),
  );
  return lines.length > share * (lines.length + unread.length) || parser.names.length > 0;
}
