// Each case is one way in which a URL reaches its client, as a bundle has it.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: they are scripts' texts
import { transformSync } from 'esbuild';
import { expect, test } from 'vitest';
import { attribute } from '../../../dist/agent/miner/attribute.js';
import { readMarkup } from '../../../dist/agent/miner/documents.js';
import { Linked } from '../../../dist/agent/miner/linked.js';
import { sightingsIn } from '../../../dist/agent/miner/sightings.js';
import { parseUnit } from '../../../dist/agent/miner/syntax.js';

const SITE = 'https://app.test';

function search(text) {
  const url = `${SITE}/b/ui/index.html`;
  const page = { url, ...readMarkup('', url) };
  const { sightings, sites } = sightingsIn(new Linked(page, [parseUnit({ id: '0', url, text })]));
  const found = sightings.flatMap(({ text, method, via }) => {
    const place = via !== 'string' && attribute(text, url);
    return place ? `${via === 'inferred' ? '~' : ''}${method} ${place.url.replace(SITE, '')}` : [];
  });
  return { found: [...new Set(found)].sort().join(', '), sites: [...sites.values()] };
}

const ANGULAR = `class Http { jsonp() { return 'JSONP_CALLBACK' } static ɵfac = (t) => new (t || Http)() }`;
const VUE = `function p(key, value) { current.provides[key] = value }
  function i(key, fallback, factory) { return current.provides[key] }`;

test.each([
  [
    "a React context, a component's props and its state",
    `const C = R.createContext({}), read = () => ({ base: '/b' });
     const P = ({ root }) => { const [c] = R.useState(read); return R.jsx(C.Provider, { value: { a: c.base + root } }) };
     R.jsx(P, { root: '/api' }); fetch(R.useContext(C).a + '/me')`,
    'GET /b/api/me',
  ],
  [
    "Vue's provide and global properties",
    `${VUE} const K = Symbol(); app.provide(K, axios.create({ baseURL: '/b' })); p('c', '/c');
     app.config.globalProperties.$http = axios.create({ baseURL: '/d' });
     i(K).get('/one'); fetch(i('c') + '/two'); x = { methods: { m() { this.$http.put('/three') } } }`,
    'GET /b/one, GET /c/two, PUT /d/three',
  ],
  [
    "Angular's injector, in a constructor and in a field",
    `${ANGULAR} class Token {} const BASE = new Token('base'); x = [{ provide: BASE, useValue: '/b' }];
     class Api { constructor(h, b) { this.h = h; this.b = b } get(p) { return this.h.get(this.b + p) }
       static ɵfac = (t) => new (t || Api)(j(Http), j(BASE)) }
     class View { a = j(Api); h = j(Http); m() { this.a.get('/one'); this.h.request('PUT', '/two') } }`,
    'GET /b/one, PUT /two',
  ],
  [
    "Angular's interceptor",
    `${ANGULAR} x = (r, next) => next(r.clone({ url: '/b' + r.url })); j(Http).post('/one')`,
    'POST /b/one',
  ],
  [
    "a store's setting, whose first value is only likely",
    `const s = make((set) => ({ apiUrl: '/b', set: (apiUrl) => set({ apiUrl }) })); fetch(s.state().apiUrl + '/me')`,
    '~GET /b/me',
  ],
  [
    "a store's setting, whose name other objects have too",
    `const s = make((set) => ({ apiUrl: '', change: (to) => set({ apiUrl: to }) })); x = { apiUrl: 'https://vendor.test' };
     function root(b = s.state().apiUrl) { return b ? b.replace(/\\/$/, '') : '' }
     function go(p, b = root()) { fetch(b + '/api' + p) } go('/one'); go('/two', root(s((all) => all.apiUrl)))`,
    '~GET /api/one, ~GET /api/two',
  ],
  [
    'a setting that two stores have',
    `make((set) => ({ apiUrl: '/b', change: (apiUrl) => set({ apiUrl }) }));
     make((set) => ({ apiUrl: 'https://vendor.test', change: (apiUrl) => set({ apiUrl }) })); fetch(state().apiUrl + '/me')`,
    'GET {}/me',
  ],
  [
    'a slash that is added only where it is missing',
    `const join = (b, p) => (b.endsWith('/') && (b = b.slice(0, -1)), p.startsWith('/') || (p = '/' + p), b + p);
     const go = (p) => fetch(join('/b/', p)); go('/one'); go('two')`,
    'GET /b/one, GET /b/two',
  ],
  [
    'a wrapper that is an argument, and a subclass',
    `class C { get = (p) => fetch('/b' + p) }
     class R { constructor(c, n) { this.c = c; this.n = n } list() { this.c.get('/' + this.n) } }
     class U extends R { constructor(c) { super(c, 'users') } } new U(new C()); new R(new C(), 'groups')`,
    'GET /b/groups, GET /b/users',
  ],
  [
    "a client's method by a name that is an argument, and an enum",
    `var E; (function (e) { e.Users = '/users' })(E || (E = {}));
     const send = (verb, p) => axios[verb](p); send('put', E.Users); send('get', '/me')`,
    'GET /me, PUT /users',
  ],
  [
    'a base with a setter that nothing calls, below two wrappers',
    `class A { constructor(b = '/b') { this.b = b } setBase(b) { this.b = b } go(p) { fetch(this.b + p) } get(p) { this.go(p) } }
     const a = new A(); a.get('/one'); a.get('/two')`,
    'GET /b/one, GET /b/two',
  ],
  [
    "webpack 4's chunks",
    `function name(id) { return r.p + 'js/' + id + '.' + { 7: 'ab' }[id] + '.js' }
     function r() {} r.e = (id) => { script.src = name(id) }; r.p = '/b/'`,
    'GET /b/js/7.ab.js',
  ],
  [
    "a library's own webpack modules, with the IDs of the page's",
    `chunks.push([[1], { 1(m) { m.exports = '/b' }, 2(m, e, r) { fetch(r(1) + '/me') },
       3() { var t = { 1(m) { m.exports = '/lib' } }; function r(id) { t[id](m, m.exports, r) } } }])`,
    'GET /b/me',
  ],
  [
    'spread arguments',
    "const a = { put: (...all) => axios.put(...all) }; a.put('/one'); a.put('/two')",
    'PUT /one, PUT /two',
  ],
  [
    "Babel's classes and default arguments",
    `function A() {} c(A, [{ key: 'go', value: function (p) {
       fetch(p, { method: arguments.length > 1 && void 0 !== arguments[1] ? arguments[1] : 'GET' }) } }]);
     new A().go('/one'); new A().go('/two', 'POST')`,
    'GET /one, POST /two',
  ],
  [
    'a lowered async function and class field',
    transformSync(
      `class A { b = '/b'; async go(p, o = {}) { return fetch(await this.url(p), o) } async url(p) { return this.b + p } }
       new A().go('/one', { method: 'PUT' })`,
      { target: 'es2015', minify: true },
    ).code,
    'PUT /b/one',
  ],
  [
    "a base cut from the page's path",
    `const all = location.pathname.split('/'); fetch(all.slice(0, all.indexOf('ui')).join('/') + '/one');
     fetch(location.pathname.replace(/ui\\/\\w+\\.html$/, '') + 'two')`,
    'GET /b/one, GET /b/two',
  ],
  [
    'tests that can be settled',
    `const env = { port: null }; function url(p) { if (typeof window > 'u') return p;
       if (/^https?:/.test(p)) return p; let b = '/b'; env.port && (b = ':' + env.port); return b + p } fetch(url('/me'))`,
    'GET /b/me',
  ],
  [
    'a pattern that never ends',
    `fetch('${'a'.repeat(60)}!'.replace(/(a+)+$/, '') + '/me')`,
    'GET {}/me',
  ],
  [
    'a method and a URL that are chosen together',
    "x = (id) => fetch(id ? `/a/${id}` : '/a', { method: id ? 'PUT' : 'POST' })",
    'POST /a, PUT /a/{}',
  ],
  [
    'ofetch',
    "const f = () => {}; f.raw = f.native = f.create = g; f.create({ baseURL: '/b' })('/one', { method: 'PUT' })",
    'PUT /b/one',
  ],
  [
    "SWR's fetcher",
    "const f = (p) => fetch('/b' + p); useSWR(id ? '/one' : null, f)",
    'GET /b/one',
  ],
  [
    'RTK Query and generated clients, below the only base',
    `q({ baseUrl: '/b' }); b.query({ query: (id) => \`one/\${id}\` }); c.DELETE('/two/{id}');
     c.send({ path: '/three', method: 'POST' })`,
    '~DELETE /b/two/{}, ~GET /b/one/{}, ~POST /b/three',
  ],
  [
    'an unknown client, where two bases are possible',
    "q({ baseUrl: '/b' }); q({ baseUrl: 'https://vendor.test' }); c.GET('/one')",
    'GET {}/one',
  ],
  [
    "links and windows below the API's root, and no others",
    `fetch('/b/api/me'); window.open(\`/b/api/mail/\${id}\`); x = { href: '/b/api/file' }; y = { href: '/v2/page' }`,
    'GET /b/api/file, GET /b/api/mail/{}, GET /b/api/me',
  ],
])('%s', (_, code, endpoints) => {
  expect(search(code).found).toBe(endpoints);
});

test("a request that was not followed to its client is an unknown site, and a library's own is none", () => {
  const { sites } = search(`q({ baseUrl: '/b' }); c.GET('/one'); fetch('/two');
    function adapter(c) { const x = new XMLHttpRequest(); x.open(c.method, c.url); fail('ECONNABORTED') }`);
  expect(sites.sort()).toEqual([false, true]);
});
