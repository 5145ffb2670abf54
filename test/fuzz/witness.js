// Run in the lab. Takes every connection and DNS question that the namespace makes, has each client
// open each string of a JSON file, and prints where they went. A call to MARK parts one from the next.
import { execFileSync } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import dns from 'dns-packet';
import { originalDestination } from '../../dist/doors/sandbox/libc.js';
import { addressOf, hostOf } from '../../dist/policy/scope/address.js';
import { must, run } from '../support/run.js';

const MARK = '192.0.2.1';
if (!execFileSync('ip', ['-o', 'link'], { encoding: 'utf8' }).includes(' cable@'))
  throw new Error('This changes the firewall, so it runs only in the lab.');
const { strings, globs } = JSON.parse(readFileSync('strings.json', 'utf8'));
const redirect = `iptables -t nat -A OUTPUT -p udp --dport 53 -j REDIRECT
  for t in iptables ip6tables; do $t -t nat -A OUTPUT -p tcp -j REDIRECT --to-ports 9; done`;
await must(['sh', '-ec', redirect]);

// Each name has an address of its own, so a connection tells which name was looked up.
const names = [];
const addressAt = (at) => `10.1.${at >> 8}.${at & 255}`;
const resolver = createSocket('udp4').on('message', (bytes, from) => {
  const { id, questions } = dns.decode(bytes);
  const [{ name, type }] = questions;
  if (!names.includes(name)) names.push(name);
  const answers = type === 'A' ? [{ type, name, data: addressAt(names.indexOf(name)) }] : [];
  const reply = { type: 'response', id, flags: dns.RECURSION_AVAILABLE, questions, answers };
  resolver.send(dns.encode(reply), from.port, from.address);
});
await once(resolver.bind(53, '127.0.0.1'), 'listening');

let places;
for (const host of ['127.0.0.1', '::1']) {
  const server = createServer((socket) => {
    const { address, port } = originalDestination(socket);
    const reached = hostOf(addressOf(address));
    const name = names.find((_, at) => addressAt(at) === reached)?.toLowerCase();
    if (reached === MARK) places.push([]);
    else places.at(-1).push({ host: name ?? reached, port });
    socket.on('error', () => {}).resume();
    socket.end('HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n');
  });
  await once(server.listen(9, host), 'listening');
}

const LIST = 'JSON.parse(fs.readFileSync("list.json"))';
const node = (open) => [
  process.execPath,
  '-e',
  `(async () => { for (const url of ${LIST}) try { await ${open}; } catch {} })()`,
];
const PYTHON = `import json, urllib.request
for url in json.load(open("list.json", encoding="utf8")):
    try: urllib.request.urlopen(url, timeout=20).close()
    except Exception: pass`;
const CLIENTS = {
  curl: [strings, ['curl', '-q', '-s', '-m', '20', '--globoff', '-K', 'list.curl']],
  'curl with globs': [globs, ['curl', '-q', '-s', '-m', '20', '-K', 'list.curl']],
  urllib: [strings, ['/usr/bin/python3', '-c', PYTHON]],
  fetch: [strings, node('fetch(url)')],
  http: [
    strings,
    node(`new Promise((done) => (new URL(url).protocol === 'https:' ? https : http)
      .get(url, (answer) => answer.resume()).on('error', () => {}).on('close', done))`),
  ],
};
const ESCAPES = { '\n': '\\n', '\r': '\\r', '"': '\\"', '\\': '\\\\' };
const quoted = (text) => text.replace(/[\n\r"\\]/g, (char) => ESCAPES[char]);
const went = {};
for (const [client, [texts, command]] of Object.entries(CLIENTS)) {
  // curl ends its whole run at some strings, and is then started on the rest.
  for (places = []; places.length < texts.length; ) {
    const done = places.length;
    const list = texts.slice(done).flatMap((text) => [`http://${MARK}/`, text]);
    writeFileSync('list.json', JSON.stringify(list));
    writeFileSync('list.curl', list.map((text) => `url = "${quoted(text)}"\n`).join(''));
    const { stderr } = await run(command);
    if (places.length === done) throw new Error(`${client} did not connect: ${stderr}`);
  }
  went[client] = texts.flatMap((text, at) => places[at].map((place) => ({ text, ...place })));
}
writeFileSync('went.json', JSON.stringify(went));
process.exit();
