// The `remit-verify` command. scripts/build-verifier.js joins it and its imports into one file.
import { parseArgs } from 'node:util';
import { causeOf, codeOf, InputError, messageOf } from '../../base/errors.js';
import { EXIT, print, reportBug, tell } from '../output.js';
import { runOnFile } from './run.js';

/** The build supplies this, since the file has no package.json beside it. */
declare const REMIT_VERSION: string;

const HELP = `Usage: remit-verify FILE --signers FILE [options]

Checks a bundle, or the proof of one record, and replays what it allowed.

Options:
  --signers <file>     the client's own public keys (repeatable)
  --checkpoint <file>  a file or folder of saved checkpoints (repeatable)
  --logs <file...>     compare the ledger with your own access or connection logs
  --from <address...>  the tester's addresses or ranges, as those logs have them
  --host <host...>     whose the logs are, where they do not say
  --json               print JSON
  -V, --version        print the version
  -h, --help           print this help

The exit status is 0 if the file verifies, 1 if it does not or your logs have
lines that it does not explain, and 2 for a mistake in the command.`;

const OPTIONS = {
  signers: { type: 'string', multiple: true },
  checkpoint: { type: 'string', multiple: true },
  logs: { type: 'string', multiple: true },
  from: { type: 'string', multiple: true },
  host: { type: 'string', multiple: true },
  json: { type: 'boolean' },
  version: { type: 'boolean', short: 'V' },
  help: { type: 'boolean', short: 'h' },
} as const;

async function main(): Promise<number> {
  const { values, tokens } = parseArgs({ options: OPTIONS, allowPositionals: true, tokens: true });
  // Three flags take all the words that follow them.
  const positionals: string[] = [];
  let list = positionals;
  for (const token of tokens) {
    const name = token.kind === 'option' && token.name;
    if (token.kind === 'positional') list.push(token.value);
    else
      list =
        ((name === 'logs' || name === 'from' || name === 'host') && values[name]) || positionals;
  }
  if (values.help || values.version) {
    print(...(values.help ? HELP : REMIT_VERSION).split('\n'));
    return EXIT.yes;
  }
  const [file, ...others] = positionals;
  if (file === undefined || others.length > 0)
    throw new InputError('Name one bundle or proof: remit-verify FILE --signers FILE');
  return runOnFile(file, values);
}

function failed(error: unknown): number {
  if (error instanceof InputError) tell(error.message);
  else if (codeOf(error).startsWith('ERR_PARSE_ARGS'))
    tell(`${messageOf(error).split(/\.\s/, 1)}. "remit-verify --help" lists the flags.`);
  else reportBug(error);
  return EXIT.usage;
}

process.stderr.on('error', () => {});
process.stdout.on('error', (error) => {
  // A reader that has seen enough does not change the verdict.
  if (codeOf(error) === 'EPIPE') return;
  tell(`Cannot write the output: ${causeOf(error)}. Send it somewhere else.`);
  process.exit(EXIT.usage);
});
// Only a finished verification may exit with 0.
process.exitCode = EXIT.usage;
void main()
  .catch(failed)
  .then((status) => {
    process.exitCode = status;
  });
