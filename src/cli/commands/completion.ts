import type { Command } from 'commander';
import { placesOf } from '../completion/places.js';
import { SCRIPTS } from '../completion/scripts.js';
import { oneOf } from '../options.js';
import { EXIT, emit } from '../output.js';

export function completion(program: Command, shell: string): number {
  const shells = Object.keys(SCRIPTS);
  oneOf('The shell', shell, shells);
  emit(SCRIPTS[shell as keyof typeof SCRIPTS](placesOf(program, shells)), undefined);
  return EXIT.yes;
}
