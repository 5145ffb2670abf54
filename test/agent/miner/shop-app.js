// An app to bundle, and the endpoints planted in it (model-labelled). A bare path is the site's own.
export const shop = (vendor) => ({
  head: `<script>window.CONFIG = { search: 'https://search.vendor.example' }</script>
    <script src="${vendor}/tag.js"></script><form method=post action=/login></form>`,
  files: {
    'clients.js': `
      import axios from 'axios';
      import ky from 'ky';
      export const VERSION = 'v2';
      export const own = axios.create({ baseURL: '/api/' + VERSION });
      export const pay = axios.create({ baseURL: '${vendor}/pay' });
      export const stock = ky.create({ prefixUrl: 'https://api.acme.test/stock' });
      export const late = axios.create({ baseURL: document.body.dataset.api });
      export const send = (method, path) => fetch(\`/rest\${path}\`, { method });
      export class Service {
        constructor(base) { this.base = base; }
        read(path) { return fetch(path.startsWith('http') ? path : this.base + path); }
      }`,
    'main.js': `
      import axios from 'axios';
      import ky from 'ky';
      import request from 'superagent';
      import $ from 'jquery';
      import { io } from 'socket.io-client';
      import { own, pay, stock, late, send, Service } from './clients.js';
      const GEO = '//geo.vendor.example/v1/city';
      window.a = (id) => { const base = '/one'; return fetch(base + '/items/' + id); };
      window.b = (id) => { const base = '${vendor}/two'; return fetch(base + '/items/' + id); };
      fetch(GEO);
      fetch('/api' + GEO + '/near');
      fetch('/engine.io');
      own.get('/users'); own.post('orders', {}); own({ url: '/cart', method: 'put' });
      own.get('/rates', { baseURL: 'https://fx.vendor.example' });
      pay.post('/charges', {}); late.get('/mystery');
      axios.delete('/plain/axios');
      stock.get('levels'); stock.extend({ timeout: 1 }).post('reserve'); ky.patch('/plain/ky');
      request.post('/super/agent').end(); request('PUT', '${vendor}/super').end();
      $.ajax({ url: '/jq/ajax', type: 'POST' }); $.getJSON('/jq/json'); $.post('/jq/post');
      io('https://live.vendor.example/room'); io({ path: '/realtime' });
      send('DELETE', '/sessions'); send('GET', '/profile');
      new Service('https://maps.vendor.example').read('/tiles'); new Service('/svc').read('/health');
      const xhr = new XMLHttpRequest(); xhr.open('POST', '/xhr/upload');
      fetch(new URL('/v3/geocode', 'https://maps.vendor.example/x/'));
      new WebSocket(\`ws://\${location.host}/feed\`);
      navigator.sendBeacon('${vendor}/beacon');
      fetch(window.CONFIG.search + '/query');
      window.c = () => import('./admin.js');`,
    'admin.js': `
      import { own, pay } from './clients.js';
      export const ban = (id) => own.post(\`/admin/users/\${id}/ban\`);
      export const refund = () => pay.post('/refunds');`,
  },
  planted: `
    POST /login
    GET ${vendor}/tag.js
    GET /one/items/{}
    GET ${vendor}/two/items/{}
    GET http://geo.vendor.example/v1/city
    GET http://geo.vendor.example/v1/city/near
    GET /engine.io
    GET /api/v2/users
    POST /api/v2/orders
    PUT /api/v2/cart
    GET https://fx.vendor.example/rates
    POST ${vendor}/pay/charges
    GET {}/mystery
    DELETE /plain/axios
    GET https://api.acme.test/stock/levels
    POST https://api.acme.test/stock/reserve
    PATCH /plain/ky
    POST /super/agent
    PUT ${vendor}/super
    POST /jq/ajax
    GET /jq/json
    POST /jq/post
    null https://live.vendor.example/socket.io/
    null /realtime
    DELETE /rest/sessions
    GET /rest/profile
    GET https://maps.vendor.example/tiles
    GET /svc/health
    POST /xhr/upload
    GET https://maps.vendor.example/v3/geocode
    null ws:/feed
    POST ${vendor}/beacon
    GET https://search.vendor.example/query
    POST /api/v2/admin/users/{}/ban
    POST ${vendor}/pay/refunds`,
});
