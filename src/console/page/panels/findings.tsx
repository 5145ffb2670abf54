import { useEffect, useState } from 'preact/hooks';
import { counted, printable } from '../../../base/text.js';
import type { Finding } from '../../../casework/evidence/finding.js';
import { ask, type Failure } from '../client.js';
import { inWords } from '../format.js';
import { Badge, Panel, SEVERITY_TONES } from '../parts.js';
import { FindingForm, type Saved } from './finding-form.js';

/** A finding that is being edited, a new one, or none. */
export type Draft = Finding | 'new' | null;

interface Props {
  readonly version: number;
  readonly draft: Draft;
  readonly write: (draft: Draft) => void;
  readonly selected: readonly number[];
  readonly select: (items: readonly number[]) => void;
}

function Row({ finding, edit }: { finding: Finding; edit: (() => void) | undefined }) {
  const { id, severity, title, hosts, status, proofs, design, retest } = finding;
  const facts = [
    design && 'design',
    hosts.length > 1 ? counted(hosts.length, 'host') : hosts[0],
    counted(proofs.length, 'proof'),
    retest?.result === 'pending' ? 'to retest' : inWords(status),
  ];
  return (
    <li class="row finding">
      <strong class="line">{id}</strong>
      <span class="kind">
        <Badge tone={severity === 'info' ? 'plain' : SEVERITY_TONES[severity]}>{severity}</Badge>
      </span>
      <span class="what">
        {printable(title)} <span class="quiet">{facts.filter(Boolean).join(' · ')}</span>
      </span>
      <button type="button" class="small" aria-label={`Edit ${id}`} disabled={!edit} onClick={edit}>
        Edit
      </button>
    </li>
  );
}

export function Findings({ version, draft, write, selected, select }: Props) {
  const [findings, setFindings] = useState<readonly Finding[]>([]);
  const [notice, setNotice] = useState<[tone: 'good' | 'bad', text: string] | null>(null);
  /** The report's address, or empty while it is being made. */
  const [preview, setPreview] = useState<string | null>(null);
  const failed = ({ message }: Failure): void => setNotice(['bad', message]);
  useEffect(() => void ask<Finding[]>('findings', {}).then(setFindings, failed), [version]);

  const show = (): void => {
    setPreview('');
    ask<{ url: string }>('preview', {}).then(
      ({ url }) => setPreview(url),
      (failure: Failure) => {
        setPreview(null);
        failed(failure);
      },
    );
  };
  const edit = (finding: Finding): void => {
    select([...new Set([...finding.proofs.map(({ evidence }) => evidence), ...selected])]);
    write(finding);
  };
  const done = (saved: Saved | null): void => {
    write(null);
    select([]);
    setNotice(saved && ['good', [`Saved ${saved.id}.`, ...saved.notes].join(' ')]);
    if (saved && preview) show();
    document.getElementById('findings')?.scrollIntoView();
  };
  return (
    <Panel
      id="findings"
      title="Findings"
      tools={
        <div class="buttons">
          <button
            type="button"
            disabled={preview === ''}
            onClick={preview ? () => setPreview(null) : show}
          >
            {preview ? 'Close the preview' : preview === '' ? 'Writing it…' : 'Preview the report'}
          </button>
          <button type="button" disabled={draft !== null} onClick={() => write('new')}>
            New finding
          </button>
        </div>
      }
    >
      {notice && (notice[0] === 'bad' || !draft) && (
        <p class={`notice ${notice[0]}`}>{notice[1]}</p>
      )}
      {findings.length > 0 ? (
        <ol class="list">
          {findings.map((each) => (
            <Row key={each.id} finding={each} edit={draft ? undefined : () => edit(each)} />
          ))}
        </ol>
      ) : (
        !draft && <p class="quiet">None yet. Tick the rows that prove one, in the ledger below.</p>
      )}
      {draft && (
        <FindingForm
          finding={draft === 'new' ? null : draft}
          evidence={selected}
          select={select}
          done={done}
        />
      )}
      {preview && <iframe class="preview" title="The report" sandbox="" src={preview} />}
    </Panel>
  );
}
