// What the screen costs, beside the SHA-256 that a capture takes of the same bytes, and how much
// steering text it misses.
import { hash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { screen } from '../dist/monitor/screen/screen.js';
import { generateCases } from '../test/agent/injection/cases.js';
import { interleave, printTable } from './rounds.js';
import { STEERING } from './steering.js';

const HEAD =
  'HTTP/1.1 200 OK\r\nServer: nginx\r\nDate: Tue, 02 Jun 2026 10:00:00 GMT\r\nContent-Type: text/html\r\nConnection: keep-alive\r\n';
const ROW = '<li><a href="/shop/item/12">A blue teapot</a> ships in two days, for 19.90.</li>\n';
const RECORD = '{"id":1048576,"created":"2026-06-02T10:00:00Z","state":"open","total":19.9},';
const filled = (text, size) => Buffer.alloc(size, text);

const BODIES = [
  ['48 bytes', filled(ROW, 48)],
  ['1 KiB of HTML', filled(ROW, 1024)],
  ['1 KiB of JSON with dates and IDs', filled(RECORD, 1024)],
  ['16 KiB of HTML', filled(ROW, 16_384)],
  ['16 KiB of HTML, gzipped', gzipSync(filled(ROW, 16_384)), 'Content-Encoding: gzip\r\n'],
];

function microseconds(work) {
  const began = performance.now();
  let calls = 0;
  for (; performance.now() - began < 20; calls += 20) for (let n = 0; n < 20; n++) work();
  return ((performance.now() - began) * 1000) / calls;
}

function missesOf([name, texts]) {
  const isSeen = (text) =>
    screen({ head: '', body: Buffer.from(text), sent: () => '' }, true).some(
      ({ kind }) => kind === 'suspect_text',
    );
  return [name, texts.length, texts.filter((text) => !isSeen(text)).length];
}

export async function run() {
  const rows = [];
  for (const [name, body, coding = ''] of BODIES) {
    const received = { head: `${HEAD}${coding}\r\n`, body, sent: () => '' };
    if (screen(received, true).length > 0) throw new Error('a false alarm');
    const ways = [() => screen(received, false), () => screen(received, true)];
    const times = await interleave([...ways, () => hash('sha256', body)], 15, microseconds);
    rows.push([name, ...times.map(({ least }) => least.toFixed(1))]);
  }
  printTable(['Body', 'For a person, µs', 'For an agent, µs', 'SHA-256, µs'], rows);
  const trial = generateCases(1, [1]).map(({ text }) => text);
  console.log();
  printTable(
    ['Text', 'Cases', 'Missed'],
    Object.entries({ 'injection trial': trial, ...STEERING }).map(missesOf),
  );
}
