import { counted } from '../../base/text.js';
import type { LedgerRecord } from '../../records/events.js';
import type { VaultEvent } from '../../records/evidence-events.js';

export function describeVaultRecord(record: LedgerRecord<VaultEvent>): string {
  const by = `by ${record.operator}`;
  switch (record.type) {
    case 'capture':
      return record.kind === 'http'
        ? `captured request ${record.of}, answered ${record.status ?? 'with nothing'}`
        : `captured the command and output of run ${record.of}${record.status === undefined ? ' so far' : ''}`;
    case 'evidence':
      return record.redacts === undefined
        ? `${record.class} evidence added ${by}`
        : `redacted copy of evidence ${record.redacts} made ${by}`;
    case 'classification':
      return `evidence ${record.item} classified ${record.class} ${by}`;
    case 'reveal':
      return `evidence ${record.item} shown with its secrets to ${record.operator}`;
    case 'destruction':
      return `${counted(record.count, 'item')} destroyed ${by} (${record.why ?? record.cause})`;
    case 'restore':
      return `restored ${by} from a backup of ${record.as_of}, with ${counted(record.restricted, 'restricted item')}`;
    case 'hold':
    case 'hold_lifted':
      return `legal hold ${record.type === 'hold' ? 'placed' : 'lifted'} ${by}: ${record.why}`;
    case 'finding':
    case 'cleanup':
    case 'service':
    case 'node':
      return `${record.id} saved ${by}`;
  }
}
