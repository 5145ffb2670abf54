// Words for a proposal that the terminal and the console's page share.
import type { Proposal } from '../../control/approvals/approvals.js';

export function impactText({ impact }: Proposal): string {
  const { level, confidentiality, integrity, availability, reversible } = impact;
  const scores = `confidentiality ${confidentiality}, integrity ${integrity}, availability ${availability}`;
  return `${level}${reversible ? '' : ', and may not be undone'} (${scores}, of 4)`;
}

/** One covered file: its path, where that leads, and what is known of it. */
export function fileText({ path, target, kind, digest, held }: Proposal['files'][number]): string {
  const state = {
    file: `SHA-256 ${digest}`,
    large: 'a large file, by its size and time of change',
    folder: 'a folder, by the sizes and times of its files',
    absent: 'does not exist yet',
    unreadable: 'CONTENTS NOT COVERED, as they cannot all be read',
  }[kind];
  return `${path}${target ? ` -> ${target}` : ''} (${state}${held ? '' : '; may change during the run'})`;
}

/** Whose approval is still lacking, where the ROE names its approvers. */
export function approversText({ approvers, approvals, approvals_needed }: Proposal): string {
  const left = (approvers ?? []).filter((email) => !approvals.some(({ who }) => who === email));
  const lacking = approvals_needed - approvals.length;
  if (left.length < lacking) return 'an amendment: too few approvers may approve this impact';
  return lacking > 1 ? `two of ${left.join(', ')}` : left.join(' or ');
}
