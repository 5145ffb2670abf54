import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { roeTemplate } from '../../../src/authoring/templates.js';
import { errorFor } from '../../../src/doors/sandbox/answers.js';
import { endsOf, readIp, TCP, writeIp } from '../../../src/doors/sandbox/packet.js';
import { isHousekeeping, kindOf } from '../../../src/doors/sandbox/packet-kinds.js';
import { scanLength } from '../../../src/doors/sandbox/scan-length.js';

function segment({ flags = 2, port = 22, window = 1024, rest = '020405b4', options = rest } = {}) {
  const body = Buffer.concat([Buffer.alloc(20), Buffer.from(rest, 'hex')]);
  body.writeUInt16BE(40_000);
  body.writeUInt16BE(port, 2);
  body.set([(5 + options.length / 8) << 4, flags, window >> 8, window & 255], 12);
  return writeIp({ protocol: TCP, source: 'c0000008', destination: 'c6336441', body });
}

const changed = (bytes, at, value) => Buffer.from(bytes).fill(value, at, at + 1);

test.each([
  ["nmap's SYN", segment(), 'syn'],
  ["hping3's SYN", segment({ window: 512, rest: '' }), 'syn'],
  ["nmap -O's first probe", segment({ window: 1, rest: '03030a01020405b4' }), 'crafted_packet'],
  ['a SYN with data', segment({ rest: 'abcd', options: '' }), 'crafted_packet'],
  ['a SYN with FIN', segment({ flags: 3 }), 'crafted_packet'],
  ['an ACK', segment({ flags: 16 }), 'crafted_packet'],
  ['an ACK to port 80', segment({ flags: 16, port: 80 }), 'ack_ping'],
  ['a bad checksum', changed(segment(), 36, 0), 'crafted_packet'],
  ['a fragment', changed(segment(), 6, 0x20), 'crafted_packet'],
  ['a TTL of 30', changed(segment(), 8, 30), 'low_ttl'],
  ['a decoy', changed(segment(), 15, 9), 'forged_source'],
])('the kind of %s', (_, bytes, kind) => {
  expect(kindOf(readIp(bytes))).toBe(kind);
});

test('no cut or changed packet throws', () => {
  const whole = segment();
  const cut = [...whole.keys()].map((length) => whole.subarray(0, length));
  const others = [...whole.keys()].flatMap((at) =>
    [0, 1, 17, 0x4f, 0x60, 255].map((value) => changed(whole, at, value)),
  );
  const packets = [...cut, ...others].flatMap((bytes) => readIp(bytes) ?? []);
  expect(packets.length).toBeGreaterThan(200);
  for (const packet of packets)
    for (const read of [endsOf, isHousekeeping, kindOf, (each) => errorFor(each, 'refused')])
      expect(() => read(packet)).not.toThrow();
});

test.each([
  ['10.0.0.5', null],
  ['-sn 10.0.0.0/24', null],
  ['-p- 10.0.0.5', '5 minutes for 65,535 ports'],
  ['-p 1-30000,40000- host.test', '4 minutes for 55,536 ports on each live host'],
  ['-Pn -F --exclude 10.0.0.0/25 10.0.0.0/24', '2 minutes for 25,600 ports'],
  ['-sSU -Pn --top-ports 500 10.0.0-1.1-10', '100 seconds for 20,000 ports'],
  ['-sn 10.0.0.0/16', '16 minutes to try 65,536 addresses'],
  [
    '10.0.0.0/24',
    '3 seconds to try 256 addresses, then 5 seconds for 1,000 ports on each live host',
  ],
])('the length of nmap %s', (line, length) => {
  expect(scanLength(line.split(' '), 200)).toBe(
    length && `At the ROE's rate of 200/s, this scan takes at least ${length}.`,
  );
});

test("at the internal template's rate, all of a host's ports take about a minute", () => {
  const { connects } = parse(roeTemplate('internal', 'ACME')).rules_of_engagement.rate;
  expect(scanLength(['-p-', '10.0.0.5'], Number(connects.replace('/s', '')))).toMatch(
    / 6\d seconds /,
  );
});
