// Words for a proposal that the terminal, the console's page and notices share.
import type { Proposal } from '../gate/approvals/approvals.js';

export function impactText({ impact }: Proposal): string {
  const { level, confidentiality, integrity, availability, reversible } = impact;
  const scores = `confidentiality ${confidentiality}, integrity ${integrity}, availability ${availability}`;
  return `${level}${reversible ? '' : ', and may not be undone'} (${scores}, of 4)`;
}

/** Whose approval is still lacking, where the ROE names its approvers. */
export function approversText({ approvers, approvals, approvals_needed }: Proposal): string {
  const left = (approvers ?? []).filter((email) => !approvals.some(({ who }) => who === email));
  const lacking = approvals_needed - approvals.length;
  if (left.length < lacking) return 'an amendment: too few approvers may approve this impact';
  return lacking > 1 ? `two of ${left.join(', ')}` : left.join(' or ');
}

/** The commands that answer a proposal, with the flag that both require. */
export const answerCommands = (id: number): string =>
  `"remit approve ${id} --reason …" or "remit reject ${id} --reason …"`;
