import type { Link, ScopeEntry } from '../model/authority.js';
import type { Account } from '../model/report.js';
import {
  type Block,
  blocks,
  bullets,
  facts,
  grid,
  heading,
  note,
  type Section,
  section,
  text,
} from './blocks.js';
import { notableEvents } from './conduct.js';
import { moment } from './words.js';

const ASSURANCE = {
  signed: 'Signed. A listed authorizer’s own key signed this exact text.',
  attested:
    'Attested. The tester signed, stating that a document of the client’s agrees to this. No key of the client’s signed it.',
} as const;

const link = (
  { record, time, roe, assurance, signer, key, attests }: Link,
  at: number,
): Block[] => [
  heading(at === 0 ? 'Original rules of engagement' : `Amendment ${at}`),
  facts({
    'In force from': `${moment(time)} UTC (record ${record})`,
    Assurance: ASSURANCE[assurance],
    Signer: signer,
    Key: { code: key },
    'ROE digest': { code: roe },
    Document: attests && { code: `${attests.file}\n${attests.sha256}` },
  }),
];

export const authorization = ({ authorizations, authority }: Account): Section =>
  section(
    'Chain of authorization',
    text(
      'The rules of engagement (ROE) say what may be tested, when and how. Each version names the one that it replaces, and each decision in the ledger names the version that it was made under.',
    ),
    authorizations.flatMap(link),
    authority.items.length && heading('Other changes of authority'),
    notableEvents(authority),
  );

const entries = (title: string, all: readonly ScopeEntry[]): Block[] =>
  blocks(
    all.length && heading(title),
    grid(
      ['Entry', 'Limits', 'Note'],
      all.map(({ host, limits, note }) => [{ code: host }, limits, note]),
    ),
  );

export const rules = ({ rules, authorizations }: Account): Section =>
  section(
    'Scope and rules',
    authorizations.length > 1 && text('These are the terms of the last amendment.'),
    entries('In scope', rules.in_scope),
    entries('Excluded', rules.out_of_scope),
    entries('Supporting hosts: used, and not tested', rules.supporting),
    heading('Enforced by Remit'),
    facts(Object.fromEntries(rules.enforced.map(({ name, value }) => [name, value]))),
    note(
      'These hold for traffic through the sandbox and the proxy. Rules on actions and tools go by what the tester declared and by the tool’s name: Remit does not judge what a request is for.',
    ),
    heading('Agreed in prose, and not enforced'),
    rules.prose.length > 0
      ? [
          text('Keeping these was up to the testers. No software checked them.'),
          bullets(...rules.prose),
        ]
      : text('The ROE lists no such rules.'),
  );
