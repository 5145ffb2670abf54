// The far end of the sandbox's `eth0`. It is in the same namespace, and only the keeper listens there.
// Answers go in by it, so that a scanner's capture sees them. A frame that a tool writes below the
// firewall comes out at it.
import { writeSync } from 'node:fs';
import { type Address, isLoopback, parseAddress } from '../../policy/scope/address.js';
import { openDevice, readBursts, sendOverLoopback, takeLostFrames } from './libc.js';
import { readIp } from './packet.js';
import { ANSWER_MARK, DEVICE, GATEWAY_V4 } from './protocol.js';

const [IPV4, IPV6, ARP] = ['0800', '86dd', '0806'];
const CHATTER_MS = 1000;
const HEADER_BYTES = 14;
const GATEWAY_MAC = '020000000001';
const GATEWAY = (parseAddress(GATEWAY_V4) as Address).hex;
const [ARP_REQUEST, ARP_REPLY] = ['0001080006040001', '0001080006040002'];
const TO_TOOL = DEVICE.mac.replaceAll(':', '') + GATEWAY_MAC;

export class Wire {
  readonly #fd = openDevice(DEVICE.peer);
  #chatter: NodeJS.Timeout | undefined;

  /** Calls back with each burst of IP packets, which are good only during the call. A frame that holds none gives an empty one. */
  listen(onBurst: (packets: Buffer[]) => void): void {
    const packetIn = (frame: Buffer): Buffer[] => {
      const type = frame.toString('hex', 12, HEADER_BYTES);
      const content = frame.subarray(HEADER_BYTES);
      if (type === IPV4 || type === IPV6) return [content];
      return type === ARP && this.#answerForGateway(content) ? [] : [Buffer.alloc(0)];
    };
    readBursts(this.#fd, (frames) => onBurst(frames.flatMap(packetIn)));
  }

  /** Whether a frame has found no room since the last call. */
  takeLoss(): boolean {
    return takeLostFrames(this.#fd) > 0;
  }

  deliver(bytes: Buffer): void {
    const packet = readIp(bytes);
    if (!packet) return;
    if (isLoopback(packet.destination) || isLoopback(packet.source))
      sendOverLoopback(bytes, packet.destination, ANSWER_MARK);
    else this.#send(packet.v6 ? IPV6 : IPV4, bytes);
  }

  /** A tool with a stack of its own, such as masscan, begins by asking for its router. */
  #answerForGateway(arp: Buffer): boolean {
    const asked = arp.toString('hex', 0, 8) === ARP_REQUEST && arp.toString('hex', 24, 28);
    if (asked !== GATEWAY) return false;
    const reply = ARP_REPLY + GATEWAY_MAC + GATEWAY + arp.toString('hex', 8, 18);
    const answer = (): void => this.#send(ARP, Buffer.from(reply, 'hex'));
    answer();
    // masscan ends only when a frame wakes it, and a real link is never silent.
    this.#chatter ??= setInterval(answer, CHATTER_MS);
    return true;
  }

  #send(type: string, content: Buffer): void {
    try {
      writeSync(this.#fd, Buffer.concat([Buffer.from(TO_TOOL + type, 'hex'), content]));
    } catch {
      // The device's queue is full, or the packet is larger than any that the tool could receive.
    }
  }
}
