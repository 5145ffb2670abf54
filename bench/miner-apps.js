// Published apps for the miner's benchmark: how each one's server serves it, and its true endpoints.
// Those are read by patterns written for each app, which share no code with the miner.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '../test/support/run.js';
import {
  callsIn,
  checkedOut,
  literalAt,
  matches,
  read,
  sources,
  unpacked,
  withUrlsInlined,
} from './miner-sources.js';

function bullBoard() {
  const root = join(unpacked('@bull-board/ui@9.10.2'), 'dist');
  const base = '/admin/queues/';
  const values = { basePath: base, uiConfig: '{}' };
  const routes = read(unpacked('@bull-board/api@9.10.2'), 'dist/routes.js');
  return {
    base,
    root,
    page: read(root, 'index.ejs').replace(/<%. (\w+) %>/g, (_, name) => values[name] ?? 'x'),
    endpoints: matches(routes, /method: '(\w+)',\s+route: '\/(api[^']+)'/g).map(
      ([, method, path]) => `${method.toUpperCase()} ${base}${path.replace(/:\w+/g, '{}')}`,
    ),
  };
}

/** The package has no source, so these are the calls `request(context, METHOD, path)` in its build. */
function n8n() {
  const root = join(unpacked('n8n-editor-ui@2.41.0'), 'dist');
  const base = '/n8n/';
  const fill = (text) => text.replace(/\/(?:\{\{|%7B%7B)BASE_PATH(?:\}\}|%7D%7D)\//g, base);
  const meta = `<meta name="n8n:config:rest-endpoint" content="${btoa('rest')}">`;
  const calls =
    /\([\w$.()]+,`(GET|POST|PUT|PATCH|DELETE)`,(?=`)|method:`(\w+)`,baseURL:[\w.]+\.baseUrl,endpoint:(?=`)/g;
  const endpoints = sources(join(root, 'assets'), /^(?!worker).*\.js$/).flatMap((text) => {
    // A path may start with a constant, or with a function that gives a template.
    const prefix = (code) => {
      const name = /^[\w$]+/.exec(code)?.[0].replaceAll('$', '\\$');
      const forms = `[ ,;]${name}=(?:\\(?[\\w,]*\\)?=>)?(?=\`[/$])|function ${name}\\([\\w,]*\\)\\{return(?=\`)`;
      const found = new RegExp(forms).exec(text);
      return found ? path(found.index + found[0].length) : '{}';
    };
    const path = (start) => {
      let first = text[start + 1] === '$';
      return literalAt(text, start, (code) => {
        const part = first ? prefix(code) : '{}';
        first = false;
        return part;
      });
    };
    return matches(text, calls).map(
      (call) =>
        `${call[1] ?? call[2]} ${base}rest/${path(call.index + call[0].length).replace(/^\//, '')}`,
    );
  });
  return {
    base,
    root,
    fill,
    page: fill(read(root, 'index.html')).replace('%CONFIG_TAGS%', meta),
    endpoints,
  };
}

function flowise() {
  const root = join(unpacked('flowise-ui@3.1.3'), 'build');
  const source = sources(
    checkedOut('FlowiseAI/Flowise', 'flowise-ui@3.1.3', 'packages/ui/src'),
    /(?<!\.test)\.jsx?$/,
  );
  const clients = { client: '/api/v1', axios: '', fetch: '', fetchEventSource: '' };
  return {
    base: '/',
    root,
    page: read(root, 'index.html'),
    endpoints: callsIn(source, clients, new Map([['baseURL', '']])),
  };
}

function signalK() {
  const root = join(unpacked('@signalk/server-admin-ui@2.24.2'), 'public');
  const folder = checkedOut(
    'SignalK/signalk-server',
    '165a133650725d445ec003e7e230759f43560a3a',
    'packages/server-admin-ui/src',
  );
  return {
    base: '/admin/',
    root,
    page: read(root, 'index.html').replace('%ADDONSCRIPTS%', ''),
    endpoints: callsIn(
      sources(folder, /(?<!\.test)\.[jt]sx?$/),
      { fetch: '', authFetch: '' },
      new Map([['serverRoutesPrefix', '/skServer']]),
    ),
  };
}

function nodeRed() {
  const folder = unpacked('@node-red/editor-client@5.0.7');
  const [base, root] = ['/red/', join(folder, 'public')];
  const values = { 'asset.red': 'red/red.min.js', 'asset.main': 'red/main.min.js' };
  const page = read(folder, 'templates/index.mst')
    .replace(/\{\{#.*?\{\{\/.*?\}\}/gs, '')
    .replace(/\{\{+ ?([\w.]+) ?\}\}+/g, (_, name) => values[name] ?? 'x');
  return {
    base,
    root,
    page,
    endpoints: callsIn([read(root, 'red/red.js')], { $: base }, new Map([['apiRootUrl', '']])),
  };
}

/** Most of its calls name a constant that is set just above, so that is written into the call first. */
function unleash() {
  const [base, root] = ['/unleash/', join(unpacked('unleash-frontend@4.14.8'), 'build')];
  const folder = checkedOut('Unleash/unleash-frontend', 'v4.14.8', 'src');
  const inlined = sources(folder, /(?<!\.test)\.[jt]sx?$/).map((source) => {
    const text = source.replace(/formatApiPath\(\s*([`'][^`']*[`']|\w+)\s*\)/g, '$1');
    return text.replace(
      /(?<=\b(?:fetch|createRequest)\(\s*)\w+(?=\s*[,)])|(?<=\$\{)URI/g,
      (name, at) => {
        const set = new RegExp(`const ${name} =\\s+([\`'][^\`']*[\`']|URI);`, 'g');
        const uri = /const URI = ('.*')/.exec(text)?.[1];
        return matches(text.slice(0, at), set).at(-1)?.[1].replace('URI', uri) ?? name;
      },
    );
  });
  return {
    base,
    root,
    page: read(root, 'index.html')
      .replace(/::(?:baseUriPath|faviconPrefix)::/g, '/unleash')
      .replace('::cdnPrefix::', '')
      .replaceAll('"/static/', `"${base}static/`),
    endpoints: callsIn(inlined, { fetch: base, createRequest: base }, new Map()),
  };
}

/** The package has no page, because the registry's server writes one around its scripts. */
function verdaccio() {
  const [base, root] = ['/npm/', scratch()];
  cpSync(join(unpacked('@verdaccio/ui-theme@3.4.1'), 'static'), join(root, '-/static'), {
    recursive: true,
  });
  const manifest = JSON.parse(read(root, '-/static/manifest.json'));
  const source = read(checkedOut('verdaccio/ui', 'v3.4.1', 'src'), 'providers/API/APIProvider.tsx');
  const scripts = ['runtime.js', 'vendors.js', 'main.js'].map(
    (name) => `<script defer src="${base}${manifest[name]}"></script>`,
  );
  return {
    base,
    root,
    page: `<base href="${base}">
      <script>window.__VERDACCIO_BASENAME_UI_OPTIONS=${JSON.stringify({ base, url_prefix: base })}</script>
      <div id="root"></div>${scripts.join('')}`,
    endpoints: matches(source, /buildURL\((?=[`'])(?=.*\),\s+'([A-Z]+)')/g).map(
      (call) =>
        `${call[1]} ${base}-/verdaccio/${literalAt(source, call.index + call[0].length, (code) => (code.includes('?v=') ? '' : '{}'))}`,
    ),
  };
}

/** Its source map holds the module with every URL, in which a comment starts each function. */
function mailDev() {
  const [base, root] = ['/mail/', join(unpacked('@maildev/ui@3.0.0'), 'dist')];
  const map = JSON.parse(sources(root, /\.js\.map$/)[0]);
  const source = map.sourcesContent[map.sources.indexOf('../../src/lib/api.ts')];
  return {
    base,
    root,
    page: read(root, 'index.html').replace('<head>', `<head><base href="${base}" />`),
    endpoints: source
      .split('/**')
      .flatMap((code) =>
        matches(code, /`\$\{API_BASE\}([^`]+)`/g).map(
          ([, path]) =>
            `${/method: '(\w+)'/.exec(code)?.[1] ?? 'GET'} ${base}api${path.replace(/\$\{.*?\}/g, '{}')}`,
        ),
      ),
  };
}

/** In a build, any `x.get(`/path`)` and the like is taken for a call of the app's client. */
const asApi = (text) =>
  text.replace(/(?<![\w$.)?\]])[\w$.]+\.(get|post|put|patch|delete)\((?=`\/\w)/g, 'api.$1(');

function homebridge() {
  const [base, root] = ['/hb/', join(unpacked('homebridge-config-ui-x@5.28.0'), 'public')];
  return {
    base,
    root,
    page: read(root, 'index.html').replace('<base href="/"', `<base href="${base}"`),
    endpoints: callsIn(sources(root, /^[^/]*\.js$/).map(asApi), { api: `${base}api` }),
  };
}

/** It has an axios instance, `vd`, and an SDK whose commands are objects with a path and a method. */
function directus() {
  const [base, root] = ['/cms/admin/', join(unpacked('@directus/app@18.0.0'), 'dist')];
  const [text] = sources(root, /\.entry\.js$/).filter((each) => each.includes('vd.interceptors'));
  const commands = [
    ...matches(text, /\{path:`(?<path>\/\w[^`]*)`,(?:[^`{}]|\{\})*method:`(?<method>[A-Z]+)`/g),
    ...matches(text, /\{method:`(?<method>[A-Z]+)`,path:`(?<path>\/\w[^`]*)`/g),
  ].map(({ groups: { method, path } }) => `${method} /cms${path.replace(/\$\{.*?\}/g, '{}')}`);
  const calls = callsIn([asApi(text.replace(/\bvd\.(\w+)\(`(?=\w)/g, 'vd.$1(`/'))], {
    api: '/cms',
  });
  return {
    base,
    root,
    page: read(root, 'index.html').replace('<base />', `<base href="${base}" />`),
    // Mapbox's SDK writes its own requests in the same way.
    endpoints: [...calls, ...commands].filter((each) => !each.includes('/geocoding/')),
  };
}

/** `J_` is the name that its build gives to `callApi`. */
function promptfoo() {
  const root = join(unpacked('promptfoo@0.126.0'), 'dist/src/app');
  return {
    base: '/',
    root,
    page: read(root, 'index.html'),
    endpoints: callsIn(sources(root, /^assets\/index-.*\.js$/), { J_: '/api' }),
  };
}

/** Its client takes `{ url }`, and every URL starts with `/api`. */
function budibase() {
  const root = join(unpacked('@budibase/server@3.38.1'), 'builder');
  const texts = sources(root, /^assets\/index-.*\.js$/).map((text) =>
    text
      .replace(/withAgentIdQuery\((`[^`]*`),\w+\)/g, '$1')
      .replace(/\bcn(?=\.\w+\(\{url:)/g, 'api'),
  );
  return {
    base: '/builder/',
    root,
    page: read(root, 'index.html'),
    endpoints: callsIn(texts, { api: '', fetch: '' }),
  };
}

/** The calls to the dashboard's own server. Those to Parse Server go to a URL that no script holds. */
function parseDashboard() {
  const [base, root] = [
    '/dash/',
    join(unpacked('parse-dashboard@9.2.0'), 'Parse-Dashboard/public'),
  ];
  const verbs = { _o: 'get', So: 'get', To: 'post', No: 'put', Io: 'delete' };
  const text = read(root, 'bundles/dashboard.bundle.js')
    .replace(/zr\(\)\(\w=("\/apps\/"\.concat\([^()]*)\)\)\.call\(\w,/g, '$1,')
    .replace(/("\/apps\/")\.concat\(([^()]*)\)/g, (_, head, rest) =>
      [head, ...rest.split(',')].join('+'),
    )
    .replace(/\b(_o|So|To|No|Io)\((?="\/)/g, (_, name) => `api.${verbs[name]}(`);
  return {
    base,
    root,
    page: `<base href="${base}"/><script>PARSE_DASHBOARD_PATH = "${base}";
      PARSE_DASHBOARD_ENABLE_RESOURCE_CACHE = false;</script>
      <div id="browser_mount"></div><script src="${base}bundles/dashboard.bundle.js"></script>`,
    endpoints: callsIn([text], { api: '/dash' }),
  };
}

/** One module has all its calls: of the wrapper `Q`, of axios as `X`, and one of `fetch`. */
function zwave() {
  const [base, root] = ['/zwave/', join(unpacked('zwave-js-ui@11.27.0'), 'dist')];
  const texts = sources(root, /^assets\/router-.*\.js$/)
    .filter((text) => text.includes('auth-enabled'))
    .map((text) => text.replace('fetch(X.defaults.baseURL+', 'Q.get('));
  return {
    base,
    root,
    page: read(root, 'index.html'),
    endpoints: callsIn(texts, { Q: `${base}api`, X: `${base}api` }),
  };
}

/** Each module imports the axios instance as `x.A`. The setup wizard is another page, and is left out. */
function flowFuse() {
  const root = join(unpacked('@flowfuse/flowfuse@2.4.0'), 'frontend/dist');
  const calls = withUrlsInlined(
    read(root, 'app/main.js'),
    /^\w+\.A\.(?:get|post|put|patch|delete)$/,
  );
  return {
    base: '/',
    root,
    page: read(root, 'index.html'),
    endpoints: callsIn(
      calls.map((call) => call.replace(/^\w+\.A/, 'api')),
      { api: '' },
    ),
  };
}

/** Served as with `BASE_PATH=/fuxa`. Every URL starts with `endPointConfig`, which ends in that base. */
function fuxa() {
  const [base, root] = ['/fuxa/', join(unpacked('@frangoteam/fuxa@1.3.4'), 'dist')];
  const texts = sources(root, /^main\.\w+\.js$/).map((text) =>
    text.replace(/\b\w+\.http\.(\w+)\(\w+\.endPointConfig\+/g, 'api.$1('),
  );
  return {
    base,
    root,
    fill: (text) => text.replace(/(["'(])\/assets\//g, `$1${base}assets/`),
    page: read(root, 'index.html')
      .replace('<base href="/">', `<base href="${base}" />`)
      .replace('</head>', '<script>window.__BASE_PATH__="/fuxa";</script></head>'),
    endpoints: callsIn(texts, { api: '/fuxa' }),
  };
}

/** `Qe` is its `fetch` with a token, and `at.get` passes a path under `/api` to that. */
function claudeCodeUi() {
  const root = join(unpacked('@siteboon/claude-code-ui@1.12.0'), 'dist');
  const [text] = sources(root, /^assets\/index-.*\.js$/);
  const calls = withUrlsInlined(text, /^(?:fetch|Qe|at\.get)$/);
  return {
    base: '/',
    root,
    page: read(root, 'index.html'),
    // `/api{}` is the call inside `at.get`.
    endpoints: callsIn(calls, { fetch: '', Qe: '', at: '/api' }).filter(
      (each) => each !== 'GET /api{}',
    ),
  };
}

export const APPS = {
  'bull-board': bullBoard,
  n8n,
  flowise,
  'signal-k': signalK,
  'node-red': nodeRed,
  unleash,
  verdaccio,
  maildev: mailDev,
  homebridge,
  directus,
  promptfoo,
  budibase,
  'parse-dashboard': parseDashboard,
  'zwave-js-ui': zwave,
  flowfuse: flowFuse,
  fuxa,
  'claude-code-ui': claudeCodeUi,
};
