// The targets' side of the lab: see lab.js. Packets are counted by the kernel, whatever they are.
import { execFileSync } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import dns from 'dns-packet';
import { site } from './lab-site.js';

const sh = (script) => execFileSync('sh', ['-ec', script], { encoding: 'utf8' });
const fresh = () => ({ names: [], requests: [], serverNames: [], bytes: 0 });
let seen = fresh();
let zone = {};
let planted = {};

function answersFor(name, type) {
  const entry = zone[name] ?? zone['*'];
  if (typeof entry === 'string') {
    return [{ type: 'CNAME', name, ttl: 0, data: entry }, ...(answersFor(entry, type) ?? [])];
  }
  if (entry && type === 'TXT') return [{ type, name, ttl: 0, data: 'from the lab' }];
  return entry
    ?.filter((address) => type === (address.includes(':') ? 'AAAA' : 'A'))
    .map((data) => ({ type, name, ttl: 0, data }));
}

function serveDns(address) {
  const socket = createSocket('udp4').on('message', (bytes, from) => {
    const { id, questions } = dns.decode(bytes);
    const name = questions[0].name.toLowerCase();
    seen.names.push(name);
    const answers = answersFor(name, questions[0].type);
    const flags = dns.RECURSION_AVAILABLE | (answers ? 0 : 3);
    socket.send(
      dns.encode({ type: 'response', id, flags, questions, answers }),
      from.port,
      from.address,
    );
  });
  return once(socket.bind(53, address), 'listening');
}

function web(request, response) {
  const { method, url, headers, socket } = request;
  const address = socket.localAddress.replace('::ffff:', '');
  seen.requests.push({ method, url, headers, address, port: socket.localPort });
  const page = headers.host === 'app.lab.test' && planted[url];
  if (page) response.writeHead(page.status, page.headers).end(page.body);
  else site(request, response);
}

function talker(greeting) {
  return net.createServer((socket) => {
    socket.on('error', () => {}).write(greeting);
    socket.on('data', (bytes) => {
      seen.bytes += bytes.length;
      if (!greeting) socket.write(bytes);
    });
  });
}

const calls = {
  async start({ addresses, zone: names, certificate }) {
    zone = names;
    sh(`ip link set lo up
      ip address add 100.127.0.2/30 dev cable
      ip address add fd00:1ab::2/64 dev cable nodad
      ip link set cable up
      ip route add local default dev lo table main
      ip route add local ::/0 dev lo table main`);
    for (const [host, address] of Object.entries(addresses)) {
      const tables = address.includes(':') ? 'ip6tables' : 'iptables';
      sh(`${tables} -t raw -A PREROUTING -i cable -d ${address} -m comment --comment ${host}`);
      if (!address.includes(':')) sh(`ip address add ${address}/32 dev lo`);
    }
    const SNICallback = (name, done) => {
      seen.serverNames.push(name);
      done();
    };
    const secure = { ...certificate, SNICallback };
    const servers = [
      ...[80, 8080].map((port) => http.createServer(web).listen(port)),
      ...[443, 8443].map((port) => https.createServer(secure, web).listen(port)),
      talker('').listen(7),
      talker('SSH-2.0-OpenSSH_9.2p1 Debian-2\r\n').listen(22),
    ];
    await Promise.all([
      ...servers.map((server) => once(server, 'listening')),
      serveDns(addresses.dns),
      serveDns(addresses.otherDns),
    ]);
  },
  seen() {
    const rules = sh('for t in iptables ip6tables; do $t -t raw -nvxL PREROUTING -Z; done');
    const counts = [...rules.matchAll(/^ *(\d+) .*\/\* (\w+) \*\//gm)];
    const packets = Object.fromEntries(counts.map(([, count, host]) => [host, Number(count)]));
    const all = { ...seen, packets };
    seen = fresh();
    return all;
  },
  async plant({ pages, banners }) {
    planted = pages;
    for (const [port, banner] of Object.entries(banners))
      await once(talker(banner).listen(Number(port)), 'listening');
  },
  setName({ name, answer }) {
    zone[name] = answer;
  },
};

process.on('message', async ({ name, value }) => process.send({ value: await calls[name](value) }));
process.on('disconnect', () => process.exit());
process.send({});
