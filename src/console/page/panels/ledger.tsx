import { useEffect, useState } from 'preact/hooks';
import { counted } from '../../../base/text.js';
import { ALERT_SEVERITIES } from '../../../policy/scope/alert-kinds.js';
import type { Found, Query } from '../../search.js';
import { clock, inWords, whole } from '../format.js';
import { Badge, Choice, Fact, Panel, SEVERITY_TONES, type Tone } from '../parts.js';
import { type Search, useSearch } from '../use-search.js';

const KINDS = [
  ['all', 'All'],
  ['allowed', 'Allowed'],
  ['refused', 'Refused'],
  ['events', 'Events'],
] as const;

function labelOf({ record, line, severity }: Found): [Tone, label: string, rest: string] {
  if (severity) return [SEVERITY_TONES[severity], `${inWords(record.type)}, ${severity}`, line];
  if (record.type !== 'decision') return ['plain', inWords(record.type), line];
  const rest = line.replace(/^\S+ /, '');
  return record.reason === 'ok' ? ['good', 'allowed', rest] : ['bad', 'refused', rest];
}

function Entry({ found }: { found: Found }) {
  const [tone, label, rest] = labelOf(found);
  const [open, setOpen] = useState(false);
  const { record } = found;
  return (
    <li>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <time dateTime={record.time}>{clock(record.time)}</time>
          <span class="kind">
            <Badge tone={tone}>{label}</Badge>
          </span>
          <span class="line">{rest}</span>
        </summary>
        {open && (
          <dl>
            {Object.entries(record).map(([name, value]) => (
              <Fact key={name} name={name}>
                {typeof value === 'string' ? value : JSON.stringify(value)}
              </Fact>
            ))}
          </dl>
        )}
      </details>
    </li>
  );
}

function progressOf({ found, next, size, busy }: Search): string {
  if (size === 0) return busy ? 'Searching…' : '';
  const read = next === null ? 'all' : `the newest ${whole(size - next - 1)} of`;
  return `${busy ? 'Searching: ' : ''}${whole(found.length)} found in ${read} ${counted(size, 'record')}`;
}

export function Ledger({ records }: { records: number }) {
  const [query, setQuery] = useState<Query>({ text: '', only: 'all' });
  /** Rows must not move under someone who is reading them. */
  const [reading, setReading] = useState(false);
  const search = useSearch(query);
  const following = !reading && query.text === '' && query.only === 'all' && !query.least;
  const behind = search.size > 0 && records > search.size;
  useEffect(() => {
    if (following && (behind || search.error)) search.restart();
  }, [following, records]);
  const change = (part: Partial<Query>): void => {
    setReading(false);
    setQuery({ ...query, ...part });
  };
  const newest = (): void => {
    setReading(false);
    search.restart();
  };
  const older = (): void => {
    setReading(true);
    search.more();
  };
  return (
    <Panel
      title="Ledger"
      tools={
        <Choice
          label="Kind"
          options={KINDS}
          value={query.only}
          choose={(only) => change({ only })}
        />
      }
    >
      <div class="inline">
        <input
          type="search"
          aria-label="Search the ledger"
          placeholder="Search by host, tool, reason or URL"
          spellcheck={false}
          value={query.text}
          onInput={(event) => change({ text: event.currentTarget.value })}
        />
        <select
          aria-label="Least severity"
          onChange={({ currentTarget }) =>
            change({ least: ALERT_SEVERITIES[currentTarget.selectedIndex - 1] })
          }
        >
          <option>Any severity</option>
          {ALERT_SEVERITIES.map((each) => (
            <option key={each}>From {each} up</option>
          ))}
        </select>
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
      <ol class="records" onFocusIn={() => setReading(true)}>
        {search.found.map((found) => (
          <Entry key={found.record.index} found={found} />
        ))}
      </ol>
      {search.next !== null && !search.busy && (
        <div class="buttons">
          <button type="button" onClick={older}>
            Look further back
          </button>
        </div>
      )}
    </Panel>
  );
}
