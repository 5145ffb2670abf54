import type { Note } from '../scope/messages.js';
import type { Place, Problem } from '../scope/scope.js';

/** Something wrong with, or worth knowing about, a file of the engagement. */
export interface Diagnostic extends Note {
  readonly severity: 'error' | 'warning';
  readonly file: string;
  readonly line: number | null;
  readonly column: number | null;
}

export const isError = (remark: { readonly severity: string }): boolean =>
  remark.severity === 'error';

export function diagnosticOn(
  file: string,
  severity: Diagnostic['severity'],
  note: Note,
  line: number | null = null,
): Diagnostic {
  return { severity, file, line, column: line === null ? null : 1, ...note };
}

export const placeOf = ({ file, line, column }: Diagnostic): string =>
  line === null ? file : `${file}:${line}:${column}`;

/** A remark as one sentence, for a refusal. */
export const inOneLine = (remark: Diagnostic): string =>
  `${placeOf(remark)}: ${remark.message}. ${remark.fix}`;

/** Takes what compiling finds wrong with one value of the ROE. */
export type Report = (severity: Problem['severity'], at: Place, note: Note) => void;
