import type { Command } from 'commander';
import { type Add, collect, json } from './flags.js';

export function proofCommands(_program: Command, add: Add): void {
  const packing = () => import('../commands/bundle.js');
  json(
    add('bundle', 'pack the ROEs and the ledger, for the client to verify', packing, 'bundle'),
  ).option('--out <file>', 'write it here', 'remit-bundle.jsonl.gz');
  json(add('prove <index>', 'write the proof of one record', packing, 'prove'))
    .option('--out <file>', 'write it here, and not to record-INDEX.proof.jsonl')
    .option('--checkpoint <file>', 'prove it against this checkpoint, which the client kept');
  json(
    add(
      'verify [file]',
      'check a bundle, a proof or this ledger, and replay what it allowed',
      () => import('../commands/verify.js'),
      'verify',
    ),
  )
    .option('--signers <file>', "the client's own public keys (repeatable)", collect)
    .option('--checkpoint <file>', 'a file or folder of saved checkpoints (repeatable)', collect)
    .option('--logs <file...>', 'compare the ledger with your own access or connection logs')
    .option('--from <address...>', "the tester's addresses or ranges, as those logs have them")
    .option('--host <host...>', 'whose the logs are, where they do not say');
}
