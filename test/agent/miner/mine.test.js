import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { attribute } from '../../../dist/agent/miner/attribute.js';
import { mine } from '../../../dist/agent/miner/mine.js';
import { findEngagement } from '../../../dist/base/engagement.js';
import { answerProposal } from '../../../dist/control/approvals/approvals.js';
import { Toolbox } from '../../../dist/doors/toolbox/toolbox.js';
import { Engagement, NO_DNS, UNLIMITED } from '../../support/engagement.js';
import { jsonLines, scratch } from '../../support/run.js';
import { startTarget } from '../../support/target.js';
import { clinic } from './clinic-app.js';
import { shop } from './shop-app.js';

let engagement;
let toolbox;
let hosts;
beforeAll(async () => {
  engagement = await Engagement.authorized({
    ...UNLIMITED,
    in_scope_targets: ['127.0.0.1', 'app.acme.test'],
  });
  hosts = engagement.write('hosts', '127.0.0.1 app.acme.test\n');
  const options = { door: 'mine', actor: 'person', resolver: NO_DNS[1], hosts };
  toolbox = await Toolbox.open(findEngagement(engagement.folder), options);
});
afterAll(() => toolbox.close());

const serve = (files) =>
  startTarget(({ url }, response) => {
    const file = files[url];
    if (typeof file === 'function') return file(response);
    const type = /\.(?:js|map)$/.test(url) ? 'text/javascript' : 'text/html';
    response.writeHead(file === undefined ? 404 : 200, {
      'content-type': type,
      'content-encoding': 'gzip',
    });
    response.end(gzipSync(file ?? ''));
  });

async function bundled({ head, files }, options) {
  const folder = scratch();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const { outputFiles } = await build({
    ...options,
    entryPoints: [join(folder, 'main.js')],
    nodePaths: [join(import.meta.dirname, '../../../node_modules')],
    outdir: join(folder, 'js'),
    bundle: true,
    splitting: options.format === 'esm',
    write: false,
  });
  return {
    '/': `${head}<script type=module src=/js/main.js></script>`,
    ...Object.fromEntries(
      outputFiles.map(({ path, text }) => [`/${relative(folder, path)}`, text]),
    ),
  };
}

const APPS = { shop, clinic };

test.each([
  ['shop', { format: 'esm', minify: false, sourcemap: false }],
  ['shop', { format: 'esm', minify: true, sourcemap: true }],
  ['shop', { format: 'iife', minify: true, sourcemap: false }],
  ['clinic', { format: 'esm', minify: true, sourcemap: false }],
  ['clinic', { format: 'esm', minify: false, sourcemap: true }],
])(
  '%s built with %j: each endpoint is found, under its own host',
  async (name, options) => {
    const vendor = await startTarget(undefined, '127.0.0.2');
    const app = APPS[name](vendor.url);
    const files = await bundled(app, options);
    const site = await serve(files);
    const { endpoints, unread } = await mine(toolbox, [site.url]);
    const planted = app.planted
      .trim()
      .split(/\n\s*/)
      .map((line) =>
        line.replace(' /', ` ${site.url}/`).replace(/ ws:\/(?!\/)/, ` ws://${site.place}/`),
      );
    const lineOf = ({ method, url }) => `${method} ${url}`;
    const found = endpoints.map(lineOf);
    const own = endpoints.filter(
      ({ host, via }) => host === '127.0.0.1' && !['script', 'map'].includes(via),
    );
    expect({
      unread,
      missed: planted.filter((line) => !found.includes(line)),
      misattributed: own.map(lineOf).filter((line) => !planted.includes(line.replace(/\?.*/, ''))),
    }).toEqual({ unread: [], missed: [], misattributed: [] });
    expect(site.requests.map(({ url }) => url).sort()).toEqual(Object.keys(files).sort());
    expect(vendor.connections).toBe(0);
    await fetch(endpoints.find(({ host }) => host === '127.0.0.2').url);
    expect(vendor.connections).toBe(1);
  },
  60_000,
);

test.each([
  ['//geo.vendor.example/v1/city', 'geo.vendor.example'],
  ['/api//geo.vendor.example/v1/city', 'geo.vendor.example'],
  ['/proxy/https://vendor.com', 'vendor.com'],
  ['\\\\geo.vendor.example/x', 'geo.vendor.example'],
  ['https://app.acme.test@vendor.example/', 'vendor.example'],
  ['https://\ue000.acme.test/x', null],
  ['/engine.io', 'app.acme.test'],
  ['/files//report.zip', 'app.acme.test'],
  ['/go?to=//vendor.example/', 'app.acme.test'],
  ['https://empty.invalid', undefined],
  ['javascript:void(0)', undefined],
])('%s belongs to %s', (text, host) => {
  expect(attribute(text, 'https://app.acme.test/')?.host).toBe(host);
});

test('a script that cannot be parsed is reported, and the others are still read', async () => {
  const map = {
    sources: ['../src/old.ts'],
    sourcesContent: ["const p: string = '/retired'; fetch(p)"],
  };
  const site = await serve({
    '/': ['good', 'deep', 'long', 'broken', 'loop', 'pack']
      .map((name) => `<script src=/${name}.js></script>`)
      .join(''),
    '/good.js': `fetch('/good')\n//# sourceMappingURL=data:application/json;base64,${btoa(JSON.stringify(map))}`,
    '/deep.js': `x=${'['.repeat(500_000)}${']'.repeat(500_000)}`,
    '/long.js': `x=${'['.repeat(2100)}${']'.repeat(2100)}`,
    '/broken.js': 'function (',
    '/loop.js':
      'function f(a){return f(a+a)+f(a)};var p=q,q=p;fetch(f("x"));fetch(p);class A extends A{};new A().x();for(;;);',
    '/pack.js': 'n.u=e=>"c/"+e+"."+{7:"ab"}[e]+".js",n.p="/"',
    '/c/7.ab.js': 'fetch("/lazy")',
  });
  const { endpoints, unread } = await mine(toolbox, [site.url]);
  expect(unread.map(({ url, why }) => `${url.slice(site.url.length)} ${why}`)).toEqual([
    expect.stringMatching(/^\/deep.js nested/),
    expect.stringMatching(/^\/long.js nested/),
    expect.stringMatching(/^\/broken.js not a script/),
  ]);
  expect(endpoints.filter(({ via }) => via === 'fetch').map(({ url }) => url)).toEqual(
    ['/good', '/retired', '/lazy'].map((path) => site.url + path),
  );
}, 60_000);

test('a base that is set at run time is unknown, and never the target', async () => {
  const scripts = [
    "let b = ''; window.set = (x) => { b = x }; fetch(b + '/p1')",
    "const c = { base: '' }; Object.assign(c, window.REMOTE); fetch(c.base + '/p2')",
    "fetch((window.API || '') + '/p3')",
    "const a = axios.create(); a.interceptors.request.use((c) => { c.baseURL = pick(); return c }); a.get('/p4')",
    "const a = axios.create(); Object.assign(a.defaults, { baseURL: pick() }); a.get('/p5')",
    "axios.create(window.OPTIONS).get('/p6')",
    "window.sdk.get('/p7')",
    "let u = '/p8'; u = window.HOST + u; fetch(u)",
  ];
  const site = await serve({ '/': scripts.map((each) => `<script>{${each}}</script>`).join('') });
  const { endpoints } = await mine(toolbox, [site.url]);
  expect(endpoints.map(({ url, host }) => [url, host])).toEqual(
    scripts.map((_, at) => [`{}/p${at + 1}`, null]),
  );
}, 60_000);

test('for an agent at L2, each fetch waits for its own approval', async () => {
  const { folder } = await Engagement.authorized({
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { max_autonomy: 'L2' },
  });
  const agent = await Toolbox.open(findEngagement(folder), {
    door: 'mine',
    actor: 'agent',
    resolver: NO_DNS[1],
  });
  onTestFinished(() => agent.close());
  const site = await serve({ '/': '<script src=/a.js></script>', '/a.js': 'fetch("/x")' });
  expect((await mine(agent, [site.url])).unread).toMatchObject([{ proposal: expect.any(Number) }]);
  expect(site.connections).toBe(0);
  const wait = (id) => answerProposal(agent.engagement, id, 'approved', { why: 'agreed' });
  expect((await mine(agent, [site.url], { wait })).endpoints.at(-1)).toMatchObject({
    url: `${site.url}/x`,
    standing: 'in_scope',
  });
}, 60_000);

test('the command lists, flags siblings, records skips and keeps to its limits', async () => {
  const vendor = await startTarget(undefined, '127.0.0.2');
  const site = await serve({
    '/': `<a href=/a>a</a><a href=/logout>out</a><a href=/away>b</a>
      <script>fetch('https://billing.acme.test/x'); fetch(z + '/y\\x1b[2J')</script>`,
    '/a': `<base href="${vendor.url}/v/"><script src=s.js></script><script>fetch('based')</script><a href="//app.acme.test/far">c</a>`,
    '/away': (response) => response.writeHead(302, { location: `${vendor.url}/sso` }).end(),
  });
  const url = site.url.replace('127.0.0.1', 'app.acme.test');
  const run = (...flags) => engagement.remit('mine', ...NO_DNS, '--hosts', hosts, ...flags);
  const { stdout, stderr } = await run(url, '--json', '--depth', '1');
  expect(
    Object.fromEntries(jsonLines(stdout).map((each) => [each.url, each.standing])),
  ).toMatchObject({
    [`${url}/logout`]: 'in_scope',
    'https://billing.acme.test/x': 'sibling',
    [`${vendor.url}/v/based`]: 'other',
    [`${vendor.url}/sso`]: 'other',
    '{}/y\x1b[2J': 'unknown',
  });
  expect(stderr).toContain("billing.acme.test shares the target's domain");
  expect([site.requests.map((each) => each.url), vendor.connections]).toEqual([
    ['/', '/a', '/away'],
    0,
  ]);
  expect((await engagement.must('skips')).stdout).toMatch(/billing\.acme\.test +out_of_scope/);

  const limited = await run(url, '--all', '--max-pages', '1');
  expect(limited.stdout).toContain('{}/y\\u001b[2J');
  expect(limited.stderr).toContain('over the limit on pages');
  expect((await run(vendor.url)).stderr).toContain('[out_of_scope]');
  expect(vendor.connections).toBe(0);
  await expect(mine(toolbox, ['app.acme.test'])).rejects.toThrow('not an http or https URL');
}, 60_000);

test('a partial result says so and exits 1, and files are not counted as endpoints', async () => {
  const names = Array.from({ length: 30 }, (_, at) => `/s${at}.js`);
  const site = await serve({
    '/': `${[...names, '/broken.js'].map((name) => `<script src=${name}></script>`).join('')}`,
    '/broken.js': 'function (',
    '/whole': '<a href=/dead>x</a><img src=/a.png><script src=/a.js></script>',
    '/a.js': 'fetch("/x"); say("/not/used")\n//# sourceMappingURL=a.js.map',
  });
  const partial = await engagement.remit('mine', ...NO_DNS, site.url);
  expect([partial.status, partial.stdout]).toEqual([1, '']);
  expect(partial.stderr).toMatch(/and 27 more: status 404\n.*broken.js: not a script/);
  expect(partial.stderr).toMatch(/ 0 endpoints.*This result is partial/s);

  const whole = await engagement.remit('mine', ...NO_DNS, `${site.url}/whole`);
  expect([whole.status, whole.stdout]).toEqual([0, `${site.url}/dead\n${site.url}/x\n`]);
  expect(whole.stderr).toMatch(/2 endpoints.*3 static files, and 1 URL-like string/s);
  expect(whole.stderr).not.toContain('partial');
}, 60_000);

test.each([
  [3, 0],
  [2, 1],
])(
  'one unknown request site beside %i known ones is counted, and the exit status is %i',
  async (known, status) => {
    const site = await serve({
      '/': `<script>fetch(later());${"fetch('/x');".repeat(known)}</script>`,
    });
    const result = await engagement.remit('mine', ...NO_DNS, site.url);
    expect([result.status, result.stdout]).toEqual([status, `${site.url}/x\n`]);
    expect(result.stderr).toContain(`could not be worked out at 1 of ${known + 1} request sites`);
    expect(result.stderr.includes('This result is partial')).toBe(status === 1);
  },
  60_000,
);

test('scripts in which no request is found give a partial result', async () => {
  const site = await serve({ '/': '<script src=/a.js></script>', '/a.js': 'load(later())' });
  expect((await mine(toolbox, [site.url])).complete).toBe(false);
}, 60_000);
