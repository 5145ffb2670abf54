// After a stop: whom to call, and what to tell them.
import type { StopReport } from '../../casework/report/stop.js';
import type { State } from '../watch.js';
import type { Action, Begin } from './action-dialog.js';
import { clock, whole } from './format.js';
import { Contact, Fact } from './parts.js';

const HOSTS_SHOWN = 10;

const NOTIFIED: Action = {
  title: 'Record the call',
  about: 'The ledger will show that the client was told of this stop.',
  verb: 'Record',
  path: 'notified',
  required: 'Who was told, and how',
};

function Aftermath({ report: { running, hosts, hosts_since } }: { report: StopReport }) {
  const tools = running?.map(({ tool, door, operator }) => `${tool ?? door} (${operator})`);
  const names = hosts?.map(({ host }) => host) ?? [];
  const more = names.length - HOSTS_SHOWN;
  return (
    <dl>
      <Fact name="Was running">{tools?.join(', ') || 'nothing'}</Fact>
      <Fact name="Lately touched">
        {names.slice(0, HOSTS_SHOWN).join(', ') || (hosts ? 'no host' : 'not known')}
        {more > 0 && `, and ${whole(more)} more`}
        {hosts_since && ` (since ${clock(hosts_since)})`}
      </Fact>
    </dl>
  );
}

export function StopBanner({ state, begin }: { state: State; begin: Begin }) {
  const { stopped, stopping, other_stops: others, emergency_contact: contact } = state.status;
  const first = stopped ?? stopping;
  if (!first || state.status.state === 'closed') return null;
  const reasons = [first, ...others].map(({ time, operator, reason }, at) => (
    <p key={at}>
      {at > 0 ? 'And again at' : 'At'} {clock(time)}, by {operator}: {reason}
    </p>
  ));
  if (!stopped) {
    const until = Date.parse(stopping?.until ?? '');
    return (
      <div class="banner warn" role="alert">
        <h2>Testing is stopping</h2>
        {reasons}
        <p>
          <strong>What is running still sends traffic</strong>, until {clock(until)}. Nothing new
          starts. Stop ends it now.
        </p>
      </div>
    );
  }
  return (
    <div class="banner bad" role="alert">
      <h2>Testing is stopped</h2>
      {reasons}
      {state.stopReport && <Aftermath report={state.stopReport} />}
      <div class="panel-head call">
        {contact ? (
          <p>
            {stopped.notified === null ? 'Call the emergency contact now:' : 'Emergency contact:'}
            <Contact contact={contact} />
          </p>
        ) : (
          <p>No emergency contact could be read from the ROE.</p>
        )}
        {stopped.notified === null ? (
          <button type="button" onClick={() => begin(NOTIFIED)}>
            Record the call
          </button>
        ) : (
          <p>Call recorded: {stopped.notified}</p>
        )}
      </div>
    </div>
  );
}
