// The kernel's NFQUEUE, which holds a packet until it is given a verdict.
// The messages are those of linux/netfilter/nfnetlink_queue.h.
import { readSync, writeSync } from 'node:fs';
import { netlinkMessage, netlinkMessages, openNetlink, readBursts } from './libc.js';
import { isSyn, readIp } from './packet.js';

const NETLINK_NETFILTER = 12;
const [PACKET, VERDICT, CONFIG] = [0x300, 0x301, 0x302];
const [NFQA_PACKET_HDR, NFQA_VERDICT_HDR, NFQA_MARK, NFQA_PAYLOAD] = [1, 2, 3, 10];
const [CFG_CMD, CFG_PARAMS, CFG_QUEUE_MAXLEN] = [1, 2, 3];
const [NF_DROP, NF_ACCEPT] = [0, 1];
const [NLMSG_NOOP, NLMSG_ERROR, NLM_F_ACK] = [1, 2, 4];
/** A socket that is full has no room for an acknowledgement. */
const ACK_WAIT_MS = 2000;
/** All of a packet. The kernel leaves off the last four bytes of the very largest. */
const COPIED_BYTES = 65_535;
/** Past this, the kernel drops a SYN, and the tool's own retransmission tries again. */
export const MAX_HELD = 4096;
/** Far more than the SYNs that can wait to be read or to be accepted. */
const MAX_REMEMBERED = 16 * MAX_HELD;

function words(...values: number[]): Buffer {
  const bytes = Buffer.alloc(values.length * 4);
  for (const [at, value] of values.entries()) bytes.writeUInt32BE(value, at * 4);
  return bytes;
}

function message(type: number, flags: number, attributes: [number, Buffer][]): Buffer {
  const parts = attributes.map(([kind, value]) => {
    const attribute = Buffer.alloc((4 + value.length + 3) & ~3);
    attribute.writeUInt16LE(4 + value.length);
    attribute.writeUInt16LE(kind, 2);
    value.copy(attribute, 4);
    return attribute;
  });
  // `struct nfgenmsg`, all zero: any family, queue 0.
  return netlinkMessage(type, flags, Buffer.concat([Buffer.alloc(4), ...parts]));
}

function attributeIn(payload: Buffer, kind: number): Buffer | undefined {
  for (let at = 4; at + 4 <= payload.length; ) {
    const length = Math.max(4, payload.readUInt16LE(at));
    if ((payload.readUInt16LE(at + 2) & 0x3fff) === kind)
      return payload.subarray(at + 4, at + length);
    at += (length + 3) & ~3;
  }
  return undefined;
}

/** A verdict's message, and where its three numbers go. */
const BLANK_VERDICT = message(VERDICT, 0, [
  [NFQA_VERDICT_HDR, words(0, 0)],
  [NFQA_MARK, words(0)],
]);
const [VERDICT_AT, ID_AT, MARK_AT] = [24, 28, 36];
const MAX_VERDICTS_A_WRITE = 256;

export interface Queued {
  readonly id: number;
  readonly bytes: Buffer;
}

export class PacketQueue {
  readonly #fd = openNetlink(NETLINK_NETFILTER);
  readonly #buffer = Buffer.alloc(4096);
  /** The flow of each SYN that is held, by its ID. */
  readonly #held = new Map<number, string>();
  /** The mark that each flow's first SYN was given, or null while that is held. */
  #marks = new Map<string, number | null>();
  #olderMarks = new Map<string, number | null>();
  readonly #verdicts = Buffer.alloc(MAX_VERDICTS_A_WRITE * BLANK_VERDICT.length, BLANK_VERDICT);
  /** How many bytes of `#verdicts` are yet to be written. */
  #unwritten = 0;
  #onAck = (): void => {};

  constructor() {
    const [BIND, COPY_PACKET] = [1, 2];
    const settings: [number, Buffer][] = [
      [CFG_CMD, Buffer.from([BIND, 0, 0, 0])],
      [CFG_PARAMS, Buffer.concat([words(COPIED_BYTES), Buffer.from([COPY_PACKET])])],
      [CFG_QUEUE_MAXLEN, words(MAX_HELD)],
    ];
    writeSync(this.#fd, message(CONFIG, NLM_F_ACK, settings));
    readSync(this.#fd, this.#buffer);
    const errno = -this.#buffer.readInt32LE(16);
    if (errno !== 0) {
      throw new Error(
        `the kernel's packet queue is not available (errno ${errno}). Run: sudo modprobe nfnetlink_queue`,
      );
    }
  }

  /** Calls back with each burst of packets, less repeated SYNs. Their bytes are good only during the call. */
  listen(onBurst: (packets: Queued[]) => void, onLoss: () => void): void {
    readBursts(this.#fd, (burst) => onBurst(this.#unpack(burst)), onLoss);
  }

  /** Resolves when all that was queued before the call has been read: the kernel's answer comes after it. */
  caughtUp(): Promise<void> {
    return new Promise((resolve) => {
      this.#onAck = resolve;
      setTimeout(resolve, ACK_WAIT_MS);
      writeSync(this.#fd, message(NLMSG_NOOP, NLM_F_ACK, []));
    });
  }

  #unpack(burst: Buffer[]): Queued[] {
    const packets: Queued[] = [];
    for (const messages of burst) {
      for (const { type, payload } of netlinkMessages(messages)) {
        if (type === NLMSG_ERROR && payload.readInt32LE() === 0) this.#onAck();
        if (type !== PACKET) continue;
        const id = attributeIn(payload, NFQA_PACKET_HDR)?.readUInt32BE();
        const bytes = attributeIn(payload, NFQA_PAYLOAD) ?? Buffer.alloc(0);
        if (id !== undefined && !this.#settleRepeat(id, bytes)) packets.push({ id, bytes });
      }
    }
    return packets;
  }

  /** A repeat may be read long after the first was let go, and must not be dialled for again. */
  #settleRepeat(id: number, bytes: Buffer): boolean {
    const packet = readIp(bytes);
    if (!packet || !isSyn(packet)) return false;
    // The ports and the sequence number.
    const flow = packet.destination + packet.body.toString('hex', 0, 8);
    const mark = (this.#marks.has(flow) ? this.#marks : this.#olderMarks).get(flow);
    if (mark !== undefined) {
      this.release(id, mark);
      return true;
    }
    if (this.#marks.size >= MAX_REMEMBERED)
      [this.#olderMarks, this.#marks] = [this.#marks, new Map()];
    this.#marks.set(flow, null);
    this.#held.set(id, flow);
    return false;
  }

  /** Lets a packet go on with a mark, or with null drops it. A dropped SYN may ask again. */
  release(id: number, mark: number | null): void {
    const flow = this.#held.get(id);
    if (flow !== undefined) {
      this.#held.delete(id);
      this.#olderMarks.delete(flow);
      if (mark === null) this.#marks.delete(flow);
      else this.#marks.set(flow, mark);
    }
    const at = this.#unwritten;
    this.#verdicts.writeUInt32BE(mark === null ? NF_DROP : NF_ACCEPT, at + VERDICT_AT);
    this.#verdicts.writeUInt32BE(id, at + ID_AT);
    this.#verdicts.writeUInt32BE(mark ?? 0, at + MARK_AT);
    this.#unwritten += BLANK_VERDICT.length;
    if (this.#unwritten === this.#verdicts.length) this.#writeVerdicts();
    else if (at === 0) queueMicrotask(() => this.#writeVerdicts());
  }

  #writeVerdicts(): void {
    if (this.#unwritten > 0) writeSync(this.#fd, this.#verdicts, 0, this.#unwritten);
    this.#unwritten = 0;
  }
}
