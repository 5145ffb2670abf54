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
  [
    'an enum that esbuild wrote, given to a curried client',
    `var M = ((e) => ((e.POST = 'POST'), e))(M || {}); x = { POST: 1 };
     const make = (method) => (o) => { const all = { method, ...o }; fetch(all.url, { method: all.method }) };
     make(M.POST)({ url: '/one' })`,
    'POST /one',
  ],
  [
    'arguments that `bind` has given',
    "function go(b, p) { fetch(b + p) } const g = go.bind(null, '/b'); g('/one')",
    'GET /b/one',
  ],
  [
    'an interceptor that sets the base',
    "const a = axios.create(); a.interceptors.request.use((c) => ((c.baseURL = '/b'), c)); a.get('/one')",
    'GET /b/one',
  ],
  [
    'an interceptor that only reads the base and adds a query',
    `const a = axios.create({ baseURL: '/b' });
     a.interceptors.request.use((c) => { log(c.baseURL); c.url = c.url + '?t=1'; return c }); a.get('/one')`,
    'GET /b/one',
  ],
  [
    'options that a wrapper changes',
    `function go(o) { o.url = '/b' + o.url; return axios(o) } function put(o) { o.method = 'put'; go(o) }
     go({ url: '/one' }); put({ url: '/two' })`,
    'GET /b/one, PUT /b/two',
  ],
  [
    'a URL whose path is set',
    "const go = (p) => { const u = new URL(location.href); u.pathname = '/b' + p; fetch(u) }; go('/one')",
    'GET /b/one',
  ],
  [
    'options that jQuery merges',
    "const go = (o) => $.ajax($.extend(true, {}, { type: 'POST' }, o)); go({ url: '/one' })",
    'POST /one',
  ],
  [
    'a method and a path before unknown options',
    "x = (more) => axios({ url: '/one', method: 'put', ...more })",
    'PUT /one',
  ],
  [
    'a method that is lost on the way, and that the caller names',
    "const go = (o) => fetch(o.url, copy(o)); go({ url: '/one', method: 'PUT' })",
    'PUT /one',
  ],
  [
    'a wrapper with one call for each method',
    `function go(m, p) { switch (m) { case 'get': return axios.get(p); case 'post': return axios.post(p) } }
     go('get', '/one'); go('post', '/two')`,
    'GET /one, POST /two',
  ],
  [
    '`this` in a method that regenerator runs',
    `function K() { this.b = '/b' } c(K, [{ key: 'go', value: (function () {
     const run = toAsync(R().m(function (p) { return R().w(function () { fetch(this.b + p) }, run, this) }));
     return function () { return run.apply(this, arguments) } })() }]); new K().go('/one')`,
    'GET /b/one',
  ],
  ['a compiled static field', "class R {} define(R, 'one', '/b/one'); fetch(R.one)", 'GET /b/one'],
  [
    "a Vue component's data, computed values and global properties",
    `axios.defaults.baseURL = '/b'; Vue.prototype.axios = axios;
     x = { data: () => ({ u: '/one', id: '' }), computed: { v() { return '/two/' + this.id } },
     methods: { m() { const t = this; t.axios.get(t.u); t.axios.put(t.v) } } }`,
    'GET /b/one, PUT /b/two/{}',
  ],
  [
    "a string's method that core-js looks up",
    `const concatOf = function (it) { var own = it.concat; return isText(it) ? polyfill : own };
     var t; fetch(concatOf((t = '/b/')).call(t, 'one'))`,
    'GET /b/one',
  ],
  [
    'a base that a component gives to a setter',
    `let b = ''; const go = (p) => fetch(b + p); function App(props) { b = props.path }
     R.createElement(App, { path: '/b' }); go('/one')`,
    'GET /b/one',
  ],
  [
    'a base that replaces an empty one',
    "const api = { BASE: '' }; api.BASE = '/b'; fetch(api.BASE + '/one')",
    'GET /b/one',
  ],
  [
    'a base for development',
    "fetch((dev() ? 'http://localhost:4000' : '') + '/one')",
    'GET /one, GET http://localhost:4000/one',
  ],
  [
    'a variable that the build did not set',
    "fetch((process.env.API || '/b') + '/one')",
    'GET /b/one',
  ],
  [
    'a base found by `search` and by `exec`',
    "const p = location.pathname; fetch(p.slice(0, p.search('/ui/')) + '/one'); fetch(/^(.*)ui/.exec(p)[1] + 'two')",
    'GET /b/one, GET /b/two',
  ],
  [
    'a helper that joins paths in a loop',
    "const join = (...all) => all.reduce((a, b) => a + '/' + b); fetch(join(root(), '/api', 'one'))",
    'GET {}/api/one',
  ],
  [
    "Angular's client before version 9, and an `HttpRequest`",
    `x = 'JSONP_CALLBACK'; class Q { constructor(m, u) { this.method = m; this.url = u } }
     class S { constructor(h) { this.http = h } m() { this.http.get('one'); this.http.request(new Q('PUT', '/two')) } }`,
    '~GET /b/ui/one, ~PUT /two',
  ],
  [
    'the default of the base that most requests have',
    "const go = (p) => fetch((window.API || '/b') + p); go('/a'); go('/b'); go('/c'); go('/d'); go('/e')",
    '~GET /b/a, ~GET /b/b, ~GET /b/c, ~GET /b/d, ~GET /b/e',
  ],
  [
    'the root of the API that most requests have',
    "const go = (p) => fetch(host() + '/api' + p); go('/a'); go('/b'); go('/c'); go('/d'); go('/e')",
    '~GET /api/a, ~GET /api/b, ~GET /api/c, ~GET /api/d, ~GET /api/e',
  ],
  [
    'a path, where the base is further than can be followed',
    `function make(b) { client = axios.create({ baseURL: b }) } var client; const go = (p) => client({ url: p }); go('/one');
     ${Array.from({ length: 40 }, (_, at) => `function f${at + 1}(b) { ${at ? `f${at}` : 'make'}(b) }`).join(' ')}`,
    'GET {}/one',
  ],
  [
    "a library's webpack runtime that comes before the page's",
    `(() => { var t = { 1() { var own = {}; function n(id) { own[id](m, m.exports, n) } n.p = '' } };
     function r(id) { t[id](m, m.exports, r) } r.u = (id) => id + '.js'; r.p = '/b/'; r.e(7) })()`,
    'GET /b/7.js',
  ],
  [
    'an interceptor that puts a base before the path',
    "axios.interceptors.request.use((c) => { c.url = '/b' + c.url; return c }); axios.get('/one')",
    'GET /b/one',
  ],
  [
    'a method that is set only for a body',
    "function go(p, body) { const o = {}; if (body) o.method = 'POST'; fetch(p, o) } go('/one', later())",
    'GET /one, POST /one',
  ],
  [
    'a path that is pushed or tagged',
    "const parts = ['/b']; parts.push('one'); fetch(parts.join('/')); fetch(tag`/two/${id}`)",
    'GET /b/one, GET /two/{}',
  ],
  [
    "a port that the page's URL does not have",
    "const port = location.host.split(':')[1]; let b = '//' + location.hostname; if (port) b += ':' + port; fetch(b + '/one')",
    'GET /one',
  ],
  [
    "webpack 4's call of an import, and exports that are defined or read back",
    "chunks.push([[1], { 1(m, e) { e.B = '/b'; Object.defineProperty(e, 'go', { get: () => go }); function go(p) { fetch(e.B + p) } }, 2(m, e, r) { Object(r(1).go)('/one') } }])",
    'GET /b/one',
  ],
  [
    'a namespace that webpack makes',
    "chunks.push([[1], { 1(m, e, r) { var all = {}; r.d(all, { b: () => '/b' }); fetch(all.b + '/one') } }])",
    'GET /b/one',
  ],
  ['an old axios', "var a = make(); a.Axios = A; a.CancelToken = C; a.put('/one')", 'PUT /one'],
  [
    "webpack 3's chunks",
    "r.e = (id) => { script.src = r.p + ({ 0: 'app' }[id] || id) + '.' + { 0: 'aa', 1: 'bb' }[id] + '.js' }; function r() {} r.p = '/b/'",
    'GET /b/1.bb.js, GET /b/app.aa.js',
  ],
  [
    "webpack 4's chunks, named by a function that is called in place",
    "r.e = (id) => { script.src = (function (n) { return r.p + { 7: 'ab' }[n] + '.js' })(id) }; function r() {} r.p = '/b/'",
    'GET /b/ab.js',
  ],
  [
    "Angular's interceptor, which leaves whole URLs alone",
    `${ANGULAR} x = (r) => r.clone({ url: r.url.startsWith('http') ? r.url : '/b' + r.url }); j(Http).get('/one')`,
    'GET /b/one',
  ],
  [
    'a script that is written into the page',
    `window.FILES = { app: 'a.js' }; document.write('<script src="/b/' + window.FILES.app + '"></script>')`,
    'GET /b/a.js',
  ],
  [
    'an unknown base, beside a request that has its whole path with and without a host',
    "const go = (u) => fetch(u); go('/b/one'); go(host() + '/b/one'); go(root() + '/two')",
    'GET /b/one, GET {}/two',
  ],
  [
    'a stated method, below a caller whose name is another',
    "const users = { delete: (id, more) => fetch('/one/' + id, { method: 'POST', ...more }) }; users.delete(id(), more())",
    'POST /one/{}',
  ],
])('%s', (_, code, endpoints) => {
  expect(search(code).found).toBe(endpoints);
});

test("a request that was not followed to its client is an unknown site, and a library's own is none", () => {
  const { sites } = search(`q({ baseUrl: '/b' }); c.GET('/one'); fetch('/two');
    function adapter(c) { const x = new XMLHttpRequest(); x.open(c.method, c.url); fail('ECONNABORTED') }`);
  expect(sites.sort()).toEqual([false, true]);
});

test.each([
  ['a method that is unknown', "fetch('/one', { method: pick() })", [false]],
  ['options that are unknown', "fetch('/one', options())", [false]],
  [
    "an API's path that no request was seen to use",
    "fetch('/api/one'); x = ['api/two', '/api/one']",
    [true, false],
  ],
])('%s is a site that was not worked out', (_, code, sites) => {
  expect(search(code).sites).toEqual(sites);
});

test("a few requests with an unknown base do not get its default beside the app's own", () => {
  const calls = (name, count) =>
    Array.from({ length: count }, (_, at) => `${name}('/n${at}')`).join();
  const { found } = search(`const vendor = (p) => fetch((window.VENDOR || '') + '/track' + p);
    ${calls('vendor', 5)}; ${calls('fetch', 6)}`);
  expect(found).toContain('GET {}/track/n0');
  expect(found).not.toContain('GET /track');
});

test('a script for browsers without modules is listed, and not loaded', () => {
  const { mentions } = readMarkup('<script nomodule src=old.js></script>', SITE);
  expect(mentions).toEqual([{ text: 'old.js', method: 'GET', via: 'script' }]);
});
