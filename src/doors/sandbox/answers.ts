// The packets by which a tool hears what became of one that it sent.
import { randomInt } from 'node:crypto';
import { type Address, parseAddress } from '../../policy/scope/address.js';
import { FLAGS, ICMP, ICMPV6, type IpPacket, writeIp } from './packet.js';
import { GATEWAY_V4, GATEWAY_V6 } from './protocol.js';

/** The code of each "destination unreachable", in ICMP and in ICMPv6. */
const CODES = { closed: [3, 4], unreachable: [1, 3], refused: [13, 1] } as const;
/** RFC 1812's limit on what an error quotes. */
const QUOTED_BYTES = 548;
const GATEWAYS = [GATEWAY_V4, GATEWAY_V6].map((text) => (parseAddress(text) as Address).hex);

const back = ({ protocol, source, destination }: IpPacket, body: Buffer, ttl?: number): Buffer =>
  writeIp({ protocol, source: destination, destination: source, body }, ttl);

export const echoReply = (sent: IpPacket, message: Buffer, ttl?: number): Buffer =>
  back(sent, Buffer.from(message), ttl);

export function udpReply(sent: IpPacket, payload: Buffer, port: number, ttl?: number): Buffer {
  const body = Buffer.concat([Buffer.alloc(8), payload]);
  body.writeUInt16BE(port);
  sent.body.copy(body, 2, 0, 2);
  body.writeUInt16BE(body.length, 4);
  return back(sent, body, ttl);
}

/** A SYN-ACK where a SYN found its port open. Otherwise a reset (RFC 9293, section 3.10.7.1). */
export function tcpReply(sent: IpPacket, open: boolean): Buffer {
  const body = Buffer.alloc(20);
  sent.body.copy(body, 0, 2, 4);
  sent.body.copy(body, 2, 0, 2);
  body[12] = 5 << 4;
  if ((sent.body[13] as number) & FLAGS.ack) {
    sent.body.copy(body, 4, 8, 12);
    body[13] = FLAGS.rst;
    return back(sent, body);
  }
  body.writeUInt32BE((sent.body.readUInt32BE(4) + 1) >>> 0, 8);
  body[13] = FLAGS.ack | (open ? FLAGS.syn : FLAGS.rst);
  if (open) {
    body.writeUInt32BE(randomInt(2 ** 32), 4);
    body.writeUInt16BE(0xffff, 14);
  }
  return back(sent, body);
}

/** Only `closed` comes from the target: a scanner takes any error from there for a sign of life. */
export function errorFor(sent: IpPacket, why: keyof typeof CODES): Buffer {
  const family = sent.v6 ? 1 : 0;
  const head = Buffer.from([sent.v6 ? 1 : 3, CODES[why][family], 0, 0, 0, 0, 0, 0]);
  return writeIp({
    protocol: sent.v6 ? ICMPV6 : ICMP,
    source: why === 'closed' ? sent.destination : (GATEWAYS[family] as string),
    destination: sent.source,
    body: Buffer.concat([head, sent.bytes.subarray(0, QUOTED_BYTES)]),
  });
}
