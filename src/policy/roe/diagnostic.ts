import type { DiagnosticText } from '../scope/messages.js';
import type { Place, ValueDiagnostic } from '../scope/scope.js';

/** Something wrong with, or worth knowing about, a file of the engagement. */
export interface Diagnostic extends DiagnosticText {
  readonly severity: 'error' | 'warning';
  readonly file: string;
  readonly line: number | null;
  readonly column: number | null;
}

export const isError = (diagnostic: { readonly severity: string }): boolean =>
  diagnostic.severity === 'error';

export function diagnosticOn(
  file: string,
  severity: Diagnostic['severity'],
  note: DiagnosticText,
  line: number | null = null,
): Diagnostic {
  return { severity, file, line, column: line === null ? null : 1, ...note };
}

export const placeOf = ({ file, line, column }: Diagnostic): string =>
  line === null ? file : `${file}:${line}:${column}`;

/** A diagnostic as one sentence, for a refusal. */
export const inOneLine = (diagnostic: Diagnostic): string =>
  `${placeOf(diagnostic)}: ${diagnostic.message}. ${diagnostic.fix}`;

/** Takes what compiling finds wrong with one value of the ROE. */
export type Report = (
  severity: ValueDiagnostic['severity'],
  at: Place,
  note: DiagnosticText,
) => void;
