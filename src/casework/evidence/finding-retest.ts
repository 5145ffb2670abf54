// Carries the findings of an earlier engagement into a new one, to be tested again. Their evidence
// stays behind, under the retention that its client agreed to.
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import type { Ledger } from '../../ledger/ledger.js';
import { type Finding, readFindings } from './finding.js';
import { reviseFindings } from './finding-book.js';
import { PROSE } from './finding-input.js';
import { lastAuthorized } from './last-roe.js';
import { replacePictures } from './picture.js';

export interface Earlier {
  /** The engagement's ID. */
  readonly id: string;
  readonly findings: readonly Finding[];
}

/** A finding that was only said to be fixed is tested again. One that a retest proved fixed is not. */
export async function readEarlier(ledger: Ledger): Promise<Earlier> {
  const id = ledger.control.findLast((each) => each.type === 'authorization')?.engagement_id ?? '';
  const findings = (await readFindings(ledger)).filter(
    ({ kind, status, retest }) =>
      kind === 'finding' && status !== 'false_positive' && retest?.result !== 'fixed',
  );
  return { id, findings };
}

function carriedFrom(engagement: string, old: Finding): Finding {
  const retest = { engagement, id: old.id, status: old.status, result: 'pending' } as const;
  const withoutPictures = PROSE.map((name) => [
    name,
    old[name] &&
      replacePictures(old[name], (_, path) =>
        path.startsWith('evidence:') ? '(The earlier report has a picture here.)' : undefined,
      ),
  ]);
  return {
    ...old,
    ...Object.fromEntries(withoutPictures),
    ...{ retest, status: 'open', proofs: [], marks: undefined, retest_notes: undefined },
  };
}

/** Each keeps its ID where that is free. Those that were carried before are left as they are. */
export async function carryFindings(
  engagement: Engagement,
  ledger: Ledger,
  earlier: Earlier,
): Promise<{ carried: Finding[]; notes: string[] }> {
  lastAuthorized(engagement, ledger);
  if (ledger.retention.closed)
    throw new InputError('This engagement is closed. Run "remit retest" in the new one.');
  return reviseFindings(engagement, ledger, (book) => {
    const present = book.all();
    const isCarried = ({ id, created }: Finding): boolean =>
      present.some((each) => each.retest?.id === id && each.created === created);
    const wanted = earlier.findings
      .filter((old) => !isCarried(old))
      .map((old) => carriedFrom(earlier.id, old));
    const isFree = ({ id }: Finding): boolean => !present.some((each) => each.id === id);
    const carried = [
      ...wanted.filter(isFree).map((each) => book.put(each)),
      ...wanted
        .filter((each) => !isFree(each))
        .map((each) => book.put({ ...each, id: book.nextId('finding') })),
    ];
    return { carried };
  });
}
