import { counted, perSecond } from '../../../base/text.js';
import type { State } from '../../watch.js';
import { clock, fullTime, span, whole } from '../format.js';
import { Contact, Fact, Panel } from '../parts.js';

const IN_VIEW = 4;

function Entries({ first, count }: { first: readonly string[]; count: number }) {
  const more = count - first.length;
  const all = `${first.join(', ') || 'nothing'}${more > 0 ? `, and ${whole(more)} more` : ''}`;
  if (count <= IN_VIEW) return <>{all}</>;
  return (
    <details>
      <summary>{whole(count)} entries</summary>
      {all}
    </details>
  );
}

export function Authorization({ state: { status, window, bounds, now } }: { state: State }) {
  if (!window || !bounds) {
    return (
      <Panel title="Authorization">
        <p>{status.state === 'closed' ? 'It has ended.' : 'No ROE is in force.'}</p>
        <p class="quiet">{status.message}</p>
      </Panel>
    );
  }
  const { start, end } = window;
  const { emergency_contact: contact, supporting_hosts: supporting, rate, blackout } = status;
  const prose = status.rules_not_enforced;
  const [figure, words] =
    now < start ? [span(start - now), 'until it opens'] : [span(end - now), 'left'];
  return (
    <Panel title="Authorization">
      <p>
        <span class="figure">{now > end ? 'Ended' : figure}</span>{' '}
        {now <= end && <span class="quiet">{words}</span>}
      </p>
      <progress aria-label="Time used" max={end - start} value={Math.max(0, now - start)} />
      <dl>
        <Fact name="From">{fullTime(start)}</Fact>
        <Fact name="Until">{fullTime(end)}</Fact>
        <Fact name={status.assurance === 'attested' ? 'Attested by' : 'Signed by'}>
          {status.signer}
        </Fact>
        <Fact name="ROE">
          <code title={status.roe_digest ?? ''}>{status.roe_digest?.slice(0, 12)}</code>
        </Fact>
        <Fact name="In scope">
          <Entries first={bounds.included} count={status.in_scope} />
        </Fact>
        <Fact name="Excluded">
          <Entries first={bounds.excluded} count={status.out_of_scope} />
        </Fact>
        <Fact name="Agents">at most {bounds.level}</Fact>
        {bounds.needsApproval.length > 0 && (
          <Fact name="Approval for">{bounds.needsApproval.join(', ')}</Fact>
        )}
        {bounds.forbidden.length > 0 && <Fact name="Forbidden">{bounds.forbidden.join(', ')}</Fact>}
        {rate && (
          <Fact name="Rate">
            {rate.per_host === null ? 'no limit' : perSecond(rate.per_host)} a host,{' '}
            {rate.total === null ? 'no limit' : perSecond(rate.total)} in all
          </Fact>
        )}
        {blackout && (
          <Fact name="Blackout">
            {blackout.active ? 'now' : clock(blackout.start)} to {clock(blackout.end)}
          </Fact>
        )}
        {supporting.length > 0 && (
          <Fact name="Supporting">{supporting.map(({ host }) => host).join(', ')}</Fact>
        )}
        {contact && (
          <Fact name="Emergency">
            <Contact contact={contact} />
          </Fact>
        )}
      </dl>
      {prose.length > 0 && (
        <details>
          <summary>{counted(prose.length, 'rule')} that Remit cannot enforce</summary>
          <ul>
            {prose.map((rule) => (
              <li key={rule}>{rule}</li>
            ))}
          </ul>
        </details>
      )}
    </Panel>
  );
}
