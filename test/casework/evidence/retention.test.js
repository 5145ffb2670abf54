import { randomBytes } from 'node:crypto';
import { existsSync, rmSync } from 'node:fs';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { engagementAt } from '../../../src/base/engagement.js';
import { addCleanup, settleCleanup } from '../../../src/casework/evidence/cleanup.js';
import { readCleanup } from '../../../src/casework/evidence/cleanup-entry.js';
import {
  destroyItems,
  destroyOverdue,
  liftHold,
  placeHold,
} from '../../../src/casework/evidence/destroy.js';
import { Vault } from '../../../src/casework/evidence/vault.js';
import { closeEngagement, planClose } from '../../../src/casework/report/close.js';
import { Ledger } from '../../../src/ledger/ledger.js';
import { wholeBody } from '../../../src/records/content.js';
import { Engagement, fromNow } from '../../support/engagement.js';
import { foundIn, tracesOf } from '../../support/remains.js';

const DAY = 86_400_000;
const file = (bytes = randomBytes(40)) => ({ kind: 'file', name: 'a', body: wholeBody(bytes) });
const later = (days) => vi.useFakeTimers({ now: Date.now() + days * DAY, toFake: ['Date'] });
const anyWrite = (ledger) => ledger.record({ type: 'run_end', run: 0, status: 0 });
afterEach(() => vi.useRealTimers());

async function started(fields) {
  const engagement = await Engagement.authorized(fields);
  const open = async () => {
    const ledger = await Ledger.open(engagement.path('.remit'));
    onTestFinished(() => ledger.close());
    return ledger;
  };
  const ledger = await open();
  const vault = await Vault.open(ledger);
  const add = (name) => vault.add(file(), { class: name });
  const paths = engagementAt(engagement.folder);
  const close = async (at = ledger) => closeEngagement(paths, at, await planClose(paths, at));
  return { engagement, folder: engagement.folder, ledger, open, vault, add, close };
}

test('items destroyed in turns leave no byte, though another connection is open', async () => {
  const { folder, ledger, open } = await started();
  const other = await open();
  const event = { type: 'capture', kind: 'http', of: 0, digest: '' };
  const ids = await ledger.write((turn) =>
    Array.from({ length: 300 }, (_, at) =>
      turn.append(event, Buffer.alloc(20 + ((at * 37) % 700))),
    ),
  );
  for (const turn of [0, 1, 2]) {
    const some = ids.filter((id) => id % 3 === turn);
    const traces = await tracesOf(other.store, some);
    expect(foundIn(folder, traces)).toHaveLength(300);
    expect(await destroyItems(ledger, some, 'test')).toEqual(some);
    expect(foundIn(folder, traces)).toEqual([]);
    expect(await other.attachment(ids.find((id) => id % 3 === 2))).toEqual(
      turn === 2 ? null : expect.any(Buffer),
    );
  }
  await expect(destroyItems(ledger, [0])).rejects.toThrow('no evidence 0');
});

test('each class is unreadable from its date, and goes only when a command says so, with no roe.yaml', async () => {
  const evidence_rules = { destroy_restricted_by: fromNow(2 * 86_400), redacted_tail_days: 5 };
  const { engagement, folder, ledger, add, vault } = await started({ evidence_rules });
  const ids = [await add('restricted'), await add('redacted'), await add('public')];
  const traces = await tracesOf(ledger.store, ids);
  const readable = () => Promise.all(ids.map(async (id) => (await ledger.attachment(id)) !== null));
  rmSync(engagement.path('roe.yaml'));
  later(1);
  await anyWrite(ledger);
  expect(await readable()).toEqual([true, true, true]);
  later(2);
  expect(await readable()).toEqual([false, true, true]);
  await anyWrite(ledger);
  await expect(vault.classify(ids[0], 'public')).rejects.toThrow('restricted evidence is over');
  expect(foundIn(folder, traces)).toEqual(traces);
  await destroyOverdue(ledger);
  expect(foundIn(folder, traces)).toEqual(traces.slice(3));
  await expect(add('restricted')).rejects.toThrow('time for restricted evidence is over');
  later(3);
  expect(await readable()).toEqual([false, false, true]);
  await anyWrite(ledger);
  expect(foundIn(folder, traces)).toEqual(traces.slice(3));
  await destroyOverdue(ledger);
  await destroyOverdue(ledger);
  expect(foundIn(folder, traces)).toEqual(traces.slice(6));
  expect(await ledger.recordsOfType('destruction')).toMatchObject([
    { cause: 'overdue', class: 'restricted', count: 1 },
    { cause: 'overdue', class: 'redacted', count: 1 },
  ]);
});

test("a hold saves what is overdue, from another process's write and from the close", async () => {
  const { ledger, open, add, close } = await started();
  const id = await add('restricted');
  const unaware = await open();
  later(40);
  await placeHold(ledger, 'counsel');
  await anyWrite(unaware);
  await expect(destroyItems(ledger, [id])).rejects.toThrow('legal hold');
  expect(await close()).toMatchObject({ destroyed: 0, certificate: null });
  expect(await ledger.attachment(id)).not.toBeNull();
  await liftHold(ledger, 'settled');
  expect(await ledger.store.item(id)).toBeNull();
  expect(existsSync((await close()).certificate)).toBe(true);
  await expect(liftHold(ledger, 'again')).rejects.toThrow('no legal hold');
});

test('a close that dies before the erasing gives no certificate, and the next one finishes', async () => {
  const { engagement, folder, ledger, open, add, close } = await started();
  const traces = await tracesOf(ledger.store, [await add('restricted')]);
  vi.spyOn(ledger.store, 'scrub').mockRejectedValue(new Error('died'));
  await expect(close()).rejects.toThrow('died');
  expect(existsSync(engagement.path('evidence/destruction-certificate.txt'))).toBe(false);
  expect(foundIn(folder, traces)).toEqual(traces);

  const next = await open();
  expect(await close(next)).toMatchObject({ report: null, destroyed: 1 });
  expect(foundIn(folder, traces)).toEqual([]);
  const certificate = engagement.read('evidence/destruction-certificate.txt');
  await close(next);
  expect(engagement.read('evidence/destruction-certificate.txt')).toBe(certificate);
  expect(await next.recordsOfType('close', 'destruction')).toHaveLength(2);
});

test('the register numbers entries added at once, masks them, and settles all or none', async () => {
  const { ledger, open } = await started();
  const entry = {
    host: 'https://app.lab.test/x',
    kind: 'account',
    what: 'bob password=hunter2xyz',
  };
  await Promise.all([addCleanup(ledger, entry), addCleanup(await open(), entry)]);
  await expect(settleCleanup(ledger, ['C-1', 'C-9'], 'removed')).rejects.toThrow('C-9');
  await settleCleanup(ledger, ['c-2'], 'handed_over', 'told the desk');
  const entries = await readCleanup(ledger);
  expect(entries).toMatchObject([
    { id: 'C-1', host: 'app.lab.test', state: 'open' },
    { id: 'C-2', state: 'handed_over', note: 'told the desk' },
  ]);
  expect(JSON.stringify(entries)).not.toContain('hunter2xyz');
});
