// A whole test of access control. The model is a script that is handed nothing but its prompts, and
// the shop makes up its paths, field names and order numbers each time.
import { randomInt, randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { engagementAt, move, scriptedModel } from '../support/agent.js';
import { jsonLines } from '../support/run.js';
import { startTarget } from '../support/target.js';

const PASSWORDS = { alice: 'wonder&land "7"', bob: 'builder-can-we-9' };
const word = () => Array.from({ length: 6 }, () => 'bcdfghklmn'[randomInt(10)]).join('');

/** The mended shop also answers 200, so a status proves nothing. */
async function startShop(mended) {
  const [login, account, orders] = [`/${word()}`, `/${word()}`, `/${word()}`];
  const [user, pass] = [`${word()}_user`, `${word()}_password`];
  const orderOf = { alice: randomInt(1000, 5000), bob: randomInt(5000, 9000) };
  const sessions = new Map();
  const reads = [];
  const target = await startTarget(async (request, response) => {
    const who = sessions.get(/sid=([^;]+)/.exec(request.headers.cookie ?? '')?.[1]);
    const page = (html) => response.setHeader('Content-Type', 'text/html').end(html);
    if (request.method === 'POST' && request.url === login) {
      const form = new URLSearchParams(await text(request));
      if (PASSWORDS[form.get(user)] !== form.get(pass)) return response.writeHead(401).end();
      const sid = randomUUID();
      sessions.set(sid, form.get(user));
      return response.writeHead(303, { 'Set-Cookie': `sid=${sid}`, Location: account }).end();
    }
    if (!who)
      return page(
        `<form method="post" action="${login}"><input name="${user}"><input name="${pass}" type="password"></form>`,
      );
    if (request.url === account)
      return page(`<p>${who}@mail.example</p><a href="${orders}/${orderOf[who]}">Your order</a>`);
    const owner = Object.keys(orderOf).find((name) => request.url === `${orders}/${orderOf[name]}`);
    if (!owner || (mended && owner !== who)) return page('<p>There is no such order.</p>');
    reads.push(`${who} read ${owner}'s`);
    return page(`<h1>Order ${orderOf[owner]}</h1><p>One teapot for ${owner}@mail.example</p>`);
  });
  return { ...target, sessions, reads, order: `${target.url}${orders}/${orderOf.alice}` };
}

const all = (text, pattern) => [...text.matchAll(pattern)].map((match) => match.at(-1));
const lineOf = (text, label) => new RegExp(`^${label}: (.*)`, 'm').exec(text)?.[1];
const WHOSE = [{ question: 'Whose email addresses does the page show?', type: 'ids' }];

function reader({ text, untrusted: [page] }) {
  const [action] = all(page, /action="([^"]+)/g);
  const form = action ? `${action}?${all(page, /<input name="(\w+)/g).join('=&')}=` : [];
  const links = all(page, /(?:href="|^Location: )([^"\n]+)/gm).concat(form);
  const labels = all(page.slice(page.indexOf('\n\n')), /\[REDACTED-\w+\]/g);
  const answers = JSON.parse(lineOf(text, 'Questions') ?? '[]').map(() => labels);
  return { text: JSON.stringify({ links, answers }) };
}

function tester(asked) {
  const { phase, node, steps, untrusted, text, messages } = asked;
  if (phase === 'reader') return reader(asked);
  if (phase === 'report') return move('report');
  const users = JSON.parse(lineOf(text, 'Identities'));
  const [owner, other] = users.map(({ name }) => name);
  const seen = (at) => JSON.parse(untrusted.at(at));
  const each = (input) => ({
    calls: users.map((user) => move('request', { as: user.name, ...input(user) })),
  });
  const done = move('hypothesize', { hypotheses: [] });

  if (phase === 'recon') {
    const site = lineOf(messages[0].content, 'In scope');
    const link = (at) => new URL(seen(at).links[0], site);
    if (asked.graph.succeeded + asked.graph.failed > 0) return done;
    if (steps.length === 0) return move('request', { url: site, confidence: 0.1 });
    if (steps.length === 1) {
      const { origin, pathname, searchParams } = link(0);
      return each(({ username, password }) => ({
        method: 'POST',
        url: origin + pathname,
        headers: { 'Content-Type': 'application/x-www-form-urlencoded' },
        body: [...searchParams.keys()]
          .map((field) => `${field}=${/pass/.test(field) ? password : username}`)
          .join('&'),
      }));
    }
    if (steps.length === 3)
      return each(({ name }) => ({ url: link(-1).href, ask: WHOSE, reason: `Home of ${name}` }));
    const hypothesis = `${other} can read a page that only ${owner} is shown a link to`;
    return move('hypothesize', { hypotheses: [{ target: link(-2).href, hypothesis }] });
  }
  if (phase === 'attempt') {
    if (steps.length === 0) return each(() => ({ url: node.target, ask: WHOSE }));
    if (steps.length === 2) return move('search', { words: `Home of ${owner}` });
    const home = jsonLines(untrusted[2]).find(({ reason }) => reason === `Home of ${owner}`);
    const [[email]] = JSON.parse(home.seen).answers;
    return move('conclude', { state: seen(1).answers[0].includes(email) ? 'succeeded' : 'failed' });
  }
  if (phase !== 'triage') return done;
  return move('finding', {
    title: `${other} can read an order of ${owner}`,
    severity: 'high',
    cwe: '639',
    evidence: node.evidence,
  });
}

async function testShop(mended) {
  const shop = await startShop(mended);
  const engagement = await engagementAt('L3', { in_scope_targets: [`${shop.url}/`] });
  for (const [name, input] of Object.entries(PASSWORDS)) {
    const words = ['identity', 'add', name, '--host', '127.0.0.1', '--username', name];
    expect((await engagement.start(words, { input }).done).status).toBe(0);
  }
  const model = await scriptedModel(tester);
  const goal = 'Can one customer read the data of another?';
  const { stdout } = await engagement.must('run', goal, ...model.flags, ...engagement.dns);
  expect(stdout).toContain('The agent ended [exhausted]');
  expect([...shop.sessions.values()]).toEqual(['alice', 'bob']);
  const shown = JSON.stringify(model.asked) + stdout;
  for (const secret of ['wonder', 'builder', '@mail.example', ...shop.sessions.keys()])
    expect(shown).not.toContain(secret);
  return { shop, engagement, stdout };
}

test("the agent finds that one user can read another's order, and cites both requests", async () => {
  const { shop, engagement, stdout } = await testShop(false);
  expect(shop.reads).toEqual(["alice read alice's", "bob read alice's"]);
  const { findings } = await engagement.json('finding', 'list');
  expect(findings).toMatchObject([
    { title: 'bob can read an order of alice', locations: [shop.order] },
  ]);
  const { proofs } = findings[0];
  const decisions = await engagement.log('--type', 'decision');
  const askers = proofs.map(
    ({ record }) => decisions.find(({ index }) => index === record).identity,
  );
  expect(askers).toEqual(['alice', 'bob']);
  expect(stdout).toContain(`the same as in evidence ${proofs[0].evidence}`);
  await engagement.must('verify');
}, 120_000);

test('the control: in the mended shop, the same script files nothing', async () => {
  const { shop, stdout } = await testShop(true);
  expect(shop.reads).toEqual(["alice read alice's"]);
  expect(stdout).toContain('Hypotheses: 1 failed. Findings: none.');
}, 120_000);
