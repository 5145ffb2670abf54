import type { Command } from 'commander';
import { type Add, collect, json } from './flags.js';

export function approvalCommands(_program: Command, add: Add): void {
  const load = () => import('../commands/approvals.js');
  json(add('approvals [id]', 'list the proposals, or show one in full', load, 'approvals'));
  json(add('approve <id>', 'show a proposal, and let it run once, or for a while', load, 'approve'))
    .requiredOption('--reason <text>', 'why')
    .option('--for <time>', 'cover all recon and probes on its hosts for this long, as in 30m')
    .option('--only <target>', 'narrow it to this host, port or range (repeatable)', collect)
    .option('--key <file>', 'your OpenSSH key, where the ROE names its approvers')
    .option('--yes', 'do not ask');
  json(
    add(
      'reject <id>',
      'refuse a proposal, or withdraw a standing or unused approval',
      load,
      'reject',
    ),
  ).requiredOption('--reason <text>', 'why');
  json(add('approver', 'say whose key signs approvals', load, 'approver'))
    .option('--passphrase', 'change to a new key that has a passphrase, and withdraw the old one')
    .option('--add <file>', "let a colleague's OpenSSH public key approve too");
}
