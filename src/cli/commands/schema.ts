import { readFileSync } from 'node:fs';
import { roeJsonSchema } from '../../authoring/json-schema.js';
import { EXIT, emit } from '../output.js';

/** The build writes it, from the records' types. */
const LEDGER = new URL('../../ledger.schema.json', import.meta.url);

export function schema({
  ledger,
  out,
}: {
  readonly ledger?: boolean;
  readonly out?: string;
}): number {
  emit(ledger ? readFileSync(LEDGER, 'utf8') : roeJsonSchema(), out);
  return EXIT.yes;
}
