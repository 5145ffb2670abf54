// The files in a drop or a choice, with those in its folders.
import type { Dropped } from './files.js';

/** Such as .DS_Store, which a system leaves in a folder. The folder itself may be `.ssh`. */
const isLitter = (name: string): boolean => /\/(?:\.[^/]*|Thumbs\.db|desktop\.ini)$/.test(name);

export const chosen = (files: Iterable<File>): Dropped[] =>
  [...files]
    .map((file) => ({ name: file.webkitRelativePath || file.name, file }))
    .filter(({ name }) => !isLitter(name));

async function filesIn(entry: FileSystemEntry): Promise<Dropped[]> {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) {
    const file = await new Promise<File>((...to) => (entry as FileSystemFileEntry).file(...to));
    return isLitter(name) ? [] : [{ name, file }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const found: Dropped[] = [];
  for (;;) {
    const entries = await new Promise<FileSystemEntry[]>((...to) => reader.readEntries(...to));
    if (entries.length === 0) return found;
    for (const each of entries) found.push(...(await filesIn(each)));
  }
}

export async function dropped({ items }: DataTransfer): Promise<Dropped[]> {
  const found = [...items].map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    return entry?.isDirectory ? filesIn(entry) : chosen(file ? [file] : []);
  });
  return (await Promise.all(found)).flat();
}
