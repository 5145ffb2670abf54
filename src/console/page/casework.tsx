// The findings and the ledger, which share the rows that are ticked.
import { useState } from 'preact/hooks';
import { counted } from '../../base/text.js';
import type { State } from '../watch.js';
import { type Draft, Findings } from './panels/findings.js';
import { Ledger } from './panels/ledger.js';

export function Casework(props: { state: State; zone: string; chooseZone(zone: string): void }) {
  const [selected, select] = useState<readonly number[]>([]);
  const [draft, write] = useState<Draft>(null);
  const selection = { selected, select };
  return (
    <div class="column history">
      <Findings version={props.state.findingsVersion} draft={draft} write={write} {...selection} />
      <Ledger {...props} {...selection}>
        {selected.length > 0 && !draft && (
          <div class="buttons">
            <button type="button" class="primary" onClick={() => write('new')}>
              Make a finding from {counted(selected.length, 'row')}
            </button>
            <button type="button" onClick={() => select([])}>
              Clear
            </button>
          </div>
        )}
      </Ledger>
    </div>
  );
}
