import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { DESCRIPTIONS } from '../../dist/authoring/key-descriptions.js';
import { roeTemplate } from '../../dist/authoring/templates.js';
import { TYPES } from '../../dist/policy/roe/schema.js';
import { readShape } from '../../dist/policy/roe/shape.js';
import { must, PROJECT, REMIT } from '../support/run.js';

const read = (...path) => readFileSync(join(PROJECT, ...path), 'utf8');
const file = read('dist/roe.schema.json');
const validate = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(file));
const faultsIn = (text) => (validate(parse(text) ?? {}) ? [] : validate.errors);

test('the file in the package is what the command prints', async () => {
  expect((await must([...REMIT, 'schema'])).stdout).toBe(file);
});

test('each key has a description, and each description a key', () => {
  const keys = new Set();
  JSON.parse(file, (name, value) => {
    if (name === 'properties') for (const key of Object.keys(value)) keys.add(key);
    return value;
  });
  expect([...keys].sort()).toEqual(Object.keys(DESCRIPTIONS).sort());
});

test.each(TYPES)('the %s template validates, also with its examples switched on', (type) => {
  const template = roeTemplate(type, 'ACME');
  expect(faultsIn(template)).toEqual([]);
  expect(faultsIn(template.replace(/^ {2}# /gm, '  '))).toEqual([]);
});

test("the manual's examples validate", () => {
  const examples = readdirSync(join(PROJECT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .flatMap((name) => [...read('docs', name).matchAll(/^```yaml\n(.*?)^```/gms)]);
  expect(examples.length).toBeGreaterThan(5);
  for (const [, text] of examples) expect(faultsIn(text), text).toEqual([]);
});

test.each([
  [true, 'in_scope_targets: app.acme.example'],
  [true, 'in_scope_targets: {host: a.example, ports: 443, methods: GET, x-ticket: 7}'],
  [true, 'out_of_scope_targets: [{host: a.example, except: b.a.example, ports: [80, 1-9]}]'],
  [true, '{engagement_id: 2026, type: Web, asset_owner: Acme, x-own: {any: [1]}}'],
  [true, 'delegates: [a@acme.example, {email: b@acme.example, name: }]'],
  [true, 'rules_of_engagement: {max_autonomy: L3, required_headers: {x-test: a}, rate: }'],
  [true, 'rules_of_engagement: {max_autonomy: l3, caps: {bytes: 2 GB}}'],
  [true, 'operator_may_add_supporting_hosts: No'],
  [true, 'evidence_rules: Keep it safe.'],
  [true, 'evidence_rules: [Keep it safe.]'],
  [true, `supersedes: SHA256:${'aB'.repeat(32)}`],
  [false, 'out_of_scope_target: [a.example]'],
  [false, 'in_scope_targets: [{host: a.example, port: 443}]'],
  [false, 'in_scope_targets: [{host: a.example, ports: }]'],
  [false, 'in_scope_targets: [{ports: 443}]'],
  [false, 'rules_of_engagement: {rate: {perhost: 1/s}}'],
  [false, 'rules_of_engagement: {max_autonomy: L5}'],
  [false, 'rules_of_engagement: {caps: {requests: 0}}'],
  [false, 'evidence_rules: {captur: false}'],
  [false, 'operator_may_add_supporting_hosts: perhaps'],
  [false, 'delegates: [nobody]'],
  [false, 'authorizer: Acme'],
  [false, 'type: webb'],
])('the schema and Remit both say %s of %s', (sound, text) => {
  expect(faultsIn(text).length === 0).toBe(sound);
  expect(readShape(parse(text)).diagnostics.length === 0).toBe(sound);
});
