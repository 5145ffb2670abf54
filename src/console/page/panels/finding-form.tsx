// It is no dialog, so that rows can be read and ticked meanwhile, and Stop stays in reach.
import type { TargetedEvent } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Finding } from '../../../casework/evidence/finding.js';
import { ask, type Failure } from '../client.js';
import { inWords } from '../format.js';
import { toggled } from '../parts.js';

const SEVERITIES: Finding['severity'][] = ['critical', 'high', 'medium', 'low', 'info'];
const STATUSES: Finding['status'][] = ['open', 'confirmed', 'fixed', 'accepted', 'false_positive'];
const PROSE = [
  ['description', 'Description'],
  ['steps', 'Steps to reproduce'],
  ['impact', 'Impact'],
  ['fix', 'Fix'],
  ['retest_notes', 'Notes on the retest'],
] as const;

const valuesOf = (finding: Finding | null) => ({
  title: finding?.title ?? '',
  severity: finding?.severity ?? '',
  cvss: finding?.cvss?.vector ?? '',
  cwe: String(finding?.cwe ?? ''),
  status: finding?.retest?.result === 'pending' ? '' : (finding?.status ?? 'open'),
  targets: finding?.locations.join('\n') ?? '',
  marks: finding?.marks?.join('\n') ?? '',
  description: finding?.description ?? '',
  steps: finding?.steps ?? '',
  impact: finding?.impact ?? '',
  fix: finding?.fix ?? '',
  retest_notes: finding?.retest_notes ?? '',
  design: finding?.design ?? false,
});

type Values = ReturnType<typeof valuesOf>;

/** So that an edit leaves alone what a colleague has changed in other fields meanwhile. */
function changes(was: Values, now: Values): Partial<Values> {
  const changed = Object.entries(now).filter(
    ([name, value]) => value !== was[name as keyof Values],
  );
  const rated = now.severity === '' ? { severity: undefined, cvss: now.cvss } : {};
  return { ...Object.fromEntries(changed), ...rated } as Partial<Values>;
}

const pictureOf = (file: File): Promise<{ name: string; bytes: string }> =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () =>
      resolve({ name: file.name, bytes: `${reader.result}`.split(',')[1] ?? '' });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  });

export interface Saved {
  readonly id: string;
  readonly notes: readonly string[];
}

interface Props {
  /** Null for a new one. */
  readonly finding: Finding | null;
  readonly evidence: readonly number[];
  readonly select: (items: readonly number[]) => void;
  readonly done: (saved: Saved | null) => void;
}

export function FindingForm({ finding, evidence, select, done }: Props) {
  const [values, setValues] = useState(valuesOf(finding));
  const [files, setFiles] = useState<readonly File[]>([]);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string | null>(null);
  const title = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    title.current?.focus();
    const warn = (event: Event): void => event.preventDefault();
    addEventListener('beforeunload', warn);
    return () => removeEventListener('beforeunload', warn);
  }, []);
  const field = (name: Exclude<keyof Values, 'design'>) => ({
    value: values[name],
    onInput: ({ currentTarget: { value } }: { currentTarget: { value: string } }) =>
      setValues((last) => ({ ...last, [name]: value })),
  });
  const attach = (more: FileList | null | undefined): void => setFiles([...files, ...(more ?? [])]);

  async function submit(event: TargetedEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    const cited = finding?.proofs.map((proof) => proof.evidence) ?? [];
    try {
      const form = {
        id: finding?.id,
        ...changes(valuesOf(finding), values),
        evidence: evidence.filter((item) => !cited.includes(item)),
        removeEvidence: cited.filter((item) => !evidence.includes(item)),
        pictures: await Promise.all(files.map(pictureOf)),
      };
      done(await ask<Saved>('finding', form));
    } catch (failure) {
      setError((failure as Failure).message);
      setBusy(false);
    }
  }

  const name = finding ? `Edit ${finding.id}` : 'New finding';
  return (
    <form
      class="stack finding-form"
      aria-label={name}
      onSubmit={submit}
      onPaste={({ clipboardData }) => {
        if (!clipboardData?.getData('text/plain')) attach(clipboardData?.files);
      }}
    >
      <h3>{name}</h3>
      <div class="fields">
        <label>
          Title
          <input ref={title} required {...field('title')} />
        </label>
      </div>
      <div class="fields">
        <label>
          Severity
          <select required={!values.cvss} {...field('severity')}>
            <option value="">By its CVSS</option>
            {SEVERITIES.map((each) => (
              <option key={each}>{each}</option>
            ))}
          </select>
        </label>
        <label>
          Status
          <select {...field('status')}>
            {finding?.retest?.result === 'pending' && <option value="">not retested</option>}
            {STATUSES.map((each) => (
              <option key={each} value={each}>
                {inWords(each)}
              </option>
            ))}
          </select>
        </label>
        <label class="double">
          CVSS vector
          <input spellcheck={false} {...field('cvss')} />
        </label>
        <label>
          CWE
          <input {...field('cwe')} />
        </label>
      </div>
      <div class="fields prose">
        {PROSE.filter(([each]) => each !== 'retest_notes' || finding?.retest).map(
          ([each, label]) => (
            <label key={each}>
              {label}
              <textarea rows={4} placeholder="Markdown" {...field(each)} />
            </label>
          ),
        )}
        <label>
          Hosts or URLs, one to a line
          <textarea
            placeholder="By default, those of the evidence"
            spellcheck={false}
            required={evidence.length === 0 && !values.design}
            {...field('targets')}
          />
        </label>
        <label>
          Text to mark in the evidence, one to a line
          <textarea spellcheck={false} {...field('marks')} />
        </label>
      </div>
      <div class="tick">
        Evidence
        {evidence.map((item) => (
          <button
            key={item}
            type="button"
            class="small"
            aria-label={`Remove evidence ${item}`}
            onClick={() => select(toggled(evidence, item))}
          >
            {item} ×
          </button>
        ))}
        <span class="quiet">Tick rows in the ledger to add them.</span>
      </div>
      <div class="tick">
        <label class="tick">
          Screenshots
          <input
            type="file"
            multiple
            accept="image/png,image/jpeg,image/gif"
            onChange={({ currentTarget }) => {
              attach(currentTarget.files);
              currentTarget.value = '';
            }}
          />
        </label>
        {files.map((file, at) => (
          <button
            key={at}
            type="button"
            class="small"
            aria-label={`Remove ${file.name}`}
            onClick={() => setFiles(files.filter((each) => each !== file))}
          >
            {file.name} ×
          </button>
        ))}
        <span class="quiet">Or paste one. A picture goes into the report unmasked.</span>
      </div>
      <label class="tick">
        <input
          type="checkbox"
          checked={values.design}
          onChange={() => setValues({ ...values, design: !values.design })}
        />
        A design finding, which needs no traffic
      </label>
      {error && (
        <p class="notice bad" role="alert">
          {error}
        </p>
      )}
      <div class="buttons">
        <button type="button" onClick={() => done(null)}>
          Discard
        </button>
        <button type="submit" class="primary" aria-busy={busy}>
          Save finding
        </button>
      </div>
    </form>
  );
}
