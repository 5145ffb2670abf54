// What a channel is told. Each field is picked by name, so nothing that a record gains later leaks.

import { counted, printable } from '../../base/text.js';
import {
  alertSentence,
  answerCommands,
  describeDistress,
  nextStep,
  STANDING_OFFER,
} from '../../control/wording.js';
import type { Notice } from '../../ledger/outbox/outbox.js';
import { severityOf } from '../../ledger/outbox/severity.js';
import { isHarsh } from '../../policy/scope/actions.js';

const MAX_TARGETS = 10;
const MAX_PROSE = 300;
const MAX_SUBJECT = 160;

export const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text;

/** What a person typed, less the credentials, path and query of any URL in it. */
const prose = (text: string): string =>
  clip(text, MAX_PROSE).replace(/\S+/g, (word) =>
    word
      .replace(/\/\/[^/?#]*@/, '//')
      .replace(/^((?:[^/?#]*:\/\/)?[^/?#]*)([/?]|(?<=\w)#).+$/, (whole, head: string, mark) =>
        /^[^/]*:\/\/[^/?#]*.?$/.test(whole) ? whole : `${head}${mark}…`,
      ),
  );

type Details = { readonly checkpoint?: string } & Record<string, unknown>;

const OCCASIONS = {
  authorization: 'The ROE was authorized',
  traffic: 'There has been testing',
  close: 'The engagement was closed',
};

function tell(subject: Notice['subject']): [text: string, details: Details] {
  switch (subject.type) {
    case 'proposal': {
      const { index, actor, action, expires } = subject;
      const tool = subject.tool && prose(subject.tool);
      const targets = subject.targets.slice(0, MAX_TARGETS);
      const more = subject.targets.length - targets.length;
      const on = `${targets.join(', ') || 'all that is in scope'}${more > 0 ? ` and ${more} more` : ''}`;
      return [
        `Proposal ${index} waits for approval until ${expires}: ${prose(action)}${tool ? ` with ${tool}` : ''} on ${on}`,
        { proposal: index, actor, action: prose(action), tool, targets, expires },
      ];
    }
    case 'approval':
    case 'rejection': {
      const { proposal, who } = subject;
      const why = prose(subject.why);
      if (subject.type === 'rejection')
        return [`Proposal ${proposal} was rejected by ${who}: ${why}`, { proposal, who, why }];
      // The ROE may want a second approval, so this does not say that the proposal is approved.
      const only = subject.only?.slice(0, MAX_TARGETS);
      const { until } = subject;
      const narrowed = `${only ? `, only for ${only.join(', ')}` : ''}${until ? `, for all recon and probes there until ${until}` : ''}`;
      return [
        `Proposal ${proposal} has the approval of ${who}${narrowed}: ${why}`,
        { proposal, who, why, only, until },
      ];
    }
    case 'stop':
    case 'pause':
    case 'resume': {
      const [who, why] = [subject.operator, prose(subject.why)];
      const verb = { stop: 'STOPPED', pause: 'PAUSED', resume: 'Resumed' }[subject.type];
      return [`${verb} by ${who}: ${why}`, { who, why }];
    }
    case 'distress': {
      const { host, state, signal, rate, folder } = subject;
      return [describeDistress(subject), { host, state, signal, rate, folder }];
    }
    case 'lift': {
      const [host, who, why] = [subject.host, subject.operator, prose(subject.why)];
      return [`The halt or slowing of ${host} was lifted by ${who}: ${why}`, { host, who, why }];
    }
    case 'cap_reached': {
      const { cap, limit } = subject;
      return [`The cap of ${limit.toLocaleString('en')} ${cap} was reached`, { cap, limit }];
    }
    case 'alert': {
      const { kind, host, about, response } = subject;
      return [alertSentence(subject), { kind, host, about, response }];
    }
    case 'refusal_burst': {
      const { count, seconds, host, reason } = subject;
      return [
        `${count} refusals within ${seconds} seconds, the latest for ${host ?? 'a malformed target'} [${reason}]. See "remit log --refused"`,
        { count, seconds, host, reason },
      ];
    }
    case 'checkpoint': {
      const { occasion, index, note } = subject;
      return [
        `${OCCASIONS[occasion]}. Keep this checkpoint of the first ${counted(index + 1, 'record')}, which will show any later change to them`,
        { occasion, checkpoint: note },
      ];
    }
    default:
      return ['This is a test of the channel', {}];
  }
}

/** What the reader should do, if anything. */
function stepFor(subject: Notice['subject']): string | null {
  if (subject.type === 'alert') return nextStep(subject.kind);
  if (subject.type === 'stop') return 'Call the emergency contact, if nobody has.';
  if (subject.type !== 'proposal') return null;
  const mayStand = !isHarsh(subject.action) && subject.targets.length > 0;
  return `Read it with "remit approvals", then answer with ${answerCommands(subject.index)}.${mayStand ? ` ${STANDING_OFFER}` : ''}`;
}

export function fieldsOf({ engagement, subject }: Notice) {
  const [sentence, details] = tell(subject);
  const text = printable(`${engagement ?? 'Remit'}: ${sentence}`);
  const { type: event, index: record, time } = subject;
  const [severity, next_step] = [severityOf(subject), stepFor(subject)];
  return { event, severity, engagement, record, time, text, next_step, ...details };
}

export function letterFor(notice: Notice): { subject: string; text: string } {
  const { text, next_step: step, checkpoint, ...facts } = fieldsOf(notice);
  const mark = [
    facts.severity?.toUpperCase() ?? facts.event.toUpperCase(),
    step && 'action needed',
  ].filter(Boolean);
  const lines = Object.entries(facts)
    .filter(([, value]) => value !== null && value !== undefined)
    .map(([name, value]) => printable(`${name}: ${value}`));
  return {
    // A mail reader would decode "=?…?=" in a header: RFC 2047.
    subject: `[${mark.join(', ')}] ${clip(text, MAX_SUBJECT).replaceAll('=?', '= ?')}`,
    text: `${[text, step && `What to do: ${step}`, checkpoint?.trimEnd(), lines.join('\n')].filter(Boolean).join('\n\n')}\n`,
  };
}
