import { useEffect, useState } from 'preact/hooks';
import type { ShownItem } from '../../item.js';
import type { Found } from '../../search.js';
import { ask, type Failure } from '../client.js';
import { clock, inWords } from '../format.js';
import { Badge, Fact, SEVERITY_TONES, type Tone } from '../parts.js';

function labelOf({ record, severity }: Found): [Tone, string] {
  if (severity) return [SEVERITY_TONES[severity], `${inWords(record.type)}, ${severity}`];
  if (record.type !== 'decision') return ['plain', inWords(record.type)];
  return record.reason === 'ok' ? ['good', 'allowed'] : ['bad', 'refused'];
}

function Cells({ found: { record, line, path, status, tool } }: { found: Found }) {
  if (record.type !== 'decision')
    return <span class="line what">{path ? `${path} · ${line}` : line}</span>;
  const { method, stage, host, port, reason, advisory } = record;
  return (
    <>
      <span class="line method">{method ?? stage}</span>
      <span class="line what">
        <span class="quiet">
          {host ?? '(malformed)'}
          {port !== undefined && `:${port}`}
        </span>
        {path ?? (record.path && `${record.path}…`)}
        {record.identity && <span class="quiet"> as {record.identity}</span>}
        {advisory && <span class="quiet"> (advisory)</span>}
      </span>
      <span class="line status">{reason === 'ok' ? status : inWords(reason)}</span>
      <span class="line tool quiet">{tool}</span>
    </>
  );
}

function Item({ id }: { id: number }) {
  const [reveal, setReveal] = useState(false);
  const [item, setItem] = useState<ShownItem | null>(null);
  useEffect(() => {
    let current = true;
    void ask<ShownItem>('item', { id, reveal })
      .catch(({ message }: Failure) => ({ parts: [], gone: message }))
      .then((next) => current && setItem(next));
    return () => {
      current = false;
    };
  }, [id, reveal]);
  if (!item || item.gone) return <p class="quiet">{item?.gone ?? 'Opening…'}</p>;
  return (
    <>
      <div class="exchange">
        {item.parts.map(([title, text]) => (
          <figure key={title}>
            <figcaption class="quiet">{title}</figcaption>
            <pre>{text}</pre>
          </figure>
        ))}
      </div>
      <div class="foot">
        <span>
          Evidence {id}.{' '}
          {reveal ? 'The ledger shows that you saw it unmasked.' : 'Secrets are masked.'}
        </span>
        <button type="button" onClick={() => setReveal(!reveal)}>
          {reveal ? 'Mask again' : 'Unmask, on the record'}
        </button>
      </div>
    </>
  );
}

interface Props {
  readonly found: Found;
  readonly selected: boolean;
  readonly select: (item: number) => void;
}

export function LedgerRow({ found, selected, select }: Props) {
  const [tone, label] = labelOf(found);
  const [open, setOpen] = useState(false);
  const { record, item } = found;
  return (
    <li class="row">
      <input
        type="checkbox"
        aria-label={`Select evidence ${item}`}
        disabled={item === null}
        checked={selected}
        onChange={() => select(item as number)}
      />
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <time dateTime={record.time}>{clock(record.time)}</time>
          <span class="kind">
            <Badge tone={tone}>{label}</Badge>
          </span>
          <Cells found={found} />
        </summary>
        {open && item !== null && <Item id={item} />}
        {open && (
          <details open={item === null}>
            <summary class="quiet record">Record {record.index}</summary>
            <dl>
              {Object.entries(record).map(([name, value]) => (
                <Fact key={name} name={name}>
                  {typeof value === 'string' ? value : JSON.stringify(value)}
                </Fact>
              ))}
            </dl>
          </details>
        )}
      </details>
    </li>
  );
}
