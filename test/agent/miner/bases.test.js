// Each case is one way in which a built app comes by its API's base, or its chunks.
import { transformSync } from 'esbuild';
import { expect, test, vi } from 'vitest';
import { attribute } from '../../../dist/agent/miner/attribute.js';
import { readMarkup } from '../../../dist/agent/miner/documents.js';
import { Linked } from '../../../dist/agent/miner/linked.js';
import { sightingsIn } from '../../../dist/agent/miner/sightings.js';
import { parseUnit } from '../../../dist/agent/miner/syntax.js';

const SITE = 'https://app.test';

function mined(html, ...scripts) {
  const url = `${SITE}/deep/link`;
  const page = { url, ...readMarkup(html, url) };
  const units = scripts.map((text, at) =>
    parseUnit({ id: `${at}`, url: `${SITE}/ui/static/js/${at}.js`, text }),
  );
  return sightingsIn(new Linked(page, units)).sightings.flatMap(({ text, method, via }) => {
    const place = via !== 'string' && attribute(text, page.base);
    return place ? `${method} ${place.url.replace(SITE, '')}` : [];
  });
}

test.each([
  ['<base href=/ui/>', "document.head.querySelector('base')?.getAttribute('href') || ''", '/ui/'],
  ['<base href=/ui/>', "document.getElementsByTagName('base')[0].href", '/ui/'],
  [
    `<meta name=a:b content=${btoa('/v2/')}>`,
    `atob(document.querySelector('meta[name="a:b"]').content)`,
    '/v2/',
  ],
  ['', "document.querySelector('meta[name=api]')?.getAttribute('content') ?? '/v1/'", '/v1/'],
  ['<p id=app data-api-root=/v3/>x', "document.getElementById('app').dataset.apiRoot", '/v3/'],
  [
    '<script id=c type=application/json>{"a":{"b":"//vendor.test/"}}</script>',
    "JSON.parse(document.getElementById('c').textContent).a.b",
    'https://vendor.test/',
  ],
  ['', "document.getElementById('later').dataset.api", '{}'],
])('%s with %s gives the base %s', (html, code, base) => {
  expect(mined(html, `fetch((${code}) + 'users')`)).toEqual([`GET ${base}users`]);
});

test("webpack's modules are followed across chunks, below a public path worked out at run time", () => {
  const runtime = `(() => {
    var table = { 1(m, e, r) { r('api').get('/users'); r.n(r(7))()('/old') } };
    function r(id) { var m = { exports: {} }; table[id](m, m.exports, r); return m.exports }
    r.u = (id) => 'static/js/async/' + id + '.js';
    r.p = script.src.replace(/\\/[^/]+$/, '/') + '../../';
    r.e('lazy'); other.e('no');
  })()`;
  const chunk = `(self.chunks = self.chunks || []).push([[2], {
    api(m, e, r) { r.d(e, { get: () => get }); const get = (path) => fetch('/api' + path) },
    7(m) { m.exports = (path) => fetch(path, { method: 'POST' }) },
  }])`;
  expect(mined('', runtime, chunk)).toEqual([
    'GET /ui/static/js/async/lazy.js',
    'GET /api/users',
    'POST /old',
  ]);
});

const VUE = `
  class R { constructor(v) { this.__v_isRef = true; this._rawValue = v } }
  class C { constructor(f, s) { this.__v_isRef = true; this.setter = s; this.effect = this } }
  function make(v) { return v?.__v_isRef ? v : new R(v) }
  export function ref(v) { return make(v) }
  export function computed(f) { return new C(f) }
  export function define(id, setup) { function use() { pinia._s.has(id) || build(id, setup); return pinia._s.get(id) } use.$id = id; return use }`;

test.each([
  [
    "() => { const s = ref({ root: '/app/' }); return { context: computed(() => ({ base: s.value.root + 'rest' })) } }",
    '/app/rest',
  ],
  [
    "{ state: () => ({ root: '/app/' }), getters: { context: (s) => ({ base: s.root + 'rest' }) } }",
    '/app/rest',
  ],
  [
    "() => { const b = ref('/rest'); return { set(v) { b.value = v }, context: computed(() => ({ base: b.value })) } }",
    '{}/rest',
  ],
])('the store %s gives wrappers in other chunks the base %s', (store, base) => {
  const found = mined(
    '',
    VUE,
    `import { ref, computed, define } from './0.js';
     export const use = define('root', ${store});
     const send = ({ method, baseURL, url }) => axios.request({ method, baseURL, url });
     export const call = (context, method, url) => send({ method, baseURL: context.base, url });`,
    `import { use, call } from './1.js';
     const drop = (context, id) => call(context, 'DELETE', '/users/' + id);
     button.onclick = (event) => drop(use().context, event.id);`,
  ).filter((line) => line.startsWith('DELETE'));
  expect(found).toContain(`DELETE ${base}/users/{}`);
  expect(found.filter((line) => line[7] !== base[0])).toEqual([]);
});

test.each([
  ["fetch('/types/' + (later || 'a.ts'))", ['GET /types/{}', 'GET /types/a.ts']],
  ["axios.create({ baseURL: '/api' }).get(later || '/me')", ['GET /api/{}', 'GET /api/me']],
  ["fetch((later || '/api') + '/me')", ['GET {}/me', 'GET {}/api/me']],
  ["fetch(later || '/me')", ['GET {}/me']],
  ["let id = ''; fetch('/projects/' + id + '/tables')", ['GET /projects/{}/tables']],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is a script's text
  ["let id = ''; fetch(`/projects/${id}/tables`)", ['GET /projects/{}/tables']],
])('%s has a hole only where a part is unknown', (code, endpoints) => {
  expect(mined('', code)).toEqual(endpoints);
});

test('a wrapper with thousands of callers loses none of its paths', () => {
  const callers = Array.from({ length: 6000 }, (_, at) => `get('/items/all/n${at}')`);
  const found = mined('', `const get = (path) => fetch('/api' + path); ${callers.join(';')}`);
  expect(new Set(found).size).toBe(6000);
});

function searched(text) {
  const url = `${SITE}/`;
  return sightingsIn(
    new Linked({ url, ...readMarkup('', url) }, [parseUnit({ id: '0', url, text })]),
  );
}
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at)).join();

test.each([
  ["fetch('/api/users/' + later()); fetch('/')", [true, true]],
  ["fetch(later()); fetch('/' + later()); fetch(later() + '/users')", [false, false, false]],
  [
    "const get = (path) => fetch(path); get('/a'); get(later()); get(later())",
    [true, false, false],
  ],
  ["fetch('/api' + later()); fetch('/api/v2/' + later())", [false, false]],
  ["function api(base) { fetch(base + '/a'); fetch(base + '/b') } api('/x')", [true, true]],
  ["cache.get(key); cache.get(a + '/' + b); fetch('data:,x')", []],
])('the request sites of %s are worked out: %j', (code, known) => {
  expect([...searched(code).sites.values()]).toEqual(known);
});

test.each([
  [10, true, []],
  [2100, false, [expect.stringContaining('more callers')]],
])('after %i other callers, a long chain is followed or is said to be cut', (count, found, why) => {
  const { sightings, cut } = searched(`const get = (path) => fetch('/api' + path);
    const a = (path) => get(path), b = (path) => a(path), c = (path) => b(path);
    c('/far'); ${times(count, (at) => `get('/n${at}')`)}`);
  expect(sightings.some(({ text }) => text === '/api/far')).toBe(found);
  expect(cut.map((each) => each.why)).toEqual(why);
});

test.each([
  ['32 paths', `[${times(32, (at) => `'/n${at}'`)}]`, false],
  ['33 paths', `{${times(33, (at) => `k${at}: '/n${at}'`)}}`, true],
  ['a new path after 128 entries', `[${times(128, () => "'/same'")}, '/last']`, true],
])(
  'a table of %s that is read by an unknown key is whole, or is said to be cut',
  (_, table, lost) => {
    const code = `const table = ${table}, path = table[later()];`;
    expect(searched(`${code} fetch(path)`).cut).toEqual(
      lost ? [{ id: '0', why: expect.stringContaining('a table') }] : [],
    );
    expect(searched(`${code} show(path); fetch('/x')`).cut).toEqual([]);
  },
);

test('a search that runs out of time keeps what it has found, and says so', () => {
  const url = `${SITE}/`;
  const text = Array.from({ length: 100 }, (_, at) => `fetch('/api/n${at}')`).join(';');
  const linked = new Linked({ url, ...readMarkup('', url) }, [parseUnit({ id: '0', url, text })]);
  let now = 0;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => now++);
  const { sightings, late } = sightingsIn(linked, 120);
  clock.mockRestore();
  expect([late, sightings[0].text]).toEqual([true, '/api/n0']);
  expect(sightings.length).toBeLessThan(100);
});

test("the callers of a framework's function are not followed where they say nothing of the URL", () => {
  const many = (make) => Array.from({ length: 300 }, (_, at) => make(at)).join(';');
  const text = `const get = (path) => fetch('/api/' + path);
    function emit(name, event) { ${many((at) => `get('n${at}/' + event.id)`)} }
    ${many(() => "emit('click', later())")}`;
  const url = `${SITE}/`;
  const linked = new Linked({ url, ...readMarkup('', url) }, [parseUnit({ id: '0', url, text })]);
  const { sightings, cut } = sightingsIn(linked);
  expect([sightings.filter(({ via }) => via === 'fetch').length, cut]).toEqual([300, []]);
});

test.each([
  ['/app', '/app/api/users'],
  ['::base::', '/api/users'],
])('a helper that joins its arguments puts the base %s before a path', (base, url) => {
  const code = String.raw`
    const join = (...parts) => ['', ...parts].join('/').replace(/\/+$/g, '').replace(/\/+/g, '/');
    const meta = () => { var t; return (t = document.querySelector('meta[name=base]').content) != null ? t : '' };
    const parse = (value = meta()) => value === '::base::' ? '' : join(value);
    const root = parse(), format = (path, base = root) => join(base, path);
    fetch(format('api/users'))`;
  expect(mined(`<meta name=base content=${base}>`, code)).toEqual([`GET ${url}`]);
});

test('a method is read through a spread that was compiled for older browsers', () => {
  const source = `const send = (path, options) => fetch(path, { ...options, credentials: 'include' });
    send('/api/users', { method: 'PUT' })`;
  const { code } = transformSync(source, { target: 'es2017', minify: true });
  expect(mined('', code)).toEqual(['PUT /api/users']);
});
