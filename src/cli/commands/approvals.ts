import { type Engagement, findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { duration } from '../../base/text.js';
import { readCircumstances } from '../../casework/report/circumstances.js';
import { proposalLines, proposalTable } from '../../casework/report/proposal.js';
import { approversText } from '../../casework/report/proposal-words.js';
import {
  addApprover,
  answerProposal,
  checkStanding,
  listProposals,
  needsPassphrase,
  protectKey,
  readApprovers,
  readProposal,
  secondsIn,
} from '../../control/approvals/approvals.js';
import { approvalSays } from '../../control/approvals/messages.js';
import { standingText } from '../../control/wording.js';
import { quote } from '../../policy/scope/messages.js';
import type { Common } from '../options.js';
import { confirm, EXIT, print, printJson, tell } from '../output.js';
import { askForNewPassphrase, readPassphrases } from '../passphrase.js';
import { readSigners } from '../verifier/files.js';

interface AnswerFlags extends Common {
  readonly reason: string;
  readonly key?: string;
  readonly only?: string[];
  readonly for?: string;
}

function idOf(text: string): number {
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new InputError(`${quote(text)} is not a proposal's number. "remit approvals" lists them.`);
}

export async function approvals(flags: Common, id?: string): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  if (id !== undefined) {
    const proposal = await readProposal(engagement, idOf(id));
    const around = proposal.state === 'pending' ? await readCircumstances(engagement) : undefined;
    if (flags.json) printJson(proposal);
    else print(...proposalLines(proposal, around));
    return EXIT.yes;
  }
  const proposals = await listProposals(engagement);
  if (flags.json) printJson(proposals);
  else print(...(proposals.length > 0 ? proposalTable(proposals) : ['Nothing has been proposed.']));
  return EXIT.yes;
}

export async function approve(flags: AnswerFlags, text: string): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  const seconds = flags.for === undefined ? undefined : secondsIn(flags.for);
  const shown = await readProposal(engagement, idOf(text));
  const { id, state, digest } = shown;
  (flags.json ? tell : print)(...proposalLines(shown, await readCircumstances(engagement)));
  const [changed] = shown.changed_files;
  const { key, only, reason: why } = flags;
  // A standing approval depends on neither the proposal's files nor its run.
  const stillOpen =
    seconds && state === 'expired' && !shown.answer && Date.parse(shown.expires_at) > Date.now();
  if (changed && !seconds) throw new InputError(approvalSays.lapsed(id, changed));
  if (state !== 'pending' && !stillOpen) throw new InputError(approvalSays.settled(id, state));
  if (seconds) checkStanding(shown, only);
  if (stillOpen)
    tell('Its run has ended or its files have changed, which does not matter with --for.');
  const narrowed = only ? `, and only for ${only.join(', ')}` : '';
  const what = seconds
    ? `${standingText({ ...shown, approvals: [...shown.approvals, { only }] })}, for ${duration(seconds * 1000)}`
    : `this, once${narrowed}`;
  if (!(await confirm(`Approve ${what}?`, flags.yes))) {
    tell(`Proposal ${id} was left unanswered.`);
    return EXIT.no;
  }
  const locked = key === undefined && (await needsPassphrase(engagement));
  const [passphrase] = locked ? await readPassphrases(['Passphrase']) : [];
  const approved = await answerProposal(engagement, id, 'approved', {
    why,
    digest,
    only,
    seconds,
    key,
    passphrase,
  });
  if (flags.json) printJson(approved);
  else {
    const by = `Approved by ${approved.approvals.map(({ who }) => who).join(' and ')}${narrowed}.`;
    const next =
      approved.state === 'pending'
        ? `It also needs ${approversText(approved)}`
        : 'It can be used once';
    if (approved.until)
      print(
        `${by} It covers ${standingText(approved)}, until ${approved.until}.`,
        `To withdraw it: remit reject ${id} --reason …`,
      );
    else print(`${by} ${next}, before ${shown.expires_at}.`);
  }
  return EXIT.yes;
}

export async function reject(flags: AnswerFlags, text: string): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  const stood = await readProposal(engagement, idOf(text));
  const rejected = await answerProposal(engagement, idOf(text), 'rejected', { why: flags.reason });
  if (flags.json) printJson(rejected);
  else if (stood.until)
    print(
      `Withdrew the approval of ${standingText(stood)}. Connections that rested on it are cut.`,
    );
  else print(...proposalLines(rejected));
  return EXIT.yes;
}

async function enrol(engagement: Engagement, file: string): Promise<void> {
  const [entry, other] = (await readSigners([file])).list.entries;
  // An enrolment could not keep the limits that a line of a signer list may set.
  const limited = entry?.namespaces ?? entry?.validAfter ?? entry?.validBefore;
  if (other || limited || !entry?.key?.startsWith('SHA256:'))
    throw new InputError(`${file} is not one OpenSSH public key. Give a .pub file.`);
  const locked = await needsPassphrase(engagement);
  const [passphrase] = locked ? await readPassphrases(['Passphrase']) : [];
  await addApprover(engagement, entry.key, passphrase);
  tell(`${entry.key} may approve too, on any machine: remit approve ID --key FILE --reason …`);
}

export async function approver(
  flags: Common & { passphrase?: boolean; add?: string },
): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  if (flags.passphrase) {
    const before = await readApprovers(engagement);
    if (before.approvers.length > 0) throw new InputError(approvalSays.roeApproves);
    await protectKey(engagement, ...(await askForNewPassphrase(before.passphrase)));
    if (before.key) tell(`Withdrew ${before.key}, and each unused approval that it signed.`);
  }
  if (flags.add !== undefined) await enrol(engagement, flags.add);
  const now = await readApprovers(engagement);
  const advice = '"remit approver --passphrase" keeps out programs that run outside the sandbox.';
  if (flags.json) printJson(now);
  else if (now.approvers.length > 0)
    print(`The ROE lets only ${now.approvers.join(', ')} approve.`);
  else if (!now.key) print('No key is enrolled. The first approval makes one.', advice);
  else if (now.passphrase) print(`Approvals are signed with ${now.key}, which has a passphrase.`);
  else print(`Approvals are signed with ${now.key}, which has no passphrase.`, advice);
  return EXIT.yes;
}
