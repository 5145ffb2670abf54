// An item of evidence as the page shows it: masked, unless a person asks, which is recorded.
import { contentText, messageText } from '../casework/evidence/content-text.js';
import { maskedContent } from '../casework/evidence/masker.js';
import { Vault } from '../casework/evidence/vault.js';
import type { Ledger } from '../ledger/ledger.js';

export interface ShownItem {
  readonly parts: readonly (readonly [title: string, text: string])[];
  /** Why there are none. */
  readonly gone?: string;
}

export async function readItem(ledger: Ledger, id: number, reveal: boolean): Promise<ShownItem> {
  const { content: original, locked } = await (await Vault.open(ledger)).get(id);
  if (!original)
    return { parts: [], gone: `Evidence ${id} ${locked ? 'is past its date' : 'was destroyed'}.` };
  if (reveal) await ledger.record({ type: 'reveal', item: id });
  const content = reveal ? original : await maskedContent(ledger, original);
  const parts: [string, string][] =
    content.kind === 'http'
      ? [
          ['Request', messageText(content.request)],
          ['Response', content.response ? messageText(content.response) : '[no response]'],
        ]
      : [[content.kind === 'file' ? content.name : 'Command', contentText(content)]];
  return { parts: parts.map(([title, text]) => [title, text.replaceAll('\r\n', '\n')]) };
}
