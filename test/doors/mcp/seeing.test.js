// What a model can see, find again and file over MCP.
import { expect, test } from 'vitest';
import { engagementAt } from '../../support/agent.js';
import { overStdio } from '../../support/mcp.js';
import { startTarget } from '../../support/target.js';

const LABEL = /\[REDACTED-[\da-f]{6}\]/g;
const LINES = Array.from({ length: 5000 }, (_, n) => `line ${n}`).join('\n');

async function opened() {
  const target = await startTarget((request, response) => {
    const [, page, who] = request.url.split('/');
    if (page === 'long') response.end(LINES);
    else if (page === 'echo') response.end(`<p>${request.url} ${request.headers['x-try']}</p>`);
    else response.end(`<b id="7">${who}@mail.example</b> {"password":"tr0ub4dor"}`);
  });
  const engagement = await engagementAt('L3');
  const { call } = await overStdio(engagement);
  const get = (path, more) => call('http_request', { url: target.url + path, ...more });
  return { target, engagement, call, get };
}

test("a model gets a person's labels, its own input back, and no way to test a password", async () => {
  const { engagement, call, get } = await opened();
  const [ann, again, bob] = [await get('/a/ann'), await get('/b/ann'), await get('/a/bob')];
  const [label] = ann.content.match(LABEL);
  expect(ann.content).toContain(`<b id="7">${label}</b> {"password":"[REDACTED]"}`);
  expect(again.content.match(LABEL)).toEqual([label]);
  expect(bob.content).not.toContain(label);
  const forPerson = await engagement.json('evidence', 'show', `${ann.evidence}`, '--masked');
  expect(forPerson.text.match(LABEL)).toEqual([label, expect.any(String)]);

  const [path, marker] = ['/echo/?token=zq8x7w6v5u4t', 'probe9f8e7d6c5b4a3f2e1d'];
  expect((await get(path, { headers: { 'X-Try': marker } })).content).toContain(
    `<p>${path} ${marker}</p>`,
  );

  const found = async (search) =>
    (await call('read_evidence', { search })).items.map(({ id }) => id);
  expect(await found(label)).toEqual([again.evidence, ann.evidence]);
  expect(await found(`GET /A/ ${label}`)).toEqual([ann.evidence]);
  expect(await found('tr0ub4dor')).toEqual([]);

  await engagement.must('evidence', 'redact', `${ann.evidence}`);
  const [copy] = (await call('read_evidence')).items;
  const { items } = await call('read_evidence', { id: copy.id });
  expect([copy.class, items[0].content.match(LABEL)]).toEqual(['redacted', null]);
});

test('all of a long answer can be read, and a search says where to start', async () => {
  const { call, get } = await opened();
  const { evidence: id, left_out } = await get('/long');
  let whole = '';
  for (let offset = 0; offset !== null; ) {
    const { items, next } = await call('read_evidence', { id, offset });
    whole += items[0].content.replace(/^<untrusted.*\n|\n<\/untrusted>$/g, '');
    offset = next;
  }
  expect([left_out > 0, whole.endsWith(LINES)]).toEqual([true, true]);
  const [{ offset }] = (await call('read_evidence', { search: '4321' })).items;
  expect(whole.slice(offset, offset + 200)).toContain('line 4321');
});

test('a finding is placed where its evidence is, and never at a guess', async () => {
  const { target, call, get } = await opened();
  const add = (title, items, more) =>
    call('add_finding', {
      title,
      severity: 'low',
      evidence: items.map((i) => i.evidence),
      ...more,
    });
  const placesOf = ({ finding }) => finding.content.split('\n').slice(2, -1);
  const [login, order] = [await get('/login/x'), await get('/orders/2?full=1')];
  expect(await add('Two', [login, order])).toMatchObject({
    outcome: 'invalid',
    message: expect.stringContaining('Say which has the weakness with "target"'),
  });
  const url = `${target.url}/orders/2`;
  expect(placesOf(await add('Two', [login, order], { target: url }))).toEqual([url]);
  expect(placesOf(await add('One', [order]))).toEqual([url]);
  const ran = await call('run_command', { command: ['curl', '-s', `${target.url}/c/x`] });
  expect(placesOf(await add('Command', [ran]))).toEqual(['127.0.0.1']);
});
