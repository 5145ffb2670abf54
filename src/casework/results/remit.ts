// Remit's own JSON: `finding export`, `finding list` and the report. Its SARIF holds the same fields.
import { listAt, type Result, textAt, valueAt } from './result.js';

const FIELDS = [
  'title',
  'severity',
  'status',
  'cwe',
  'source',
  'description',
  'steps',
  'impact',
  'fix',
];

const isFinding = (value: unknown): boolean =>
  /^[FO]-\d+$/.test(textAt(value, 'id') ?? '') && Array.isArray(valueAt(value, 'locations'));

export const findingsIn = (file: unknown): unknown[] =>
  isFinding(file)
    ? [file]
    : [
        ...listAt(file, 'findings'),
        ...listAt(file, 'observations'),
        ...listAt(file, 'engagement', 'observations'),
      ];

export const isRemit = (file: unknown): boolean =>
  (isFinding(file) || Array.isArray(valueAt(file, 'findings'))) &&
  findingsIn(file).every(isFinding);

/** One for each location. */
export function remitResults(finding: unknown): Result[] {
  const shared = {
    ...Object.fromEntries(FIELDS.map((name) => [name, textAt(finding, name)])),
    at: textAt(finding, 'id') ?? 'a finding',
    raw: JSON.stringify(finding, null, 2),
    title: textAt(finding, 'title') ?? '',
    cvss: textAt(finding, 'cvss', 'vector'),
    sameFinding: true,
  };
  if (valueAt(finding, 'design')) {
    return [
      {
        ...shared,
        refused: 'A design finding is not imported. Add it with "remit finding add".',
      },
    ];
  }
  const places = listAt(finding, 'locations').map((place) => textAt(place));
  const results = (places.length > 0 ? places : [textAt(finding, 'host')]).map((target) => ({
    ...shared,
    target,
  }));
  const skipped = 'Disclosure dates are not imported. Set them with "remit disclosure set".';
  return valueAt(finding, 'disclosure') ? [...results, { ...shared, skipped }] : results;
}
