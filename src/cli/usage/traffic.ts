import type { Command } from 'commander';
import { type Add, carrying, collect, json } from './flags.js';

export function trafficCommands(program: Command, add: Add): void {
  carrying(
    add(
      'exec <command...>',
      'run a tool with the gate as its only network',
      () => import('../commands/exec.js'),
      'exec',
    ),
  )
    .usage('[options] -- <command...>')
    .option('--reason <text>', 'why, for the record')
    .option('--work <dir>', 'the one folder that the tool can write (default: the current one)')
    .option('--home <dir>', "keep the tool's home folder here, for an agent's own state")
    .option(
      '--read-only <path>',
      'keep this part of a writable folder read-only (repeatable)',
      collect,
    )
    .option('--tool-call', "with --agent: one command of an agent's, to be run again once approved")
    .option('--mount <path>', 'show this read-only too, from now on (repeatable)', collect)
    .option(
      '--listen <port>',
      'let hosts in scope connect in to this TCP port (repeatable)',
      collect,
    )
    .option('--env <name[=value]>', 'pass this variable in (repeatable)', collect)
    .option('--target <target>', 'where approval is needed: what to ask for (repeatable)', collect)
    .option('--evidence <text>', 'where approval is needed: what will be kept as evidence')
    .option(
      '--expires-in <seconds>',
      'how long a proposal lasts (default: 900, or what the ROE sets)',
    )
    .option('--wait', 'wait for the answer to a proposal, also when not at a terminal')
    .option('--quiet', 'leave out the summary')
    .passThroughOptions();
  json(
    carrying(
      add(
        'proxy',
        'run an HTTP and SOCKS5 proxy on loopback',
        () => import('../commands/proxy.js'),
        'proxy',
      ),
    ),
  )
    .option('--tool <name>', 'the tool that will use it, for the record')
    .option('--reason <text>', 'why, for the record')
    .option('--port <n>', 'the port, or 0 for any free one', '8890');
  add(
    'ca',
    "print the engagement's CA certificate, for a proxy's clients to trust",
    () => import('../commands/ca.js'),
    'ca',
  ).option('--out <file>', 'write it here');
  json(
    add(
      'mounts',
      'list the read-only mounts of the sandbox',
      () => import('../commands/mounts.js'),
      'mounts',
    ),
  ).option('--forget <path>', 'stop showing this one');
  const support = program.command('support').description('hosts that are used, and never tested');
  add(
    'add <host>',
    'add one exact supporting host',
    () => import('../commands/support.js'),
    'addSupport',
    support,
  )
    .requiredOption('--reason <text>', 'why the target cannot be used without it')
    .option('--json', 'print JSON')
    .option(
      '--resolves-to <range>',
      'where it may point, if that is private (repeatable)',
      collect,
    );
}
