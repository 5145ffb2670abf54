import { hash } from 'node:crypto';
import { expect, test } from 'vitest';
import { Vault } from '../../../src/casework/evidence/vault.js';
import { withLedger } from '../../../src/ledger/open.js';
import { packContent, wholeBody } from '../../../src/records/content.js';
import { inForce } from '../../support/gate.js';
import { must, REMIT } from '../../support/run.js';

const file = (text) => ({ kind: 'file', name: 'a.txt', body: wholeBody(Buffer.from(text)) });

test('an item is checked against its digest whenever it is read', async () => {
  const { at } = await inForce();
  const id = await withLedger(at, async (ledger) => {
    const vault = await Vault.open(ledger);
    const swapped = await ledger.write((turn) => {
      const digest = ledger.keys.digestOfBytes(turn.next, packContent(file('first')));
      const record = { type: 'evidence', kind: 'file', class: 'restricted', digest };
      return turn.append(record, packContent(file('second')));
    });
    await expect(vault.get(swapped)).rejects.toThrow('does not match the digest');
    return vault.add(file('first'), { class: 'restricted' });
  });
  const show = async (...flags) => {
    const command = [...REMIT, '-C', at.folder, 'evidence', 'show', `${id}`, '--json', ...flags];
    return JSON.parse((await must(command)).stdout).sha256;
  };
  expect([await show(), await show('--masked')]).toEqual([hash('sha256', 'first'), null]);
});
