// The scope vectors that are web URLs, sent by curl through each door, and counted at the target.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Engagement } from '../support/engagement.js';
import { ADDRESS, startLab } from '../support/lab.js';
import { casesOf, SIGNABLE, scopeOf } from '../support/vectors.js';

const ON_WEB_PORT = /^https?:\/\/(?:\[[^\]]+\]|[\w.@-]+)(?::(?:8080|8443))?\//;
const CASES = SIGNABLE.flatMap(casesOf).filter(
  ([target, reason]) => reason !== 'malformed_target' && ON_WEB_PORT.test(target),
);
const SSH = SIGNABLE.flatMap(casesOf).filter(([target]) => /^[\w.]+:22$/.test(target));

let lab;
let engagement;

beforeAll(async () => {
  lab = await startLab();
  await lab.setName('*', [ADDRESS.app]);
  // SSH carries no name, so only an address can tell these hosts apart.
  for (const [at, [place]] of SSH.entries()) {
    await lab.setName(place.split(':')[0], [`198.51.100.${100 + at}`]);
  }
  engagement = await Engagement.authorized(scopeOf(...SIGNABLE), lab);
});
afterAll(() => lab?.stop());

const script = (flags) =>
  [
    ...CASES.map(
      ([url], at) => `curl -skg --path-as-is ${flags} -H 'X-Case: ${at}' '${url}' >/dev/null`,
    ),
    // Only the banner is wanted, and the service never hangs up.
    ...SSH.map(
      ([place]) =>
        `curl -sN -m 1 ${flags && `-p ${flags}`} telnet://${place} </dev/null | grep -q SSH && echo ${place} &`,
    ),
    'wait',
  ].join('\n');

async function arrived(running) {
  const { stdout } = await running;
  const web = (await lab.seen()).requests.map(({ headers }) => CASES[headers['x-case']][0]);
  return [...web, ...stdout.split('\n').filter(Boolean)].sort();
}

const targets = (cases) => cases.map(([target]) => target).sort();
const ALLOWED = targets([...CASES, ...SSH].filter(([, reason]) => reason === 'ok'));

test('with no gate, every one arrives', async () => {
  expect(await arrived(lab.outside(script('')))).toEqual(targets([...CASES, ...SSH]));
});

test('through the sandbox', async () => {
  expect(await arrived(engagement.sh(script('')))).toEqual(ALLOWED);
});

test.each(['http', 'socks5h'])('through the proxy, as %s', async (scheme) => {
  const proxy = await engagement.proxy();
  const got = await arrived(lab.outside(script(`-x ${scheme}://127.0.0.1:${proxy.port}`))).finally(
    proxy.end,
  );
  expect(got).toEqual(ALLOWED);
});

test('a port that is excluded on one name is closed to every name that shares its address', async () => {
  const shared = await Engagement.authorized(
    { in_scope_targets: ['*.shared.test'], out_of_scope_targets: ['fragile.shared.test:22'] },
    lab,
  );
  const banner = 'head -c 3 </dev/tcp/sturdy.shared.test/22';
  expect((await shared.sh(banner)).stdout).toBe('SSH');
  await lab.settle();
  await lab.seen();
  const direct = await shared.sh(
    'getent hosts sturdy.shared.test >&2; head -c 3 </dev/tcp/fragile.shared.test/22',
  );
  expect([direct.stdout, (await lab.seen()).packets.app]).toEqual(['', 0]);
  const { stdout, stderr } = await shared.sh(`getent hosts fragile.shared.test >&2; ${banner}`);
  expect([stdout, stderr]).toEqual(['', expect.stringContaining('by fragile.shared.test:22')]);
});
