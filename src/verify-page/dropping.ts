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

async function filesAt(name: string, handle: FileSystemHandle): Promise<Dropped[]> {
  if (handle instanceof FileSystemFileHandle)
    return isLitter(name) ? [] : [{ name, file: await handle.getFile() }];
  const found: Dropped[] = [];
  for await (const each of (handle as FileSystemDirectoryHandle).values())
    found.push(...(await filesAt(`${name}/${each.name}`, each)));
  return found;
}

type Item = DataTransferItem & { getAsFileSystemHandle?(): Promise<FileSystemHandle> };

async function filesOf(item: Item): Promise<Dropped[]> {
  const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
  if (!entry?.isDirectory) return chosen(file ? [file] : []);
  // Only Chromium has handles, and it cannot read a folder's entries in a page opened from disk.
  const handle = await item.getAsFileSystemHandle?.();
  return handle ? filesAt(entry.name, handle) : filesIn(entry);
}

export const dropped = async ({ items }: DataTransfer): Promise<Dropped[]> =>
  (await Promise.all([...items].map(filesOf))).flat();
