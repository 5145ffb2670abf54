import type { Command } from 'commander';
import { type Add, json, resolving } from './flags.js';

export function controlCommands(_program: Command, add: Add): void {
  add(
    'stop',
    'cut every connection, end sandboxed tools and refuse all traffic',
    () => import('../commands/stop.js'),
    'stop',
  )
    .option('--reason <text>', 'why')
    .option('--grace <seconds>', 'start nothing new, and first give what runs this long to finish')
    .option('--notified <text>', 'record who was told of the stop, and how')
    .option('--json', 'print JSON');
  add(
    'pause',
    'hold new traffic, and leave tools running',
    () => import('../commands/stop.js'),
    'pause',
  )
    .option('--reason <text>', 'why', 'no reason given')
    .option('--json', 'print JSON');
  json(
    resolving(
      add(
        'resume',
        'authorize again, lift the stop or pause, and recover from a wrong clock',
        () => import('../commands/authorize.js'),
        'resume',
      ),
    ),
  )
    .option('--reason <text>', 'why it is safe to go on', 'no reason given')
    .option('--host <host>', 'lift the halt or the slowing of this host, and nothing else');
  json(
    add(
      'doctor',
      'check this machine, and say how to mend each fault',
      () => import('../commands/doctor.js'),
      'doctor',
    ),
  );
}
