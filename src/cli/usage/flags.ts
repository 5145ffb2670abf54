// Groups of flags that several commands take.
import type { Command } from 'commander';

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const json = (command: Command): Command => command.option('--json', 'print JSON');

export const resolving = (command: Command): Command =>
  command
    .option('--resolver <address>', "ask this DNS server, and not the system's")
    .option('--hosts <file>', 'take addresses from this file first, as from /etc/hosts');

export const routing = (command: Command): Command =>
  resolving(command).option(
    '--via <url>',
    'connect through this socks5:// or http:// jump host (or set REMIT_VIA)',
  );

export const acting = (command: Command): Command =>
  command
    .option('--action <word>', 'what is being done: recon, probe (the default), exploit, …')
    .option('--agent', 'act for an agent, and not for a person');

export const carrying = (command: Command): Command =>
  acting(routing(command))
    .option('--as <identity>', 'send HTTP requests as this test account')
    .option('--passthrough', 'leave all connections unopened, for protocol testing')
    .option(
      '--client-cert <host=file>',
      'show this PEM or PKCS#12 certificate to that host (repeatable, or set REMIT_CLIENT_CERT)',
      collect,
    );

export const answering = (command: Command): Command =>
  command
    .option('--exclude <file>', 'exclude everything in this file (may be repeated)', collect)
    .option(
      '--answer <question=answer>',
      "answer without being asked, as in 'Phase two=in' (may be repeated)",
      collect,
    );

export const signing = (command: Command): Command =>
  command
    .option('--key <file>', 'an OpenSSH key, or an exported OpenPGP secret key')
    .option('--gpg <key>', 'a key in your gpg keyring')
    .option('--signer <email>', 'who signs')
    .option('--payload', 'print the bytes to sign, for signing elsewhere')
    .option('--signature <file>', 'add a signature that was made over --payload')
    .option('--out <file>', 'with --payload, write the bytes here');

type Run = (options: never, ...args: never[]) => Promise<number> | number;

/** Declares a command. Its code, the export `name` of what `load` gives, is loaded only when it runs. */
export type Add = <Name extends string>(
  usage: string,
  about: string,
  load: () => Promise<Record<Name, Run>>,
  name: Name,
  parent?: Command,
) => Command;
