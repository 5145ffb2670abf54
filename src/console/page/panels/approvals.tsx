import { useState } from 'preact/hooks';
import { approversText, fileText, impactText } from '../../../casework/report/proposal-words.js';
import type { Proposal } from '../../../control/approvals/approvals.js';
import { standingText } from '../../../control/wording.js';
import type { Approvals as Waiting } from '../../approvals.js';
import type { State } from '../../watch.js';
import type { Action, Begin } from '../action-dialog.js';
import { clock, span } from '../format.js';
import { Badge, Fact, Panel, SEVERITY_TONES, toggled } from '../parts.js';

/** A line's end is marked, so that a line that only wraps cannot pass for two. */
const Lines = ({ text }: { text: string }) => (
  <>
    {text.split('\n').map((line, at) => (
      <span key={at} class="own-line">
        {line}
      </span>
    ))}
  </>
);

/** Each argument has its own box, so that one with a space in it cannot pass for two. */
const Words = ({ words }: { words: readonly string[] }) => (
  <span class="words">
    {words.map((word, at) => (
      <code key={at}>
        <Lines text={word} />
      </code>
    ))}
  </span>
);

function Particulars({ proposal }: { proposal: Proposal }) {
  const { targets, command, request, setting, evidence, run } = proposal;
  return (
    <dl class="particulars">
      <Fact name={`Proposal ${proposal.id}`}>
        from {proposal.actor === 'agent' && 'an agent of '}
        {proposal.proposed_by} at {clock(proposal.proposed_at)}
        {!proposal.intact && (
          <p class="notice bad">Its details are missing or altered, so it cannot be approved.</p>
        )}
      </Fact>
      <Fact name="Action">
        {[proposal.action, proposal.second_action].filter(Boolean).join(', ')}
      </Fact>
      <Fact name="Impact">{impactText(proposal)}</Fact>
      {proposal.reason && <Fact name="Reason">{proposal.reason}</Fact>}
      <Fact name="Targets">
        {targets.length > 0 ? <Words words={targets} /> : <strong>Everything in scope</strong>}
      </Fact>
      {command && (
        <Fact name="Command">
          <Words words={command} />
        </Fact>
      )}
      {request && (
        <Fact name="Request">
          <pre>
            {[
              `${request.method} ${request.url}`,
              ...(request.headers ?? []).map(([name, value]) => `${name}: ${value}`),
              ...(request.body === undefined ? [] : ['', request.body]),
            ].join('\n')}
          </pre>
        </Fact>
      )}
      {run !== null && <Fact name="Asked by">run {run}, which is under way</Fact>}
      {setting.length > 0 && (
        <Fact name="Setting">
          <Words words={setting} />
        </Fact>
      )}
      {proposal.files.length > 0 && (
        <Fact name="Files">
          <Words words={proposal.files.map(fileText)} />
        </Fact>
      )}
      <Fact name="Evidence">{evidence ?? <span class="quiet">No plan was given.</span>}</Fact>
      {proposal.approvals.map(({ who, why, only, until }) => (
        <Fact key={who} name="Approved">
          {who}
          {until && <strong>, until {clock(until)}</strong>}
          {only && <strong>, only for {only.join(', ')}</strong>}: {why}
        </Fact>
      ))}
      {proposal.approvers && <Fact name="Needs">{approversText(proposal)}</Fact>}
    </dl>
  );
}

const Around = ({ waiting: { around }, agent }: { waiting: Waiting; agent: boolean }) => (
  <dl class="particulars">
    {around?.autonomy && agent && <Fact name="Autonomy">{around.autonomy}</Fact>}
    {around?.limits && <Fact name="Limits">{around.limits}</Fact>}
    {around?.alerts.map(({ time, kind, message }, at) => (
      <Fact key={at} name="Alert">
        {clock(time)} {kind}: {message}
      </Fact>
    ))}
  </dl>
);

/** A row may be cut short, so the dialog shows each proposal whole. */
function answering(proposals: readonly Proposal[], approving: boolean, waiting: Waiting): Action {
  const verb = approving ? 'Approve' : 'Reject';
  const alone = proposals.length === 1;
  return {
    title: `${verb} ${alone ? `proposal ${proposals[0]?.id}` : `${proposals.length} proposals`}?`,
    about: (
      <>
        {proposals.map((each) => (
          <Particulars key={each.id} proposal={each} />
        ))}
        <Around waiting={waiting} agent={proposals.some(({ actor }) => actor === 'agent')} />
      </>
    ),
    wide: true,
    narrowable: approving && alone,
    lasting: approving && proposals.every(({ routine }) => routine),
    verb,
    path: 'answer',
    body: {
      proposals: proposals.map(({ id, digest }) => ({ id, digest })),
      verdict: approving ? 'approved' : 'rejected',
    },
    required: 'Reason, for the ledger',
    passphrase: approving && (waiting.approvers.length > 0 || waiting.passphrase),
  };
}

function Answers(props: { proposals: Proposal[]; waiting: Waiting; begin: Begin; of?: string }) {
  const { proposals, waiting, begin, of = '' } = props;
  const answer = (approving: boolean) => () => begin(answering(proposals, approving, waiting));
  const none = proposals.length === 0;
  return (
    <div class="buttons">
      <button type="button" class="small" disabled={none} onClick={answer(false)}>
        Reject{of}
      </button>
      <button
        type="button"
        class={of ? 'small primary' : 'small'}
        disabled={none || proposals.some(({ intact }) => !intact)}
        onClick={answer(true)}
      >
        Approve{of}
      </button>
    </div>
  );
}

function Summary({ proposal }: { proposal: Proposal }) {
  const { impact, action, targets, command, request, tool } = proposal;
  const what = command?.join(' ') ?? (request ? `${request.method} ${request.url}` : (tool ?? ''));
  const lines = what.split('\n').length;
  return (
    <summary>
      <Badge tone={SEVERITY_TONES[impact.level]}>{action}</Badge>
      <span class="line targets">{targets.join(', ') || <strong>Everything in scope</strong>}</span>
      {lines > 1 && <Badge tone="warn">{lines} lines</Badge>}
      <code class="line what">{what.replaceAll('\n', ' ↵ ')}</code>
    </summary>
  );
}

const withdrawing = ({ id, digest, ...proposal }: Proposal): Action => ({
  title: `Withdraw the approval of proposal ${id}?`,
  about: <p>It covers {standingText(proposal)}. Connections that rest on it are cut.</p>,
  verb: 'Withdraw',
  path: 'answer',
  body: { proposals: [{ id, digest }], verdict: 'rejected' },
  required: 'Reason, for the ledger',
});

function Standing({ proposal, now, begin }: { proposal: Proposal; now: number; begin: Begin }) {
  const { id, approvals, until } = proposal;
  return (
    <article class="row proposal" aria-label={`Standing approval ${id}`}>
      <Badge tone="good">approved</Badge>
      <p class="covers">
        {standingText(proposal)}{' '}
        <span class="quiet">
          (proposal {id}, by {approvals.map(({ who }) => who).join(' and ')})
        </span>
      </p>
      <span class="quiet small left">{span(Date.parse(`${until}`) - now)} left</span>
      <button type="button" class="small" onClick={() => begin(withdrawing(proposal))}>
        Withdraw
      </button>
    </article>
  );
}

export function Approvals({ state: { approvals, now }, begin }: { state: State; begin: Begin }) {
  const { pending, approvers } = approvals;
  const [ids, setIds] = useState<readonly number[]>([]);
  const standing = approvals.standing.map((each) => (
    <Standing key={each.id} proposal={each} now={now} begin={begin} />
  ));
  if (pending.length === 0)
    return (
      <Panel title="Approvals" tools={<span class="quiet">Nothing is waiting for you.</span>}>
        {standing.length > 0 && <div class="list">{standing}</div>}
      </Panel>
    );
  const chosen = pending.filter(({ id }) => ids.includes(id));
  const all = chosen.length === pending.length;
  return (
    <Panel
      title="Approvals"
      tone="warn"
      tools={<Badge tone="warn">{pending.length} waiting</Badge>}
    >
      {approvers.length > 0 && (
        <p class="quiet">
          The ROE names its approvers, who approve in a console started with <code>--key</code>.
        </p>
      )}
      <div class="list">
        {pending.map((proposal) => (
          <article key={proposal.id} class="row proposal" aria-label={`Proposal ${proposal.id}`}>
            <input
              type="checkbox"
              aria-label={`Select proposal ${proposal.id}`}
              checked={ids.includes(proposal.id)}
              onChange={() => setIds(toggled(ids, proposal.id))}
            />
            <details>
              <Summary proposal={proposal} />
              <Particulars proposal={proposal} />
            </details>
            <span class="quiet small left">{span(Date.parse(proposal.expires_at) - now)} left</span>
            <Answers proposals={[proposal]} waiting={approvals} begin={begin} />
          </article>
        ))}
        {standing}
      </div>
      {pending.length > 1 && (
        <div class="panel-head">
          <label class="tick">
            <input
              type="checkbox"
              checked={all}
              onChange={() => setIds(all ? [] : pending.map(({ id }) => id))}
            />
            Select all
          </label>
          <Answers
            proposals={chosen}
            waiting={approvals}
            begin={begin}
            of={` ${chosen.length || 'the'} selected`}
          />
        </div>
      )}
    </Panel>
  );
}
