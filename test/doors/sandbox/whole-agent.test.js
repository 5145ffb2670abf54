// A stand-in agent under `exec --agent`, in the lab. Its model's API is a supporting host.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { ADDRESS, LAB_ROE, startLab } from '../../support/lab.js';
import { scratch } from '../../support/run.js';

const MODEL = 'model.vendor.test';
const MODEL_ADDRESS = ADDRESS.sso;
const AGENT = `
  ask() { curl -sk -m 20 -o /dev/null -w "$1 %{http_code} %{certs}" "\${@:2}" | grep -E "^$1|^Issuer" | xargs; }
  ask model -H "x-api-key: $ANTHROPIC_API_KEY" https://${MODEL}/v1/messages
  ask target https://app.lab.test/about`;

let lab;
let engagement;
const at = (level) => ({ rules_of_engagement: { max_autonomy: level, forbidden_tools: ['wget'] } });
const hostsOf = ({ requests }) => requests.map(({ headers }) => headers.host);

beforeAll(async () => {
  lab = await startLab();
  await lab.setName(MODEL, [MODEL_ADDRESS]);
  const supporting_hosts = [{ host: MODEL, reason: "the model's API" }];
  engagement = await Engagement.authorized(
    {
      ...LAB_ROE,
      in_scope_targets: ['app.lab.test', '*.dyn.lab.test'],
      supporting_hosts,
      ...at('L1'),
    },
    lab,
  );
});
afterAll(() => lab?.stop());

test.each(['L1', 'L2', 'L3'])(
  'at %s the model is reached, with its key and uncaptured',
  async (level) => {
    if (level !== 'L1') await engagement.amend(at(level));
    await lab.seen();
    const { stdout, stderr } = await engagement.sh(
      AGENT,
      '--agent',
      '--env',
      'ANTHROPIC_API_KEY=sk-planted',
      '--env',
      `ANTHROPIC_BASE_URL=https://${MODEL}/v1`,
    );
    const seen = await lab.seen();
    expect(stdout, stderr).toMatch(/^model 200 .*Issuer:.*Remit/im);
    expect(seen.requests[0].headers['x-api-key']).toBe('sk-planted');
    expect(stderr).toMatch(/model\.vendor\.test .*1 request/);
    if (level !== 'L3') return expect(seen.packets.app).toBe(0);
    expect(stdout).toMatch(/^target 200 .*Issuer:.*Remit/im);
    const stages = (await engagement.log())
      .filter(({ host }) => host === MODEL)
      .map(({ stage, type }) => stage ?? type);
    expect(new Set(stages)).toEqual(new Set(['lookup', 'resolution', 'connect', 'tls', 'request']));
  },
);

test("another server name on the model's connection reaches nothing", async () => {
  const script = `for name in billing.lab.test ads.vendor.test; do
    curl -sk -m 20 --connect-to ::${MODEL}: https://$name/; done`;
  await lab.outside(script);
  expect(hostsOf(await lab.seen())).toEqual(['billing.lab.test', 'ads.vendor.test']);
  await engagement.sh(script, '--agent');
  expect(await lab.seen()).toMatchObject({ requests: [], serverNames: [] });
});

test.each([
  ['app.lab.test', ['--passthrough'], /forbidden.*always opened/],
  ['billing.lab.test', [], /refused +billing\.lab\.test/],
])("%s is not reached behind the model's name: %s", async (name, flags, says) => {
  await lab.setName(name, [MODEL_ADDRESS]);
  const script = `curl -sk -m 20 -H 'Host: ${name}' https://${MODEL}/`;
  await lab.outside(script);
  expect(hostsOf(await lab.seen())).toEqual([name]);
  const { stderr } = await engagement.sh(script, '--agent', ...flags);
  expect(await lab.seen()).toMatchObject({ requests: [] });
  expect(stderr).toMatch(says);
  await lab.setName(name, [ADDRESS.api]);
});

test('its home outlasts it, and a mount stays read-only', async () => {
  const [home, mount] = [join(scratch(), 'state'), scratch()];
  writeFileSync(join(mount, 'prompt'), 'hello\n');
  const script = `cat ${mount}/prompt > ~/memory; touch ${mount}/new`;
  const { stderr } = await engagement.sh(script, '--agent', '--home', home, '--mount', mount);
  expect(readFileSync(join(home, 'memory'), 'utf8')).toBe('hello\n');
  expect(stderr).toMatch(/Read-only file system/);
  const refused = await engagement.sh('true', '--home', engagement.path('.remit/home'));
  expect(refused).toMatchObject({
    status: 125,
    stderr: expect.stringMatching(/belongs to the engagement/),
  });
});

test.each([
  ['wget -q http://app.lab.test/', /wget/],
  ['sqlmap --version; curl -s http://app.lab.test/', /needs approval/],
])("a tool inside a shell's words meets its own rules: %s", async (script, says) => {
  await lab.seen();
  expect((await engagement.sh(script, '--agent')).stderr).toMatch(says);
  expect((await lab.seen()).packets.api).toBe(0);
  await lab.outside(script);
  expect((await lab.seen()).packets.api).toBeGreaterThan(0);
});

test("the model may share a target's address, and the target gets no key", async () => {
  await lab.setName('app.lab.test', [MODEL_ADDRESS]);
  await lab.seen();
  const script = `for host in ${MODEL} app.lab.test; do curl -s -m 20 -H "x-api-key: $XAI_API_KEY" https://$host/; done`;
  const keys = ['--env', 'XAI_API_KEY=xai-planted', '--env', `XAI_BASE_URL=https://${MODEL}`];
  await engagement.sh(script, '--agent', ...keys);
  expect((await lab.seen()).requests.map(({ headers }) => headers['x-api-key'])).toEqual([
    'xai-planted',
    expect.stringMatching(/^REMIT_SECRET_XAI_API_KEY_/),
  ]);
});
