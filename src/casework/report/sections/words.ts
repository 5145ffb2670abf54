// Remit's terms, as a client reads them.

import type { Reason } from '../../../policy/scope/decide.js';
import { SCRIPTED } from '../../../records/agent-events.js';
import type { SkipReason } from '../../../records/skip-events.js';
import type { Finding, Severity } from '../../evidence/finding.js';

export const SEVERITY: Record<Severity, string> = {
  critical: 'Critical',
  high: 'High',
  medium: 'Medium',
  low: 'Low',
  info: 'Info',
};

export const STATUS: Record<Finding['status'], string> = {
  open: 'Open',
  confirmed: 'Confirmed',
  fixed: 'Fixed',
  accepted: 'Risk accepted',
  false_positive: 'False positive',
};

const RETEST = { pending: 'Not retested', fixed: 'Fixed', not_fixed: 'Not fixed' };

export const statusOf = ({ status, retest }: Pick<Finding, 'status' | 'retest'>): string =>
  retest && status !== 'accepted' ? RETEST[retest.result] : STATUS[status];

/** Without the sentences that name a command or a flag, which are for the operator. */
export const withoutHints = (message: string): string =>
  message
    .split(/(?<=\.) /)
    .filter((sentence, at) => at === 0 || !/\bremit [a-z]|\s--[a-z]/.test(sentence))
    .join(' ');

export const REASON: Record<Reason | SkipReason, string> = {
  ok: 'Allowed',
  malformed_target: 'Not a valid target',
  closed: 'After the engagement was closed',
  unauthorized: 'No authorization in force',
  stopped: 'Testing was stopped',
  out_of_scope: 'Outside the scope',
  forbidden: 'Forbidden by the rules',
  not_started: 'Before the time window',
  expired: 'After the time window',
  blackout: 'During a blackout',
  rejected: 'Approval was declined',
  needs_approval: 'Needed an approval',
  distress: 'The host was in distress',
  over_budget: 'Over the agreed limits',
  unrecordable: 'Could not be recorded',
  dead: 'Did not answer',
  parked: 'A parked domain',
  duplicate: 'A duplicate',
};

const LONG_DAY = new Intl.DateTimeFormat('en-GB', { dateStyle: 'long', timeZone: 'UTC' });

export const day = (time: string): string => LONG_DAY.format(new Date(time));
export const moment = (time: string): string => time.slice(0, 19).replace('T', ' ');

export const period = (from: string, to: string): string =>
  day(from) === day(to)
    ? `${day(from)}, ${from.slice(11, 16)} to ${to.slice(11, 16)} UTC`
    : `${day(from)}, ${from.slice(11, 16)} to ${day(to)}, ${to.slice(11, 16)} UTC`;

export const modelName = (name: string): string =>
  name === SCRIPTED ? `${name} (a scripted stand-in, and no AI model)` : name;

export const inWords = (items: readonly string[]): string =>
  new Intl.ListFormat('en-GB').format(items);

export const was = (count: number): string => (count === 1 ? 'was' : 'were');
export const is = (count: number): string => (count === 1 ? 'is' : 'are');
