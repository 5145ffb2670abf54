// Reads and writes whole IP packets, of either version. Addresses are `Address.hex`.
import type { Ends } from './protocol.js';

export const [ICMP, TCP, UDP, ICMPV6] = [1, 6, 17, 58];
export const FLAGS = { fin: 1, syn: 2, rst: 4, ack: 16 } as const;
/** What this kernel, and so each answer, starts with. */
const USUAL_TTL = 64;

export interface IpPacket {
  readonly v6: boolean;
  readonly protocol: number;
  readonly source: string;
  readonly destination: string;
  readonly ttl: number;
  /** It is a fragment, has IP options, or is not as long as it says. */
  readonly irregular: boolean;
  /** All that follows the IP header: 8 bytes or more. */
  readonly body: Buffer;
  readonly bytes: Buffer;
}

export function readIp(frame: Buffer): IpPacket | null {
  const version = (frame[0] ?? 0) >> 4;
  const v6 = version === 6;
  const header = v6 ? 40 : ((frame[0] ?? 0) & 15) * 4;
  if ((version !== 4 && !v6) || header < 20 || frame.length < header + 8) return null;
  const length = v6 ? 40 + frame.readUInt16BE(4) : frame.readUInt16BE(2);
  // A short frame may be padded.
  const bytes = frame.subarray(0, Math.max(length, header + 8));
  const [start, size] = v6 ? [8, 16] : [12, 4];
  const odd = !v6 && (header > 20 || (frame.readUInt16BE(6) & 0x3fff) !== 0);
  return {
    v6,
    protocol: frame[v6 ? 6 : 9] as number,
    source: frame.toString('hex', start, start + size),
    destination: frame.toString('hex', start + size, start + 2 * size),
    ttl: frame[v6 ? 7 : 8] as number,
    irregular: odd || bytes.length !== length,
    body: bytes.subarray(header),
    bytes,
  };
}

export const isIcmp = ({ v6, protocol }: IpPacket): boolean => protocol === (v6 ? ICMPV6 : ICMP);

/** Whether it opens a connection, as the firewall's `--syn` has it. */
export const isSyn = ({ protocol, body }: IpPacket): boolean =>
  protocol === TCP &&
  ((body[13] ?? 0) & (FLAGS.fin | FLAGS.syn | FLAGS.rst | FLAGS.ack)) === FLAGS.syn;

/** An echo request's identifier is the port of its ping socket. Where there is no port, it is 0. */
export function endsOf({ protocol, source, destination, body }: IpPacket): Ends {
  const ported = protocol === TCP || protocol === UDP;
  return {
    protocol,
    from: [source, body.readUInt16BE(ported ? 0 : 4)],
    to: [destination, ported ? body.readUInt16BE(2) : 0],
  };
}

/** RFC 1071. It is 0 over bytes that hold their own right checksum. Only the last part may be odd. */
function checksum(...parts: Buffer[]): number {
  let sum = 0;
  for (const part of parts) {
    for (let at = 0; at < part.length; at += 2)
      sum += ((part[at] as number) << 8) | (part[at + 1] ?? 0);
  }
  while (sum > 0xffff) sum = (sum % 0x10000) + Math.floor(sum / 0x10000);
  return sum ^ 0xffff;
}

type Addressed = Pick<IpPacket, 'protocol' | 'source' | 'destination' | 'body'>;

export function bodyChecksum({ protocol, source, destination, body }: Addressed): number {
  if (protocol === ICMP) return checksum(body);
  const rest = Buffer.from([0, protocol, body.length >> 8, body.length & 255]);
  return checksum(Buffer.from(source + destination, 'hex'), rest, body);
}

/** Fills in the checksum of `body`, and puts a header before it. */
export function writeIp(packet: Addressed, ttl = USUAL_TTL): Buffer {
  const { protocol, source, destination, body } = packet;
  const at = protocol === TCP ? 16 : protocol === UDP ? 6 : 2;
  body.writeUInt16BE(0, at);
  // To UDP, zero means that there is no checksum.
  body.writeUInt16BE(bodyChecksum(packet) || (protocol === UDP ? 0xffff : 0), at);
  const v6 = source.length === 32;
  const header = Buffer.alloc(v6 ? 40 : 20);
  header.write(source + destination, v6 ? 8 : 12, 'hex');
  if (v6) header.set([0x60, 0, 0, 0, body.length >> 8, body.length & 255, protocol, ttl]);
  else {
    const length = 20 + body.length;
    header.set([0x45, 0, length >> 8, length & 255, 0, 0, 0x40, 0, ttl, protocol]);
    header.writeUInt16BE(checksum(header), 10);
  }
  return Buffer.concat([header, body]);
}
