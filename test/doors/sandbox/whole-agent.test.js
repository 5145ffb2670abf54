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
  ask model -H "x-api-key: $MODEL_KEY" https://${MODEL}/v1/messages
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

test.each(['L1', 'L2', 'L3'])('at %s the model is reached unopened', async (level) => {
  if (level !== 'L1') await engagement.amend(at(level));
  await lab.seen();
  const { stdout, stderr } = await engagement.sh(AGENT, '--agent', '--env', 'MODEL_KEY=k3y');
  const seen = await lab.seen();
  expect(stdout, stderr).toMatch(/^model 200 .*Issuer:CN ?= ?lab$/m);
  expect(seen.requests[0].headers['x-api-key']).toBe('k3y');
  expect(stderr).toMatch(/model\.vendor\.test .*1 unopened connection/);
  if (level !== 'L3') return expect(seen.packets.app).toBe(0);
  expect(stdout).toMatch(/^target 200 .*Issuer:.*Remit/im);
  const stages = (await engagement.log())
    .filter(({ host }) => host === MODEL)
    .map(({ stage, type }) => stage ?? type);
  expect(new Set(stages)).toEqual(
    new Set(['lookup', 'resolution', 'connect', 'passthrough', 'stream_end']),
  );
});

test("another server name on the model's connection reaches nothing", async () => {
  const script = `for name in billing.lab.test ads.vendor.test; do
    curl -sk -m 20 --connect-to ::${MODEL}: https://$name/; done`;
  await lab.outside(script);
  expect(hostsOf(await lab.seen())).toEqual(['billing.lab.test', 'ads.vendor.test']);
  await engagement.sh(script, '--agent');
  expect(await lab.seen()).toMatchObject({ requests: [], serverNames: [] });
});

test.each([
  ['app.lab.test', '', []],
  ['app.lab.test', '', ['--passthrough']],
  ['billing.lab.test', '', []],
  ['a.dyn.lab.test', 'getent hosts a.dyn.lab.test;', []],
])("%s at the model's address is not reached unopened: %s %s", async (name, first, flags) => {
  await lab.setName(name, [MODEL_ADDRESS]);
  const script = `${first} curl -sk -m 20 -H 'Host: ${name}' https://${MODEL}/`;
  await lab.outside(script);
  expect(hostsOf(await lab.seen())).toEqual([name]);
  const { stderr } = await engagement.sh(script, '--agent', ...flags);
  expect(await lab.seen()).toMatchObject({ requests: [], serverNames: [] });
  expect(stderr).toMatch(/refused +model\.vendor\.test/);
  await lab.setName(name, [ADDRESS.api]);
});

test("one command of an agent's has its supporting hosts opened", async () => {
  const { stdout } = await engagement.sh(AGENT, '--agent', '--tool-call');
  expect(stdout).toMatch(/^model 200 .*Issuer:.*Remit/im);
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

test.each([{ host: `https://${MODEL}/v1/` }, { host: MODEL, methods: ['GET'] }])(
  "a supporting host with a rule is opened, and so may share a target's address: %j",
  async (entry) => {
    await lab.setName('app.lab.test', [MODEL_ADDRESS]);
    await engagement.amend({ ...at('L3'), supporting_hosts: [{ ...entry, reason: 'sign-in' }] });
    expect((await engagement.sh(AGENT, '--agent')).stdout).toMatch(/^model 200 .*Issuer:.*Remit/im);
  },
);
