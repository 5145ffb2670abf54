// What a tool's packet asks of the network. The gate never forwards one: it makes the same request
// through an ordinary socket. So a packet whose point lies in its header cannot get its true answer.
import { bodyChecksum, FLAGS, type IpPacket, isIcmp, TCP, UDP } from './packet.js';
import { isOwnAddress } from './protocol.js';

/** Why a packet is not sent, and what the tester is told. */
export const UNSENT = {
  low_ttl:
    'Packets with a low TTL, as traceroute sends, were not sent: the gate cannot show the hops to a target.',
  forged_source:
    'Packets with a forged source address or a reserved source port were not sent: the gate sends from its own.',
  crafted_packet:
    "Crafted packets, such as those of nmap's -O, -sA and -sF, were not sent, so disregard what was concluded from them. The gate carries TCP connections, UDP and ICMP echo.",
  link_layer:
    "The sandbox is not on the target's link, so no ARP or other frame was sent or captured there. To find hosts, use nmap -sn.",
} as const;

/** These send nothing, so only their names show that they want the target's link. */
export const CAPTURES = /^(?:tcpdump|tshark|dumpcap|wireshark|ngrep|p0f|responder)$/i;

export type PacketKind =
  | 'syn'
  | 'udp'
  | 'echo'
  /** The two that nmap sends beside a ping, to find a host: a bare ACK to port 80, and a timestamp request. */
  | 'ack_ping'
  | 'timestamp'
  | keyof typeof UNSENT;

/** traceroute goes up to 30, and nmap's probes begin at 37. */
const MIN_TTL = 32;
const MULTICAST = /^(?:e.{7}|f{8}|ff.{30})$/;
const IGMP = 2;
const HOP_BY_HOP = 0;
/** nmap -O's datagram. It would read the distance to the target from Remit's answer. */
const OS_PROBE = Buffer.alloc(300, 'C');

/** What the sandbox's kernel sends unasked: resets, late segments, "port unreachable", and calls to routers. */
export function isHousekeeping(packet: IpPacket): boolean {
  const { protocol, body, v6 } = packet;
  if (isIcmp(packet)) return (v6 ? [0x0104, 0x8500] : [0x0303]).includes(body.readUInt16BE());
  if (protocol !== TCP)
    return protocol === (v6 ? HOP_BY_HOP : IGMP) && MULTICAST.test(packet.destination);
  const flags = body[13] ?? 0;
  const stamped = body.toString('hex', 20, 24) === '0101080a';
  return (flags & FLAGS.rst) !== 0 || (stamped && (flags & FLAGS.syn) === 0);
}

/** Whether it has the options of this kernel's SYN: a segment size that only the sandbox's devices allow. */
export const isKernelSyn = ({ protocol, body }: IpPacket): boolean =>
  protocol === TCP && /^0204ff..0402080a/.test(body.toString('hex', 20, 28));

/** The kernel's own connections are not asked about, so a SYN here was written by a program. */
export function kindOf(packet: IpPacket): PacketKind {
  const { protocol, body, v6 } = packet;
  if (v6 && packet.source.startsWith('fe80')) return 'link_layer';
  if (!isOwnAddress(packet.source)) return 'forged_source';
  // These have a TTL of 1 by custom, and it is for the gate to refuse them.
  if (packet.ttl < MIN_TTL && !MULTICAST.test(packet.destination)) return 'low_ttl';
  if (packet.irregular) return 'crafted_packet';
  const unchecked = protocol === UDP && body.readUInt16BE(6) === 0;
  if (!unchecked && bodyChecksum(packet) !== 0) return 'crafted_packet';
  if (isIcmp(packet)) {
    if (body.readUInt16BE() === (v6 ? 0x8000 : 0x0800)) return 'echo';
    return !v6 && body[0] === 13 ? 'timestamp' : 'crafted_packet';
  }
  if (protocol !== TCP && protocol !== UDP) return 'crafted_packet';
  if (body.readUInt16BE() < 1024) return 'forged_source';
  if (body.readUInt16BE(2) === 0) return 'crafted_packet';
  if (protocol === TCP) return tcpKindOf(body);
  const plain = body.readUInt16BE(4) === body.length && !OS_PROBE.equals(body.subarray(8));
  return plain ? 'udp' : 'crafted_packet';
}

function tcpKindOf(body: Buffer): PacketKind {
  if (body.length < 20 || body.length !== ((body[12] as number) >> 4) * 4) return 'crafted_packet';
  if (body[13] === FLAGS.ack && body.readUInt16BE(2) === 80) return 'ack_ping';
  // A fingerprint is taken with odd options and a tiny window. An answer would describe Remit.
  const fingerprints = body.length > 24 && body.readUInt16BE(14) < 1024;
  return body[13] === FLAGS.syn && !fingerprints ? 'syn' : 'crafted_packet';
}
