import type { Command } from 'commander';
import { type Add, collect, json } from './flags.js';

/** `store` is the parent command of that name. */
export function teamCommands(store: Command, add: Add): void {
  const load = () => import('../commands/store-team.js');
  add('init [url]', "as the database's owner: create or upgrade the tables", load, 'init', store);
  add('grant <role>', "as the database's owner: let a role run gates", load, 'grant', store);
  add('invite', 'write what another machine needs to join, encrypted', load, 'invite', store)
    .requiredOption('--out <file>', 'write it here')
    .option('--passphrase', 'ask for its passphrase, in place of a random one');
  json(
    add(
      'join <invite> [dir]',
      "verify a team's engagement, and set this machine up for it",
      () => import('../commands/join.js'),
      'join',
    ),
  ).option('--signers <file>', "your own copy of the signer's public key (repeatable)", collect);
}
