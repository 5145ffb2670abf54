// Checks what a person, a model or a scanner says of a finding.

import { InputError } from '../../base/errors.js';
import type { Ledger } from '../../ledger/ledger.js';
import { isHostName } from '../../policy/scope/domain.js';
import { quote } from '../../policy/scope/messages.js';
import { parseTarget, type Target } from '../../policy/scope/target.js';
import { type Finding, SEVERITIES, STATUSES } from './finding.js';
import { parseCwe, scoreCvss, severityOf } from './finding-rating.js';
import { knownSecrets } from './masker.js';
import { findSecrets, maskText, type Secret } from './secrets.js';

export const PROSE = ['description', 'steps', 'impact', 'fix', 'retest_notes'] as const;
export const MAX_PROSE = 65_536;
const MAX_TITLE = 300;
const MAX_LOCATION = 8192;

export interface FindingInput {
  readonly title?: string | undefined;
  /** A host, `host:port` or URL. */
  readonly target?: string | undefined;
  readonly evidence?: readonly number[] | undefined;
  readonly cwe?: string | number | undefined;
  readonly cvss?: string | undefined;
  /** By default, the band of the CVSS score. */
  readonly severity?: string | undefined;
  readonly description?: string | undefined;
  readonly steps?: string | undefined;
  readonly impact?: string | undefined;
  readonly fix?: string | undefined;
  readonly retest_notes?: string | undefined;
  readonly status?: string | undefined;
  /** The program that wrote it. Without one, it is a person's. */
  readonly source?: string | undefined;
}

type Field = 'title' | 'cwe' | 'cvss' | 'severity' | 'status' | 'source' | (typeof PROSE)[number];
export type Fields = { -readonly [Name in Field]?: Finding[Name] };

export interface Place {
  readonly target: Target;
  readonly location: string;
}

/** Masks a program's text, and remembers in which fields it found something. */
export class Masker {
  readonly fields = new Set<string>();
  readonly #known = new Map<string, string>();

  protected async screen(field: string, text: string): Promise<string> {
    const masked = this.#known.get(text) ?? (await maskText(text));
    this.#known.set(text, masked);
    if (masked !== text) this.fields.add(field);
    return masked;
  }

  async text(field: string, text: string, limit = MAX_PROSE): Promise<string> {
    if (text.length > limit) {
      throw new InputError(
        `The ${field} is longer than ${limit} characters. Shorten it, and keep the rest as evidence.`,
      );
    }
    return this.screen(field, text.toWellFormed().replace(/\r\n?/g, '\n').trim());
  }
}

/** A real token in a pasted request, and not a word after "password:" or an address to write to. */
const isPasted = ({ value }: Secret): boolean => /^(?=.*\d)(?=.*[a-z])[^@]{12,}$/i.test(value);

/** Leaves a person's text as it is, and only remembers where it holds a known secret. */
export class AsWritten extends Masker {
  readonly #ledger: Ledger;
  readonly #evidence: readonly number[];

  /** `evidence` is what the text is about to cite. */
  constructor(ledger: Ledger, evidence: readonly number[] = []) {
    super();
    this.#ledger = ledger;
    this.#evidence = evidence;
  }

  protected override async screen(field: string, text: string): Promise<string> {
    const known = await knownSecrets(this.#ledger, text, this.#evidence);
    if (known.length > 0 || (await findSecrets(text)).some(isPasted)) this.fields.add(field);
    return text;
  }
}

export function choice<Word extends string>(
  name: string,
  text: string,
  known: readonly Word[],
): Word {
  const word = text.trim().toLowerCase().replace(/[ -]/g, '_');
  const found = known.find((each) => each === word.replace('informational', 'info'));
  if (found) return found;
  throw new InputError(`The ${name} ${quote(text)} is not one of: ${known.join(', ')}.`);
}

/** Only the fields that were given. Empty text gives a field whose value is undefined. */
export async function readFields(input: FindingInput, masker: Masker): Promise<Fields> {
  const { title, cwe, cvss, severity, status, source } = input;
  const fields: Fields = {};
  if (title !== undefined) {
    fields.title = (await masker.text('title', title, MAX_TITLE)).replace(/\s+/g, ' ');
    if (!fields.title) throw new InputError('The title is empty. Say in a line what is wrong.');
  }
  if (cwe !== undefined) fields.cwe = cwe === '' ? undefined : parseCwe(cwe);
  if (cvss !== undefined) fields.cvss = cvss === '' ? undefined : scoreCvss(cvss);
  if (fields.cvss) fields.severity = severityOf(fields.cvss.score);
  if (severity !== undefined) fields.severity = choice('severity', severity, SEVERITIES);
  if (status !== undefined) fields.status = choice('status', status, STATUSES);
  if (source !== undefined) fields.source = await masker.text('source', source, 2 * MAX_TITLE);
  for (const name of PROSE) {
    const text = input[name];
    if (text !== undefined) fields[name] = (await masker.text(name, text)) || undefined;
  }
  return fields;
}

export async function readPlace(text: string, masker: Masker): Promise<Place> {
  const location = await masker.text('target', text, MAX_LOCATION);
  const target = parseTarget(text.trim());
  if (target.kind === 'address' || (target.kind === 'name' && isHostName(target.host))) {
    return { target, location };
  }
  throw new InputError(`${quote(location)} is not one host. Write a name, an address or a URL.`);
}

/** A mask can make a stored location unreadable, and then its host stands for it. */
export const placesOf = ({ host, hosts, locations }: Finding): Place[] =>
  locations.map((location) => {
    const target = parseTarget(location);
    if (target.kind !== 'malformed' && hosts.includes(target.host)) return { target, location };
    const named = hosts.find((each) => location.includes(each)) ?? host;
    return { target: parseTarget(named) as Target, location };
  });
