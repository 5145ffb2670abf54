import { approversText, fileText, impactText } from '../../../casework/report/proposal-words.js';
import type { Proposal } from '../../../control/approvals/approvals.js';
import type { Approvals as Waiting } from '../../approvals.js';
import type { State } from '../../watch.js';
import type { Action, Begin } from '../action-dialog.js';
import { clock, span } from '../format.js';
import { Badge, Fact, Panel } from '../parts.js';

/** Each argument has its own box, so that one with a space in it cannot pass for two. */
const Words = ({ words }: { words: readonly string[] }) => (
  <span class="words">
    {words.map((word, at) => (
      <code key={at}>{word}</code>
    ))}
  </span>
);

function Particulars({ proposal, around }: { proposal: Proposal; around: Waiting['around'] }) {
  const { targets, command, request, setting, evidence, run } = proposal;
  return (
    <dl class="particulars">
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
      {around?.autonomy && proposal.actor === 'agent' && (
        <Fact name="Autonomy">{around.autonomy}</Fact>
      )}
      {around?.limits && <Fact name="Limits">{around.limits}</Fact>}
      {around?.alerts.map(({ time, kind, message }, at) => (
        <Fact key={at} name="Alert">
          {clock(time)} {kind}: {message}
        </Fact>
      ))}
      {proposal.approvals.map(({ who, why, only }) => (
        <Fact key={who} name="Approved">
          {who}
          {only && <strong>, only for {only.join(', ')}</strong>}: {why}
        </Fact>
      ))}
      {proposal.approvers && <Fact name="Needs">{approversText(proposal)}</Fact>}
    </dl>
  );
}

function answering(proposal: Proposal, verdict: 'approved' | 'rejected', waiting: Waiting): Action {
  const { id, digest } = proposal;
  const approving = verdict === 'approved';
  const verb = approving ? 'Approve' : 'Reject';
  const ownKey = waiting.approvers.length > 0;
  return {
    title: `${verb} proposal ${id}?`,
    about: <Particulars proposal={proposal} around={waiting.around} />,
    narrowable: approving,
    verb,
    path: 'answer',
    body: { id, digest, verdict },
    required: 'Reason, for the ledger',
    passphrase: approving && (ownKey || waiting.passphrase),
  };
}

export function Approvals({ state: { approvals, now }, begin }: { state: State; begin: Begin }) {
  const { pending, approvers } = approvals;
  if (pending.length === 0)
    return (
      <Panel title="Approvals" tools={<span class="quiet">Nothing is waiting for you.</span>} />
    );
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
      {pending.map((proposal) => (
        <article key={proposal.id} class="proposal" aria-label={`Proposal ${proposal.id}`}>
          <Particulars proposal={proposal} around={approvals.around} />
          {!proposal.intact && (
            <p class="notice bad">Its details are missing or altered, so it cannot be approved.</p>
          )}
          <div class="panel-head">
            <span class="quiet small">
              Proposal {proposal.id}, from {proposal.actor === 'agent' && 'an agent of '}
              {proposal.proposed_by} at {clock(proposal.proposed_at)}. Expires in{' '}
              {span(Date.parse(proposal.expires_at) - now)}.
            </span>
            <div class="buttons">
              <button
                type="button"
                onClick={() => begin(answering(proposal, 'rejected', approvals))}
              >
                Reject
              </button>
              <button
                type="button"
                class="primary"
                disabled={!proposal.intact}
                onClick={() => begin(answering(proposal, 'approved', approvals))}
              >
                Approve
              </button>
            </div>
          </div>
        </article>
      ))}
    </Panel>
  );
}
