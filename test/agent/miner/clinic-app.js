// A second app, in other styles than the shop. Its planted endpoints are model-labelled.
export const clinic = (vendor) => ({
  head: `<script>var __ENV = { LABS: '${vendor}/labs' };</script><button hx-post="/ui/refresh"></button>`,
  files: {
    'settings.js': `
      export default Object.freeze({
        hosts: { records: 'https://records.acme.test', sms: 'https://sms.vendor.example/2010' },
        routes: { me: '/account/me', visit: (id) => \`/visits/\${id}\` },
      });`,
    'http.js': `
      import axios from 'axios';
      import settings from './settings.js';
      const { hosts: { records } } = settings;
      export function makeClient(baseURL, extra = {}) {
        const client = axios.create({ timeout: 5000, baseURL, ...extra });
        client.interceptors.request.use((config) => { config.headers.Authorization = localStorage.token; return config; });
        return client;
      }
      export class Resource {
        #http;
        constructor(name, http = makeClient('/api')) { this.name = name; this.#http = http; }
        list() { return this.#http.get('/' + this.name); }
        drop(id) { return this.#http.delete(\`/\${this.name}/\${id}\`); }
      }
      export class Charts extends Resource {
        constructor() { super('charts', makeClient(records)); }
      }
      export async function call({ path, method = 'GET', query }) {
        let url = \`\${location.origin}/rpc/\${path}\`;
        if (query) url += '?' + new URLSearchParams(query);
        return (await fetch(url, { method })).json();
      }
      export function legacy(verb, url) {
        return new Promise((done) => { const r = new XMLHttpRequest(); r.onload = done; r.open(verb, url, true); r.send(); });
      }`,
    'main.js': `
      import axios from 'axios';
      import ky from 'ky';
      import agent from 'superagent';
      import jq from 'jquery';
      import io from 'socket.io-client';
      import settings from './settings.js';
      import { makeClient, Resource, Charts, call, legacy } from './http.js';
      axios.defaults.baseURL = 'https://gateway.vendor.example';
      const sms = makeClient(settings.hosts.sms);
      const labs = ky.extend({ prefixUrl: __ENV.LABS });
      const doctors = new Resource('doctors');
      const store = {
        root: '/store',
        save(draft) { return fetch(\`\${this.root}/drafts\`, { method: 'PUT', body: draft }); },
      };
      window.actions = {
        remind: (to) => sms.post('/messages', { to }),
        token: () => axios.post('/oauth/token'),
        result: (id) => labs.get(\`results/\${id}\`).json(),
        order: () => labs('orders', { method: 'post' }),
        doctors: () => doctors.list(),
        fire: (id) => doctors.drop(id),
        charts: () => new Charts().list(),
        unchart: (id) => new Charts().drop(id),
        me: () => fetch(settings.routes.me),
        visit: (id) => fetch(settings.routes.visit(id)),
        book: () => call({ path: 'book', method: 'POST' }),
        slots: () => call({ path: 'slots' }),
        old: () => legacy('GET', '/cgi/report.cgi'),
        fax: () => legacy('POST', '//fax.vendor.example/send'),
        save: (draft) => store.save(draft),
        photo: (id) => agent.put(['', 'patients', id, 'photo'].join('/')),
        drug: () => agent.get('https://drugs.vendor.example'.concat('/lookup')),
        wards: () => jq.get('/wards'),
        beds: () => jq.ajax('/beds', { method: 'PATCH' }),
        panel: () => jq('#panel').load('/fragments/panel'),
        chat: () => io.connect('${vendor}', { path: '/chat' }),
        alerts: () => new EventSource('/alerts/stream'),
        vitals: () => new WebSocket('wss://vitals.vendor.example/live'),
        find: (q) => { const u = new URL('/find', window.location.href); u.searchParams.set('q', q); return fetch(u); },
        warm: () => ['/warm/a', '/warm/b'].map((each) => fetch(each)),
        billing: async () => (await import('./billing.js')).invoices(),
      };`,
    'billing.js': `
      import { makeClient } from './http.js';
      let cached;
      const client = () => (cached ??= makeClient('https://bills.vendor.example/v1'));
      export const invoices = () => client().get('/invoices');
      export const claim = () => fetch(new Request('/claims', { method: 'POST' }));`,
  },
  planted: `
    POST /ui/refresh
    POST https://sms.vendor.example/2010/messages
    POST https://gateway.vendor.example/oauth/token
    GET ${vendor}/labs/results/{}
    POST ${vendor}/labs/orders
    GET /api/doctors
    DELETE /api/doctors/{}
    GET https://records.acme.test/charts
    DELETE https://records.acme.test/charts/{}
    GET /account/me
    GET /visits/{}
    POST /rpc/book
    GET /rpc/slots
    GET /cgi/report.cgi
    POST http://fax.vendor.example/send
    PUT /store/drafts
    PUT /patients/{}/photo
    GET https://drugs.vendor.example/lookup
    GET /wards
    PATCH /beds
    GET /fragments/panel
    null ${vendor}/chat
    GET /alerts/stream
    null wss://vitals.vendor.example/live
    GET /find
    GET /warm/a
    GET /warm/b
    GET https://bills.vendor.example/v1/invoices
    POST /claims`,
});
