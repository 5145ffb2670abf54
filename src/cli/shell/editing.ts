// What `remit shell` and the commands that write a finding must agree on.

/** Set for a command that a shell runs. It must open no file that a text of the caller's names. */
export const FOR_SHELL = 'REMIT_FOR_SHELL';

/** A finding is written in the editor if nothing else gives its title, or says what to change. */
export function opensEditor(name: string, flags: object, file: string | undefined): boolean {
  if (file !== undefined) return false;
  if (name === 'finding add') return !('title' in flags);
  const common = ['engagement', 'store', 'json'];
  return name === 'finding edit' && Object.keys(flags).every((flag) => common.includes(flag));
}
