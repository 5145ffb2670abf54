// A proposal, as the person who answers it reads it.

import { printable, shellWord, table } from '../../base/text.js';
import type { Proposal } from '../../control/approvals/approvals.js';
import { standingText } from '../../control/wording.js';
import { foldTool } from '../../policy/scope/actions.js';
import type { Circumstances } from './circumstances.js';
import { approversText, fileText, impactText } from './proposal-words.js';

/** A written backslash is doubled next to an escape, so that the two cannot be taken for each other. */
const visible = (word: string): string =>
  printable(word) === word ? shellWord(word) : `$'${printable(word.replace(/[\\']/g, '\\$&'))}'`;

export const commandLine = (command: readonly string[]): string => command.map(visible).join(' ');

const targetsOf = ({ targets }: Proposal): string => targets.join(', ') || 'ANYTHING in scope';

/** Its tool, where the command does not begin with that. */
const otherTool = ({ tool, command }: Proposal): string | null =>
  tool === foldTool(command?.[0] ?? '') ? null : tool;

export function proposalLines(proposal: Proposal, around?: Circumstances): string[] {
  const { id, state, actor, action, second_action, command, request, answer, run } = proposal;
  const { approvals } = proposal;
  const rows = [
    ['Targets', targetsOf(proposal)],
    ['Action', second_action ? `${action} and ${second_action}` : action],
    ['Impact', impactText(proposal)],
    ['By', `${actor === 'agent' ? 'an agent' : 'a person'}, as ${proposal.proposed_by}`],
    proposal.reason && ['Reason', proposal.reason],
    run !== null && !proposal.until && ['For', `all that run ${run} sends there from now on`],
    command && ['Command', commandLine(command)],
    otherTool(proposal) && ['Tool', `${proposal.tool}`],
    request && ['Request', `${request.method} ${request.url}`],
    ...(request?.headers ?? []).map(([name, value]) => ['Header', `${name}: ${value}`]),
    request?.body && ['Body', request.body],
    ...proposal.setting.map((line) => ['With', line]),
    ...proposal.files.map((file) => ['File', fileText(file)]),
    ...proposal.changed_files.map((path) => ['CHANGED', path]),
    proposal.intact
      ? ['Evidence', proposal.evidence ?? '(no plan given)']
      : ['Details', 'MISSING OR ALTERED'],
    around?.autonomy && actor === 'agent' && ['Autonomy', around.autonomy],
    around?.limits && ['Limits', around.limits],
    ...(around?.alerts ?? []).map(({ time, kind, message }) => [
      'Alert',
      `${time} ${kind}: ${message}`,
    ]),
    proposal.approvers && state === 'pending' && ['Needs', approversText(proposal)],
    proposal.until
      ? ['Covers', `${standingText(proposal)}, until ${proposal.until}`]
      : ['Expires', proposal.expires_at],
    ...approvals.map(({ who, at, only, until, why }) => [
      'Approved',
      `${who} at ${at}${until ? `, until ${until}` : ''}${only ? `, ONLY for ${only.join(', ')}` : ''}: ${why}`,
    ]),
    answer && approvals.length === 0 && ['Answer', `${answer.who} at ${answer.at}: ${answer.why}`],
  ].filter((row) => Array.isArray(row));
  return [`Proposal ${id} (${state})`, ...table(rows).map((line) => `  ${line}`)];
}

const MAX_CELL = 80;
const brief = (text: string): string =>
  text.length > MAX_CELL ? `${text.slice(0, MAX_CELL).toWellFormed()}…` : text;

export const proposalTable = (proposals: readonly Proposal[]): string[] =>
  table([
    ['ID', 'STATE', 'ACTOR', 'ACTION', 'IMPACT', 'TARGETS', 'WHAT'],
    ...proposals.map((each) => {
      const { id, state, actor, action, command, request, tool } = each;
      const within = otherTool(each) ? `${tool}, in ` : '';
      const what = command
        ? within + commandLine(command)
        : request && `${request.method} ${request.url}`;
      return [
        String(id),
        state === 'approved' && each.until ? `approved until ${each.until}` : state,
        actor,
        action,
        each.impact.level,
        brief(targetsOf(each)),
        brief(what ?? tool ?? ''),
      ];
    }),
  ]);
