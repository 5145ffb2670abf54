import { hash } from 'node:crypto';
import { canonicalJson } from '../../base/canonical-json.js';
import { lintScope } from '../scope/lint.js';
import type { ValueDiagnostic } from '../scope/scope.js';
import type { Diagnostic } from './diagnostic.js';
import { advise, hintsOn, missingFields } from './lint.js';
import { type Data, isData, RoeFile } from './roe-file.js';
import type { Roe } from './schema.js';
import { readShape } from './shape.js';
import { compileTerms, type Terms } from './terms.js';

/** The bytes that are signed: RFC 8785 JSON of the ROE without `signature_block.signature`. */
export function payloadOf(data: Data): string {
  const block = data.signature_block;
  if (!isData(block)) return canonicalJson(data);
  return canonicalJson({ ...data, signature_block: { ...block, signature: undefined } });
}

/** An ROE as read from its file, of which nothing has been verified. */
export class Draft {
  readonly file: RoeFile;
  readonly roe: Roe = {};
  readonly terms: Terms;
  /** Faults of YAML or shape. With any of these, part of the file was not understood. */
  readonly unreadable: readonly Diagnostic[];
  readonly #misshapen: ValueDiagnostic[] = [];
  readonly #compiled: ValueDiagnostic[] = [];
  #digest: string | undefined;

  constructor(name: string, text: string) {
    this.file = new RoeFile(name, text);
    if (this.file.data) {
      const { roe, diagnostics } = readShape(this.file.data);
      this.roe = roe;
      this.#misshapen = diagnostics;
    }
    this.unreadable = [...this.file.errors, ...this.#locate(this.#misshapen)];
    this.terms = compileTerms(this.roe, this.#compiled);
  }

  get payload(): string {
    return payloadOf(this.file.data ?? {});
  }

  /** SHA-256 of the payload, in hex: the ROE's name in the ledger and in `supersedes`. */
  get digest(): string {
    this.#digest ??= hash('sha256', this.payload);
    return this.#digest;
  }

  /** Faults in the values that are there. */
  faults(): Diagnostic[] {
    return this.#locate([...this.#compiled, ...lintScope(this.terms.scope), ...advise(this.roe)]);
  }

  /** What is no fault, but is worth a second look before signing. */
  notes(): Diagnostic[] {
    return this.#locate(hintsOn(this.roe, this.terms.scope));
  }

  /** Every fault that `remit lint` reports, in the order of the file. */
  lint(): Diagnostic[] {
    if (!this.file.data) return [...this.unreadable];
    const misshapen = new Set(this.#misshapen.map(({ at }) => at.join('.')));
    const missing = missingFields(this.roe).filter(
      ({ at }) => !misshapen.has(at.join('.')) && !misshapen.has(String(at[0])),
    );
    const diagnostics = [...this.unreadable, ...this.#locate(missing), ...this.faults()];
    return diagnostics.sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  }

  #locate(diagnostics: readonly ValueDiagnostic[]): Diagnostic[] {
    return diagnostics.map((diagnostic) => this.file.locate(diagnostic));
  }
}
