/** A mistake that the user can put right. Its message names the cause and the fix. */
export class InputError extends Error {
  override readonly name = 'InputError';
}

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);

export const codeOf = (error: unknown): string =>
  String((error as { code?: unknown } | null)?.code ?? '');

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file or folder',
  EISDIR: 'it is a folder',
  ENOTDIR: 'part of the path is a file, and not a folder',
  EEXIST: 'it exists',
  EACCES: 'this user has no permission',
  EPERM: 'this user has no permission',
  EROFS: 'the disk is read-only',
  ENOSPC: 'the disk is full',
  ENAMETOOLONG: 'the name is too long',
  ELOOP: 'its links go round in a loop',
};

/** Why the system refused, in words that follow "Cannot write FILE: ". */
export const causeOf = (error: unknown): string => CAUSES[codeOf(error)] ?? messageOf(error);
