import { duration } from '../../base/text.js';
import type { Quorum } from '../../policy/roe/quorum.js';
import { quote } from '../../policy/scope/messages.js';
import type { ProposalState } from '../../policy/signatures/approval.js';

const SETTLED: Record<Exclude<ProposalState, 'pending'>, string> = {
  approved: 'is approved already.',
  rejected: 'was rejected. To ask again, change the command or its evidence plan.',
  expired:
    'has expired, or its run has ended, or its ROE is no longer in force. Run the command again to ask anew.',
  used: 'has been used. "remit stop" ends what is running.',
};

interface Words {
  readonly who: string;
  readonly why: string;
}

const whoCan = (able: readonly string[]): string =>
  able.length > 0 ? `Ask ${able.join(' or ')}.` : 'Nobody else may: that takes an amendment.';

export const approvalSays = {
  rejected: (id: number, answer: Words | null | undefined): string =>
    `Proposal ${id} was rejected by ${answer?.who}: ${answer?.why}`,
  narrowed: (only: readonly string[], { who, why }: Words): string =>
    `${who} approved it only for ${only.join(', ')}: ${why}`,
  oneByOne: (id: number): string =>
    `Only recon and probes can be approved for a length of time, and proposal ${id} may be more. Approve it once, without --for.`,
  noHosts: (id: number): string =>
    `Proposal ${id} names no host, and an approval for a length of time must. Name them with --only.`,
  notALength: (text: string): string =>
    `${quote(text)} is not a length of time. Write it as 90s, 30m or 2h.`,
  badLength: (most: number): string =>
    `An approval can stand for 1 second to ${most === 86_400 ? duration(most * 1000) : `the ROE's approval_minutes, which is ${most / 60}`}.`,
  noPath: 'this stays in the ledger for good, so give a host, a port or a range, with no path.',
  notProposed: (id: number): string => `proposal ${id} does not ask for it, and cannot be widened.`,
  outOfScope: 'it is out of scope, and an approval never overrides scope.',
  runEnded: (id: number): string =>
    `The run that made proposal ${id} has ended, so nothing could use an approval for that run. Run the command again to ask anew.`,
  aboveCeiling: (name: string, ceiling: string, { action, impact, able }: Quorum): string =>
    `${name} may approve up to ${ceiling} impact, and that of ${action} is ${impact}. ${whoCan(able ?? [])}`,
  nobodyMay: ({ action, impact }: Quorum): string =>
    `The impact of ${action} is ${impact}, which is above every approver's "up_to". Allowing it takes an amendment.`,
  needsAnother: (id: number, name: string, others: readonly string[]): string =>
    `${name} has approved proposal ${id}, and it needs a second person. ${whoCan(others)}`,
  unknown: (id: number): string => `There is no proposal ${id}. "remit approvals" lists them.`,
  settled: (id: number, state: keyof typeof SETTLED): string => `Proposal ${id} ${SETTLED[state]}`,
  waits: (id: number): string => `Proposal ${id} waits for a person to approve it.`,
  stepWaits: (id: number): string =>
    `Proposal ${id} waits for a person. Wait until it is approved, then run the very same command again.`,
  programWaits: (id: number, tool: string): string =>
    `Proposal ${id}, for ${quote(tool)}, waits for a person to approve it. Then run the same command again.`,
  different: (id: number): string => `Proposal ${id} is for something else.`,
  lapsed: (id: number, path: string): string =>
    `Proposal ${id} has lapsed, since ${path} has changed. Run the command again to ask anew.`,
  replaces: (id: number, path: string): string =>
    `The approval of proposal ${id} has lapsed, since ${path} has changed.`,
  changedInRun: (path: string): string =>
    `${path} changed during this run, so no approval covers the run any more. Start it again. If the command itself writes that file, remove the file first, or make it with a command of its own.`,
  notCovered: 'The approval that this run has does not cover this.',
  askedEnough: (most: number): string => `This run has made its ${most} proposals.`,
  changed: (id: number): string =>
    `Proposal ${id} is not what was shown, so it was not answered. Look at it again.`,
  unreadable: (id: number): string =>
    `The details of proposal ${id} are missing or altered, so it cannot be approved. Reject it.`,
  windowOver: "The ROE's window has ended, so nothing can be proposed.",
  notAName: "The tool's name stays in the ledger for good. Give the name alone, without arguments.",
  noReason: 'Give a reason. It goes into the record.',
  tooLong: (what: string, most: number): string =>
    `${what} is longer than ${most.toLocaleString('en')} characters. Shorten it.`,
  tooManyTargets: (most: number): string =>
    `A proposal names at most ${most} targets. Name a range or a wildcard.`,
  badTarget: (text: string, why: string): string => `The target ${quote(text)} is unusable: ${why}`,
  badLifetime: (most: number): string => `A proposal lasts from 1 to ${most} seconds.`,
  tooManyPending: (most: number): string =>
    `${most} proposals wait for an answer already. Answer some: "remit approvals" lists them.`,
  keyNeeded: (emails: readonly string[]): string =>
    `The ROE lets only ${emails.join(', ')} approve. Give that person's OpenSSH key with --key FILE.`,
  untrusted: (key: string, emails: readonly string[]): string =>
    emails.length > 0
      ? `The key ${key} may not approve. The ROE lets only ${emails.join(', ')}, unless revoked, with the "key" that it gives or else one in allowed-authorizers.`
      : `The key ${key} may not approve: it is not enrolled, or was revoked. "remit approver" shows the key in use.`,
  roeApproves: 'The ROE names its approvers, who use their own keys. Remit keeps none for them.',
  keyMissing: (key: string, path: string): string =>
    `The approver's key ${key} is not at ${path}. If it is on another machine, run "remit approver --add YOUR_KEY.pub" there, and approve here with --key YOUR_KEY. Otherwise restore it, or name "approvers" in an amendment to the ROE.`,
  enrolledMeanwhile: 'Another key was enrolled meanwhile. Try again.',
  passphraseNeeded: "The approver's key needs its passphrase.",
  wrongPassphrase: 'The passphrase is wrong. Nothing was signed.',
  badPassphrase: (most: number): string => `A passphrase is one line of up to ${most} bytes.`,
  noSshKeygen: 'ssh-keygen is not installed. Install openssh-client.',
  cannotSign: (complaint: string): string => `ssh-keygen could not use the key: ${complaint}`,
};
