// A user's program. scripts/check-package compiles and runs it against an installed Remit.
import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { decide, openEngagement, parseTarget, RefusedError, readDraft } from 'remit-harness';

const { policy } = readDraft('in_scope_targets: ["*.acme.example"]');
const reasonFor = (text: string) =>
  decide(policy, { target: parseTarget(text) }, { now: Date.now() }).reason;
assert.equal(reasonFor('https://app.acme.example/'), 'ok');
assert.notEqual(reasonFor('https://other.example/'), 'ok');

// @ts-expect-error A reason is one of a closed set, and would pass here if it had become `any`.
reasonFor('other.example') satisfies number;

// Nothing is authorized there, so nothing is sent.
const remit = await openEngagement('engagement');
await assert.rejects(remit.fetch('http://127.0.0.1:9/'), RefusedError);
await remit.close();

const schema = createRequire(import.meta.url)('remit-harness/roe.schema.json');
assert.ok(schema.properties.in_scope_targets);
assert.ok(createRequire(import.meta.url)('remit-harness/ledger.schema.json').$schema);
