import { useRef } from 'preact/hooks';
import { printable } from '../base/text.js';
import { chosen } from './dropping.js';
import type { Dropped } from './files.js';
import type { Sorted } from './kinds.js';

const LABELS = {
  bundle: 'Bundle',
  key: 'Your key',
  damaged: 'Damaged',
  unused: 'Not used',
  log: 'Log',
  checkpoint: 'Checkpoint',
} satisfies Record<Sorted['kind'], string>;

export function Chooser({ folder, add }: { folder?: true; add: (files: Dropped[]) => void }) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" onClick={() => input.current?.click()}>
        {folder ? 'Choose a folder' : 'Choose files'}
      </button>
      <input
        ref={input}
        type="file"
        hidden
        multiple
        {...{ webkitdirectory: folder }}
        onChange={({ currentTarget }) => {
          add(chosen(currentTarget.files ?? []));
          currentTarget.value = '';
        }}
      />
    </>
  );
}

export function FileList(props: { files: readonly Sorted[]; remove: (file: Sorted) => void }) {
  const rows = Object.keys(LABELS).flatMap((kind) => props.files.filter((it) => it.kind === kind));
  return (
    <div class="scroll">
      {rows.map((file) => (
        <div class="file" key={file}>
          <span class={`badge ${file.why ? 'warn' : 'plain'}`}>{LABELS[file.kind]}</span>
          <span>{printable(file.why ?? file.name)}</span>
          <button
            type="button"
            class="small"
            aria-label={`Remove ${printable(file.name)}`}
            onClick={() => props.remove(file)}
          >
            Remove
          </button>
        </div>
      ))}
    </div>
  );
}
