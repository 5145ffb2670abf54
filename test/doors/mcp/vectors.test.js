import { expect, onTestFinished, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { ADDRESS, startLab } from '../../support/lab.js';
import { overStdio } from '../../support/mcp.js';
import { casesOf, SIGNABLE, scopeOf } from '../../support/vectors.js';

const CASES = SIGNABLE.flatMap(casesOf);
const SERVED = /^https?:\/\/(?:\[[^\]]+\]|[\w.@-]+)(?::(?:8080|8443))?\//;
const SENT = CASES.filter(([url, reason]) => reason !== 'malformed_target' && SERVED.test(url));

test('the scope vectors pass through check, and only the allowed ones arrive', async () => {
  const lab = await startLab();
  onTestFinished(() => lab.stop());
  await lab.setName('*', [ADDRESS.app]);
  const rules_of_engagement = { max_autonomy: 'L3' };
  const roe = { ...scopeOf(...SIGNABLE), rules_of_engagement };
  const { call, client } = await overStdio(await Engagement.authorized(roe, lab));
  const checked = [];
  for (let at = 0; at < CASES.length; at += 100) {
    const targets = CASES.slice(at, at + 100).map(([target]) => target);
    checked.push(...(await call('check', { targets })).results);
  }
  expect(checked.map(({ target, reason }) => [target, reason])).toEqual(CASES);

  const arrived = async () =>
    (await lab.seen()).requests.map(({ headers }) => SENT[headers['x-case']][0]);
  await lab.seen();
  const answers = [];
  for (const [at, [url]] of SENT.entries()) {
    const { outcome, reason } = await call('http_request', { url, headers: { 'X-Case': `${at}` } });
    answers.push([url, reason ?? outcome]);
  }
  await client.close();
  expect(answers).toEqual(SENT);
  expect(await arrived()).toEqual(SENT.filter(([, reason]) => reason === 'ok').map(([url]) => url));

  const refused = [...SENT.entries()].filter(([, [, reason]]) => reason !== 'ok');
  await lab.outside(
    refused.map(([at, [url]]) => `curl -skg --path-as-is -H 'X-Case: ${at}' '${url}'`).join('\n'),
  );
  expect(await arrived()).toEqual(refused.map(([, [url]]) => url));
});
