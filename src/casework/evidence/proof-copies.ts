// The redacted copies that keep findings proven once their restricted evidence is destroyed.
import type { Ledger } from '../../ledger/ledger.js';
import { readFindings, repeatedResults } from './finding.js';
import { redactedCopy } from './masker.js';
import { pictureOf } from './picture.js';
import { Vault } from './vault.js';

/** Findings' proofs that are to be copied, and those that are gone with no copy. */
export interface UncopiedProofs {
  readonly to_copy: number[];
  readonly lost: number[];
  /** Restricted pictures, of which no masked copy can be made. */
  readonly pictures: number[];
}

/** Locked items count as there. A scanner's results that no report prints need no copy. */
export async function uncopiedProofs(ledger: Ledger): Promise<UncopiedProofs> {
  const copied = new Set<number>();
  for (const { index, redacts } of await ledger.recordsOfType('evidence')) {
    if (redacts === undefined) continue;
    const held = await ledger.classOf(index);
    if (held && held !== 'restricted') copied.add(redacts);
  }
  const findings = await readFindings(ledger);
  const repeated = await repeatedResults(ledger, findings);
  const cited = findings.flatMap(({ proofs }) => proofs);
  const proofs: UncopiedProofs = { to_copy: [], lost: [], pictures: [] };
  const vault = await Vault.open(ledger);
  for (const id of new Set(cited.map(({ evidence }) => evidence))) {
    if (copied.has(id) || repeated.has(id)) continue;
    const held = await ledger.classOf(id);
    if (!held) proofs.lost.push(id);
    else if (held === 'restricted')
      proofs[pictureOf((await vault.get(id)).content) ? 'pictures' : 'to_copy'].push(id);
  }
  return proofs;
}

/** Gives the proofs that had no redacted copy, and now have one. */
export function copyProofs(ledger: Ledger): Promise<number[]> {
  return ledger.unlocked(async () => {
    const vault = await Vault.open(ledger);
    const { to_copy: ids } = await uncopiedProofs(ledger);
    for (const id of ids) await redactedCopy(vault, id);
    return ids;
  });
}
