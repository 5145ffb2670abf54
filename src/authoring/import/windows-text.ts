// Lists and CSV in Windows-1252, which Excel and Notepad save by default in western Europe.
import { isUtf8 } from 'node:buffer';
import { encodingOf } from '../../base/text-file.js';
import type { Source, SourceEntry, SourceFile } from './source.js';

/** The file as UTF-8, or null if it is Unicode, even in part, or is not plain text. */
export function fromWindows1252({ name, bytes }: SourceFile): SourceFile | null {
  if (isUtf8(bytes) || encodingOf(bytes) !== 'utf-8' || bytes.includes(0)) return null;
  if (/[^\p{ASCII}\ufffd]/u.test(bytes.toString())) return null;
  // Without `stream`, some releases of Node decode Latin-1, which has no dashes or curly quotes.
  const text = new TextDecoder('windows-1252').decode(bytes, { stream: true });
  return { name, bytes: Buffer.from(text) };
}

const hasGuessedHost = (text: string): boolean =>
  text.split(/[\s“”„‘’]+/).some((word) => /\P{ASCII}/u.test(word) && /.[.:/]./.test(word));

/** Nothing in the file names its code page, and under another a host would be someone else's. */
export function withGuessedEncoding(source: Source, name: string): Source {
  const doubt = `Its letters were read as Windows-1252, which is a guess. Check them, or save ${name} as UTF-8.`;
  const checked = (entry: SourceEntry): SourceEntry =>
    hasGuessedHost(entry.text) ? { ...entry, doubt: entry.doubt ?? doubt } : entry;
  return {
    ...source,
    entries: source.entries.map(checked),
    notices: [`${name} is not UTF-8, and was read as Windows-1252.`, ...(source.notices ?? [])],
  };
}
