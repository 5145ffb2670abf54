// What the bounty platforms' own APIs return.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { importScope } from '../../../dist/authoring/import/import.js';
import { ask, policyOf } from '../../support/policy.js';
import { scratch } from '../../support/run.js';

const folder = scratch();
const [ALL, APP, PAY] = ['*', 'app', 'pay'].map((label) => `${label}.acme.example`);

async function imported(...responses) {
  const paths = responses.map((_, at) => join(folder, `${at}.json`));
  for (const [at, path] of paths.entries()) writeFileSync(path, JSON.stringify(responses[at]));
  const { roe, questions, formats } = await importScope(paths);
  const { in_scope_targets, out_of_scope_targets, needs_review = [], rules } = roe;
  const policy = policyOf({ in_scope_targets, out_of_scope_targets });
  return {
    format: formats[0],
    allowed: [APP, PAY].filter((host) => ask(policy, host).allowed),
    asked: questions.map(({ key }) => key),
    blocking: needs_review.filter(({ blocks }) => blocks).map(({ text }) => text),
    rules,
  };
}

const scope = (asset_identifier, more) => ({
  id: '1',
  type: 'structured-scope',
  attributes: { asset_identifier, asset_type: 'URL', instruction: null, ...more },
});
const [YES, NO] = [true, false].map((said) => ({ eligible_for_submission: said }));
const link = (number) =>
  `https://api.example/v1/hackers/programs/acme/structured_scopes?page%5Bnumber%5D=${number}`;
const PAGES = [
  { data: [scope(ALL, YES)], links: { self: link(1), next: link(2) } },
  { data: [scope(PAY, NO)], links: { self: link(2), prev: link(1) } },
];
const hackerOne = (pay) => ({ data: [scope(ALL, YES), scope(PAY, pay)], links: {} });

const target = (name) => ({ name, category: 'website', uri: null });
const brief = (pay) => ({
  data: {
    brief: { name: 'Acme' },
    scope: [
      { name: 'Web', inScope: true, targets: [target(ALL)] },
      { name: 'Payments', targets: [target(PAY)], ...pay },
    ],
  },
});
const group = (id, in_scope) => ({
  type: 'target_group',
  attributes: { in_scope },
  relationships: { targets: { data: [{ type: 'target', id }] } },
});
const bugcrowd = (...groups) => ({
  data: { type: 'program', attributes: { name: 'Acme' } },
  included: [
    ...groups,
    ...[ALL, PAY].map((id) => ({ type: 'target', id, attributes: target(id) })),
  ],
});

const domain = (endpoint, value) => ({ endpoint, type: { value: 'Url' }, tier: { value } });
const intigriti = (tier) => ({
  name: 'Acme',
  domains: { content: [domain(ALL, 'Tier 2'), domain(PAY, tier)] },
});
const version = (createdAt, bountyTierId) => ({
  createdAt,
  content: {
    assetsAndGroups: [
      { name: ALL, typeId: 7, bountyTierId: 3 },
      { name: 'Payments', assets: [{ name: PAY, typeId: 1, bountyTierId }] },
    ],
  },
});

const YESWEHACK = { title: 'Acme', scopes: [{ scope: ALL, scope_type: 'web-application' }] };

test.each([
  ['hackerone', [hackerOne(NO)]],
  [
    'hackerone',
    [{ attributes: { name: 'Acme' }, relationships: { structured_scopes: hackerOne(NO) } }],
  ],
  ['hackerone', PAGES],
  ['hackerone', [PAGES]],
  ['bugcrowd', [brief({ inScope: false })]],
  ['bugcrowd', [bugcrowd(group(ALL, true), group(PAY, false))]],
  ['intigriti', [intigriti('Out Of Scope')]],
  ['intigriti', [{ assetsCollection: [version(2, 5), version(1, 3)] }]],
  ['yeswehack', [{ ...YESWEHACK, out_of_scope: [PAY] }]],
])('%s gives both sides (%#)', async (format, responses) => {
  const expected = { format, allowed: [APP], asked: [], blocking: [] };
  expect(await imported(...responses)).toMatchObject(expected);
});

test.each([
  ['in scope: (blank)', hackerOne({})],
  ['archived_at: 2026-01-01', hackerOne({ ...YES, archived_at: '2026-01-01' })],
  ['in scope: (blank)', brief({})],
  ['in scope: Out of scope', brief({ name: 'Out of scope', inScope: true })],
  ['in scope: (blank)', bugcrowd(group(ALL, true))],
  ['in scope: Paused', intigriti('Paused')],
  ['in scope: 9', { assetsCollection: [version(1, 9)] }],
])('a field that may bear on the side is asked about: %s', async (key, response) => {
  expect(await imported(response)).toMatchObject({ allowed: [APP], asked: [key], blocking: [PAY] });
});

test.each([
  ['page 2 of the scope', PAGES[0]],
  ['page 1 of the scope', PAGES[1]],
  ['the rest of the targets', brief({ inScope: false, targets: undefined, targets_url: '/t' })],
  ['the rest of the targets', bugcrowd(group(ALL, true), group(PAY, false), group('x', false))],
  ['the rest of the targets', YESWEHACK],
])('a response that lacks %s cannot be signed', async (text, response) => {
  expect((await imported(response)).blocking).toEqual([text]);
});

test('what testers must send is kept, and several programmes are refused', async () => {
  const programme = { ...YESWEHACK, out_of_scope: [], user_agent: 'acme-bounty' };
  expect((await imported(programme)).rules).toEqual(['user_agent: acme-bounty']);
  await expect(imported([programme, programme])).rejects.toThrow('holds 2 programmes');
});
