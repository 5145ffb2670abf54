import type { Running as Run } from '../../../control/running-doors.js';
import type { State } from '../../watch.js';
import { span } from '../format.js';
import { Badge, HOLDS, Panel, type Tone } from '../parts.js';

function doing({ hold, status }: State): [Tone, string] {
  if (hold) return HOLDS[hold.type];
  return status.state === 'ok' ? ['good', 'Running'] : ['warn', 'Blocked'];
}

const nameOf = ({ tool, door, actor }: Run): string =>
  `${tool ? `${tool} (${door})` : door}${actor === 'agent' ? ', as an agent' : ''}`;

export function Running({ state }: { state: State }) {
  const [tone, words] = doing(state);
  return (
    <Panel title="Running now">
      {state.running.length === 0 ? (
        <p class="quiet">Nothing is running.</p>
      ) : (
        <ol class="rows">
          {state.running.map((run) => (
            <li key={`${run.machine} ${run.pid} ${run.since}`}>
              <p>
                <Badge tone={tone}>{words}</Badge> {nameOf(run)}
              </p>
              <p class="quiet small">
                {run.operator} · process {run.pid} · for {span(state.now - Date.parse(run.since))}
              </p>
            </li>
          ))}
        </ol>
      )}
    </Panel>
  );
}
