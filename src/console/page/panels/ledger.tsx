import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { counted } from '../../../base/text.js';
import { ALERT_SEVERITIES } from '../../../policy/scope/alert-kinds.js';
import type { Filters } from '../../rows.js';
import type { State } from '../../watch.js';
import { LOCAL_ZONE, whole } from '../format.js';
import { Choice, Panel, toggled } from '../parts.js';
import { type Search, useSearch } from '../use-search.js';
import { LedgerRow } from './ledger-row.js';

const KINDS = [
  ['all', 'All'],
  ['requests', 'Requests'],
  ['allowed', 'Allowed'],
  ['refused', 'Refused'],
  ['events', 'Events'],
] as const;

const ZONES = [...new Set([LOCAL_ZONE, 'UTC'])].map((zone) => [zone, zone] as const);

/** Requests are followed while they lie within this many records, as each refresh reads them all. */
const NEAR = 25_000;

const BLANK = { text: '', host: '', status: '', tool: '', since: '', until: '' };
type Typed = typeof BLANK;

/** `until` takes in all of the second that it names. */
function spanOf(
  { since, until }: Typed,
  zone: string,
): Record<'since' | 'until', number | undefined> {
  const at = (text: string): number => Date.parse(zone === 'UTC' ? `${text}Z` : text);
  return {
    since: since ? at(since) : undefined,
    until: until ? at(until) + 999 : undefined,
  };
}

function progressOf({ found, next, size, busy }: Search): string {
  if (size === 0) return busy ? 'Searching…' : '';
  const read = next === null ? 'all' : `the newest ${whole(size - next - 1)} of`;
  return `${busy ? 'Searching: ' : ''}${whole(found.length)} found in ${read} ${counted(size, 'record')}`;
}

interface Props {
  readonly state: State;
  readonly zone: string;
  readonly chooseZone: (zone: string) => void;
  /** The items of evidence whose rows are ticked. */
  readonly selected: readonly number[];
  readonly select: (items: readonly number[]) => void;
  /** What can be done with them. */
  readonly children?: ComponentChildren;
}

export function Ledger({ state, zone, chooseZone, selected, select, children }: Props) {
  const records = state.status.records ?? 0;
  const [query, setQuery] = useState<Typed & Pick<Filters, 'only' | 'least'>>(BLANK);
  /** Rows must not move under someone who is reading them. */
  const [reading, setReading] = useState(false);
  const { only = 'all', least, ...typed } = query;
  const search = useSearch({ ...query, ...spanOf(query, zone), zone });
  const unfiltered = !least && !Object.values(typed).some(Boolean);
  const near = only === 'requests' && search.size - (search.next ?? 0) < NEAR;
  const following = !reading && unfiltered && (only === 'all' || near);
  const behind = search.size > 0 && records > search.size;
  useEffect(() => {
    if (following && (behind || search.error)) search.refresh();
  }, [following, state.now]);
  const change = (part: Partial<typeof query>): void => {
    setReading(false);
    setQuery({ ...query, ...part });
  };
  const field = (name: keyof Typed) => ({
    value: query[name],
    spellcheck: false,
    onInput: (event: { currentTarget: HTMLInputElement }) =>
      change({ [name]: event.currentTarget.value }),
  });
  const newest = (): void => {
    setReading(false);
    search.refresh();
  };
  const older = (): void => {
    setReading(true);
    search.more();
  };
  return (
    <Panel
      id="ledger"
      title="Ledger"
      tools={
        <div class="panel-head">
          <Choice label="Kind" options={KINDS} value={only} choose={(only) => change({ only })} />
          <Choice label="Time zone" options={ZONES} value={zone} choose={chooseZone} />
        </div>
      }
    >
      <input
        type="search"
        aria-label="Search the ledger"
        placeholder="Search for a path, status, time, host, tool or reason"
        {...field('text')}
      />
      <div class="fields">
        <label>
          Host
          <input list="hosts" {...field('host')} />
        </label>
        <label>
          Status
          <input placeholder="404 or 4xx" {...field('status')} />
        </label>
        <label>
          Tool
          <input {...field('tool')} />
        </label>
        <label>
          Least severity
          <select
            onChange={({ currentTarget }) =>
              change({ least: ALERT_SEVERITIES[currentTarget.selectedIndex - 1] })
            }
          >
            <option>Any</option>
            {ALERT_SEVERITIES.map((each) => (
              <option key={each}>From {each} up</option>
            ))}
          </select>
        </label>
        <label class="double">
          Since
          <input type="datetime-local" step={1} {...field('since')} />
        </label>
        <label class="double">
          Until
          <input type="datetime-local" step={1} {...field('until')} />
        </label>
        <datalist id="hosts">
          {state.hosts.map(({ host }) => (
            <option key={host} value={host} />
          ))}
        </datalist>
      </div>
      <div class="foot">
        <span>{following ? `Following ${counted(records, 'record')}` : progressOf(search)}</span>
        {!following && search.busy && (
          <button type="button" onClick={search.cancel}>
            Cancel search
          </button>
        )}
        {!following && !search.busy && behind && (
          <button type="button" onClick={newest}>
            Include {counted(records - search.size, 'newer record')}
          </button>
        )}
      </div>
      {search.error && <p class="notice bad">{search.error}</p>}
      <ol class="list records" onFocusIn={() => setReading(true)}>
        {search.found.map((found) => (
          <LedgerRow
            key={found.record.index}
            found={found}
            selected={selected.includes(found.item ?? -1)}
            select={(item) => select(toggled(selected, item))}
          />
        ))}
      </ol>
      <div class="panel-head">
        <div>{children}</div>
        {search.next !== null && !search.busy && (
          <button type="button" onClick={older}>
            Look further back
          </button>
        )}
      </div>
    </Panel>
  );
}
