// An engagement with something for every section, in which `said` passes each text from elsewhere.
import { findEngagement } from '../../../dist/base/engagement.js';
import { Vault } from '../../../dist/casework/evidence/vault.js';
import { appendVersion } from '../../../dist/casework/evidence/versions.js';
import { withLedger } from '../../../dist/ledger/open.js';
import { wholeBody } from '../../../dist/records/content.js';
import { Engagement } from '../../support/engagement.js';
import { decision } from '../../support/fill-ledger.js';

/** No detector would take these for secrets, so only an item's class keeps them out. */
export const RESTRICTED = 'the quiet heron';
export const REDACTED = 'the plain otter';
export const PUBLIC = 'the open badger';
export const PASSWORD = 'Tr0ub4dor-planted';

export const inLedger = (engagement, work) => {
  const found = findEngagement(engagement.folder);
  return withLedger(found, (ledger) => work(found, ledger));
};

export async function reported(said = (text) => text) {
  const engagement = await Engagement.authorized({
    in_scope_targets: [
      '*.lab.test',
      'app.lab.test',
      'https://shop.acme.test/cart',
      'https://shop.acme.test/admin',
      { host: '192.0.2.0/24', ports: [22] },
    ],
    out_of_scope_targets: [{ host: '192.0.2.9', reason: said('Card data') }],
    rules: [said('Do not read customer records.')],
  });
  await inLedger(engagement, async (_, ledger) => {
    const { roe } = ledger.control.findLast(({ type }) => type === 'authorization');
    const time = new Date().toISOString();
    const scope_ref = `app.lab.test::probe::${time}`;
    const decide = (fields) => ledger.record(decision({ roe, ...fields }));
    const record = await decide({ scope_ref, rule: '*.lab.test', tool: said('curl') });
    await decide({ host: 'shop.acme.test', rule: 'https://shop.acme.test/cart' });
    const asked = { door: 'check', stage: 'ask', advisory: true, tool: undefined };
    await decide({ ...asked, host: '192.0.2.1', port: 22, rule: '192.0.2.0/24' });
    const refusal = { reason: 'out_of_scope', role: undefined, rule: null };
    await decide({ ...refusal, host: 'ads.test', message: said('ads.test is not in scope.') });
    await decide({ ...refusal, ...asked, host: 'cdn.test' });
    const skip = { type: 'skip', host: 'old.lab.test', reason: 'dead', by: 'person' };
    await ledger.record({ ...skip, note: said('No answer in three days') });
    const details = Buffer.from(JSON.stringify({ command: ['tool', RESTRICTED] }));
    const proposal = await ledger.write((turn) =>
      turn.append(
        {
          ...{ type: 'proposal', actor: 'agent', action: 'exploit', targets: ['app.lab.test'] },
          ...{ roe, expires: time, details_digest: '' },
        },
        details,
      ),
    );
    await ledger.record({ type: 'rejection', proposal, who: 'lead', why: said('Not today') });
    await ledger.record({ type: 'distress', host: 'app.lab.test', state: 'halted' });
    await ledger.record({ type: 'stop', why: said(`We saw password=${PASSWORD}`) });
    await ledger.record({ type: 'hold', why: said('Counsel asked') });

    const vault = await Vault.open(ledger);
    const item = (text, about) =>
      vault.add({ kind: 'file', name: 'proof', body: wholeBody(Buffer.from(said(text))) }, about);
    const copied = await item(RESTRICTED, { class: 'restricted' });
    await item(REDACTED, { class: 'redacted', redacts: copied });
    const uncopied = await item(`Cited as it is: password=${PASSWORD}`, { class: 'restricted' });
    const open = await item(PUBLIC, { class: 'public' });
    const finding = (id, title, severity, evidence, fields) => ({
      ...{ id, kind: 'finding', title: said(title), host: 'app.lab.test', severity },
      ...{ locations: [said('https://app.lab.test/admin?next=[1]')], status: 'open' },
      ...{ description: said('It answers anyone.'), steps: said('1. Ask.\n2. Read.') },
      ...{ impact: said('Orders can be read.'), fix: said('Require a session.') },
      proofs: evidence.map((each) => ({ evidence: each, record, scope_ref })),
      ...{ created: time, updated: time, ...fields },
    });
    const cvss = { vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N', score: 7.5 };
    const past = { disclosure: { agreed_publication_date: '2020-01-01' } };
    const future = { disclosure: { agreed_publication_date: '2999-01-01' }, locations: [] };
    const findings = [
      finding('F-1', 'Version banner', 'low', [uncopied], future),
      finding('F-2', 'Open admin page', 'high', [copied, open], { cwe: 306, cvss, ...past }),
      finding('F-3', 'Mistaken', 'critical', [open], { status: 'false_positive', ...past }),
      finding('O-1', 'Stray bucket', 'critical', [], { kind: 'observation', ...past }),
    ];
    const left = { id: 'C-1', host: 'app.lab.test', kind: 'account', state: 'open' };
    await ledger.write((turn) => {
      for (const each of findings) appendVersion(ledger, turn, 'finding', each);
      appendVersion(ledger, turn, 'cleanup', { ...left, what: said('The user tester1') });
    });
  });
  return engagement;
}
