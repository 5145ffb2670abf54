import type { Command } from 'commander';
import { type Add, answering, collect, json, resolving, signing } from './flags.js';

const attesting = (command: Command): Command =>
  answering(json(resolving(command)))
    .option('--yes', 'do not ask')
    .option('--key <file>', 'attest with this key (default: one that Remit makes and keeps)')
    .option('--gpg <key>', 'attest with a key in your gpg keyring')
    .option('--signer <email>', 'who attests');

export function authorityCommands(program: Command, add: Add): void {
  attesting(
    add(
      'init [dir]',
      "start an engagement from a template, the client's files or a bounty programme",
      () => import('../commands/init.js'),
      'init',
    ).option(
      '--bounty <file>',
      "import a programme's scope, attest it and authorize it for 30 days",
    ),
  )
    .option('--from <file>', 'import this scope, and ask for the rest (may be repeated)', collect)
    .option('--attest <file>', 'with --from: attest to this signed document, and authorize')
    .option(
      '--type <type>',
      'web, internal, red-team, purple-team, cloud, saas, bounty or lab (default: web)',
    )
    .option('--id <id>', "the engagement's ID (default: the folder's name)");
  json(
    add(
      'lint [file]',
      'list what is wrong with an ROE, with line and fix',
      () => import('../commands/lint.js'),
      'lint',
    ),
  ).option('--roe <file>', 'the same as naming the file');
  add(
    'schema',
    "print the ROE's JSON Schema, for an editor",
    () => import('../commands/schema.js'),
    'schema',
  )
    .option('--ledger', 'print that of ledger records instead')
    .option('--out <file>', 'write it to this file');
  signing(
    add(
      'sign [file]',
      'sign the ROE, or attest that it transcribes a document',
      () => import('../commands/sign.js'),
      'sign',
    ),
  ).option('--attest <file>', 'sign as the operator, for this PDF or programme page');
  json(
    resolving(
      add(
        'authorize [file]',
        'verify the ROE, or an amendment, and put it in force',
        () => import('../commands/authorize.js'),
        'authorize',
      ),
    ),
  );
  add(
    'amend',
    'draft an ROE that supersedes the one in force',
    () => import('../commands/amend.js'),
    'amend',
  )
    .option('--end <time>', 'a new end for the window')
    .option('--json', 'print JSON')
    .option('--out <file>', 'where to write the draft (default: amendment.yaml in the engagement)');
  attesting(
    add(
      'renew <file>',
      "show what a bounty programme's update changes, and attest it for 30 days",
      () => import('../commands/renew.js'),
      'renew',
    ),
  );
  add(
    'revoke [digest]',
    'withdraw the ROE, or a signer, for good',
    () => import('../commands/revoke.js'),
    'revoke',
  )
    .option('--signer <who>', "a signer's email or key fingerprint")
    .option('--reason <text>', 'why', 'no reason given')
    .option('--json', 'print JSON')
    .option('--yes', 'do not ask');
  const authorizers = program.command('authorizers').description('change who may authorise');
  signing(
    add(
      'sign',
      'be one of the two who sign a change to allowed-authorizers',
      () => import('../commands/authorizers.js'),
      'signChange',
      authorizers,
    ),
  ).option('--alone', "as the list's only key holder, make the change on your one signature");
}
