// From a client's files to a first request, at a terminal and in a script.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { REMIT, run, scratch } from '../support/run.js';
import { openTerminal } from '../support/terminal.js';

const TABLE = 'Host,Statut,Owner\n127.0.0.1,Inclus,IT\n127.0.0.2,Exclu,Finance\n';
const LIST = 'In scope:\n*.acme.example\n\nPhase two:\npay.acme.example\nhr.acme.example\n';
const VALUES = {
  'authorizer.name': 'Security office',
  'authorizer.email': 'ciso@acme.example',
  'time_window.start': '2020-01-01T00:00Z',
  'time_window.end': '2099-01-01T00:00Z',
  'emergency_contact.name': 'Duty desk',
  'emergency_contact.phone': '+1 555 0100',
};

function folderWith(files) {
  const folder = scratch();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const remit = (...args) => run([...REMIT, ...args], { cwd: folder });
  return { folder, remit, roe: () => readFileSync(join(folder, 'acme/roe.yaml'), 'utf8') };
}

const hosts = (list) => list.map(({ host }) => host);

test('one command asks for what is missing, shows the scope, and authorizes', async () => {
  let requests = 0;
  const server = createServer((_, response) => response.end(`request ${++requests}\n`));
  await new Promise((listening) => server.listen(0, '127.0.0.1', listening));
  onTestFinished(() => server.close());
  const { folder, remit } = folderWith({ 'scope.csv': TABLE, 'signed.pdf': '%PDF-1.7' });
  const terminal = await openTerminal(REMIT, folder);
  const answer = async (question, typed) => {
    await terminal.shows(new RegExp(`${question}[^\\n]*\\s*$`));
    await terminal.type(`${typed}\n`);
  };
  await terminal.run('remit init acme --from scope.csv --attest signed.pdf');
  await answer('say which are in scope', 's');
  await answer('"Inclus".*\\nIn scope', 'i');
  await answer('"Exclu".*\\nIn scope', 'e');
  await answer('gave permission', 'Security office');
  await answer('email address', 'ciso@acme.example');
  await answer('testing start', '01/02/2020');
  await answer('01/02/2020.*\\nWhen may testing start', '2020-01-01T00:00Z');
  await answer('must it end', '2099-01-01T00:00Z');
  await answer('something breaks', 'Duty desk');
  await answer('phone number', '+1 555 0100');
  await terminal.shows(/Allowed +127.0.0.1\n.*Refused +127.0.0.2\n[\s\S]*Forbidden +dos, exfil/);
  await answer('Attest that', 'y');
  await terminal.shows(/Authorized acme/);
  const url = `http://127.0.0.1:${server.address().port}/`;
  expect((await remit('-C', 'acme', 'check', '127.0.0.2')).status).toBe(1);
  expect((await remit('-C', 'acme', 'check', url)).status).toBe(0);
  const proxied = await remit('-C', 'acme', 'exec', '--', 'curl', '-s', url);
  expect([proxied.stdout, requests]).toEqual(['request 1\n', 1]);
});

test('a script is told what to answer, and the same command then goes on', async () => {
  const { remit, roe } = folderWith({ 'scope.txt': LIST, 'signed.pdf': '%PDF-1.7' });
  const init = ['init', 'acme', '--from', 'scope.txt', '--attest', 'signed.pdf'];
  const first = await remit(...init);
  expect(first.status).toBe(1);
  expect(first.stderr).toMatch(/These 2 hosts are under "Phase two".*\n.*--answer 'Phase two=in'/);
  expect(first.stderr).toMatch(/--answer authorizer.name=/);
  expect(parse(roe()).signature_block).toBeUndefined();

  const answers = Object.entries({ ...VALUES, 'phase two': 'leave' });
  const second = await remit(...init, ...answers.flatMap((pair) => ['--answer', pair.join('=')]));
  expect(second.output).toMatch(/Authorized acme/);
  const { in_scope_targets, out_of_scope_targets, needs_review } = parse(roe());
  expect([hosts(in_scope_targets), out_of_scope_targets, needs_review]).toEqual([
    ['*.acme.example'],
    [],
    undefined,
  ]);
  expect((await remit(...init)).stderr).toMatch(/is signed. Run "remit amend"/);
});

test('a signer who is listed already, in any spelling, is not listed again', async () => {
  const { folder, remit } = folderWith({ 'scope.txt': 'acme.example', 'signed.pdf': '%PDF-1.7' });
  const list = join(folder, 'acme/allowed-authorizers');
  await remit('init', 'acme');
  writeFileSync(list, '  Security office <ciso@acme.example>\r\n');
  const answers = Object.entries(VALUES).flatMap((pair) => ['--answer', pair.join('=')]);
  const init = ['init', 'acme', '--from', 'scope.txt', '--attest', 'signed.pdf'];
  expect((await remit(...init, ...answers)).output).toMatch(/Authorized acme/);
  expect(readFileSync(list, 'utf8').match(/ciso@/g)).toHaveLength(1);
});

test('a missing document or a faulty answer is refused before anything is written', async () => {
  const { folder, remit } = folderWith({ 'scope.txt': LIST });
  for (const [flags, message] of [
    [['--attest', 'none.pdf'], /none.pdf/],
    [['--answer', 'Phase two=perhaps'], /does not end in =in/],
    [['--answer', 'time_window.end=06/07/2027'], /06\/07\/2027/],
  ]) {
    const { status, stderr } = await remit('init', 'acme', '--from', 'scope.txt', ...flags);
    expect([status, stderr]).toEqual([2, expect.stringMatching(message)]);
  }
  expect(existsSync(join(folder, 'acme'))).toBe(false);
});

test("an import into a draft keeps the template's rules and comments, and earlier entries", async () => {
  const { remit, roe } = folderWith({ 'a.txt': '10.0.0.0/24\n!10.0.0.5', 'b.txt': LIST });
  await remit('init', 'acme', '--type', 'internal');
  const template = parse(roe());
  const into = (...args) => remit('import', ...args, '--out', 'acme/roe.yaml');
  expect((await into('a.txt')).status).toBe(0);
  await into('b.txt');
  await into('b.txt', '--answer', 'Phase two=in');
  const draft = parse(roe());
  expect(draft.rules_of_engagement).toEqual(template.rules_of_engagement);
  expect(roe()).toContain('# forbidden_tools: [hydra]');
  expect(hosts(draft.in_scope_targets)).toEqual([
    '10.0.0.0/24',
    '*.acme.example',
    'pay.acme.example',
    'hr.acme.example',
  ]);
  expect([hosts(draft.out_of_scope_targets), draft.needs_review]).toEqual([
    ['10.0.0.5'],
    undefined,
  ]);
});

test('a new draft forbids what the template does', async () => {
  const { remit } = folderWith({ 'a.txt': 'a.test' });
  const { rules_of_engagement } = parse((await remit('import', 'a.txt')).stdout);
  expect(rules_of_engagement.forbidden).toEqual(['dos', 'exfil', 'socialeng']);
});
