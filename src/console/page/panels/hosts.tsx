import { useState } from 'preact/hooks';
import type { HostRow } from '../../hosts.js';
import type { State } from '../../watch.js';
import type { Action, Begin } from '../action-dialog.js';
import { clock, inWords, whole } from '../format.js';
import { Badge, Panel, type Tone } from '../parts.js';

const AT_FIRST = 8;

const HEALTH: Record<HostRow['health'], [Tone, string]> = {
  halted: ['bad', 'Halted'],
  slowed: ['warn', 'Slowed'],
  recovering: ['warn', 'Recovering'],
  well: ['good', 'No distress'],
  supporting: ['plain', 'Supporting'],
  untouched: ['plain', 'Refused'],
};

function lifting({ host, health, sign }: HostRow): Action | null {
  if (health !== 'halted' && health !== 'slowed' && health !== 'recovering') return null;
  const [what, was, then] =
    health === 'halted'
      ? ['halt', 'halted', 'It starts again at a low rate, and recovers slowly.']
      : ['slowing', 'slowed', 'It goes back to the ROE’s rate at once, and is still watched.'];
  return {
    title: `Lift the ${what} of ${host}?`,
    about: `It was ${was} for ${sign ?? 'distress'}. ${then}`,
    verb: `Lift ${what}`,
    path: 'lift',
    body: { host },
  };
}

function Row({ row, begin }: { row: HostRow; begin: Begin }) {
  const [tone, health] = HEALTH[row.health];
  const untouched = row.health === 'untouched';
  const lift = lifting(row);
  return (
    <tr>
      <th scope="row">{row.host}</th>
      <td class="health">
        <Badge tone={tone}>{health}</Badge>{' '}
        <span class="quiet small">{untouched ? inWords(row.lastRefusal ?? '') : row.sign}</span>{' '}
        {lift && (
          <button type="button" class="small" onClick={() => begin(lift)}>
            {lift.verb}
          </button>
        )}
      </td>
      <td class="number" data-name={row.health === 'halted' || untouched ? undefined : 'Rate'}>
        {row.health !== 'halted' && !untouched && row.rate}
        {row.limit && <span class="quiet"> of {row.limit}</span>}
      </td>
      <td class="number" data-name="Allowed">
        {whole(row.allowed)}
      </td>
      <td class={`number ${row.refused > 0 ? 'refusals' : 'quiet'}`} data-name="Refused">
        {whole(row.refused)}
      </td>
      <td class="number quiet wide-only">{row.last > 0 && clock(row.last)}</td>
    </tr>
  );
}

export function Hosts({ state, begin }: { state: State; begin: Begin }) {
  const [all, showAll] = useState(false);
  const { hosts, hostCount, countedFrom } = state;
  const since = countedFrom === null ? 'the engagement began' : clock(countedFrom);
  const rows = hosts.filter(({ health }, at) => all || at < AT_FIRST || health === 'halted');
  return (
    <Panel title="Hosts" tools={<span class="quiet small">Counted since {since}</span>}>
      {hosts.length === 0 ? (
        <p class="quiet">
          No traffic yet. Run a tool with <code>remit exec</code>, or through{' '}
          <code>remit proxy</code>.
        </p>
      ) : (
        <table class="hosts">
          <thead>
            <tr>
              <th>Host</th>
              <th>Health</th>
              <th class="number">Rate</th>
              <th class="number">Allowed</th>
              <th class="number">Refused</th>
              <th class="number wide-only">Last</th>
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <Row key={row.host} row={row} begin={begin} />
            ))}
          </tbody>
        </table>
      )}
      {hosts.length > AT_FIRST && (
        <div class="foot">
          <span>
            {whole(rows.length)} of {whole(hostCount)} recent hosts
          </span>
          <button type="button" onClick={() => showAll(!all)}>
            {all ? 'Show fewer' : 'Show more'}
          </button>
        </div>
      )}
    </Panel>
  );
}
