// Answers each packet of a tool that is not part of an ordinary connection: UDP, pings and what a
// scanner writes by hand. None is forwarded. The gate asks the target the same through its own socket.
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { answersArp } from '../../gate/network/arp-table.js';
import type { Network } from '../../gate/network/network.js';
import type { Pins } from '../../gate/network/pins.js';
import { type Address, addressOf, hostOf } from '../../policy/scope/address.js';
import type { Request } from '../../policy/scope/request.js';
import { rateOf } from './advice.js';
import { errorFor, tcpReply } from './answers.js';
import { Datagrams } from './datagrams.js';
import type { KeeperLink } from './keeper-link.js';
import { type IpPacket, readIp, UDP } from './packet.js';
import { kindOf, UNSENT } from './packet-kinds.js';
import { batched, isOwnAddress, type Sender, type SentPacket } from './protocol.js';
import { type ProbeResult, SynProbes } from './syn-probes.js';

const SHORTFALLS = {
  ...UNSENT,
  packets_dropped:
    'Packets came faster than the gate could take them, and some were dropped. Slow the tool down.',
  packets_unsent:
    "The tool ended while some of its packets still waited for the ROE's rate, so it missed their answers. Slow it down, or give it a longer timeout.",
  answers_only_arp:
    'A host answered ARP and none of the probes, so the scan missed it. Scan it with -Pn.',
} as const;

const FULL_CONNECTIONS =
  'Each raw SYN is made a full TCP connection, which the target can see and log.';
/** A scanner may have as many probes waiting as the rate lets go in this time. nmap waits 100 ms or more. */
const WINDOW_SECONDS = 0.06;
const [MIN_WINDOW, MAX_WINDOW] = [4, 256];
const LIMIT_EVERY_MS = 100;
/** For a datagram that a tool sent just before it ended to be decided. */
const LAST_DATAGRAMS_MS = 2000;
/** A packet that has waited this long is one that its sender gave up on. */
const GIVEN_UP_MS = 500;
const MAX_PINGED = 100_000;

interface Waiting {
  readonly sender: Sender;
  readonly isProbe: boolean;
  readonly since: number;
  readonly sent: Promise<unknown>;
}

interface Pinged {
  /** Something has come from it, or its silence has been explained. */
  settled: boolean;
  /** The scanner that is finding out whether it is up. */
  by?: Sender;
}

export class PacketRelay {
  readonly #network: Network;
  readonly #pins: Pins;
  readonly #keeper: KeeperLink;
  readonly #probes: SynProbes;
  readonly #datagrams: Datagrams;
  readonly #answer = batched<string>((packets) => this.#keeper.tell({ type: 'answers', packets }));
  /** The packets that the gate has yet to decide on. */
  readonly #waiting = new Set<Waiting>();
  readonly #pinged = new Map<string, Pinged>();
  /** The folders in /proc of those that have sent a raw SYN. */
  readonly #scanners = new Set<string>();
  #limitedAt = Number.NEGATIVE_INFINITY;
  #toldOfConnections = false;
  #ended = false;

  constructor(network: Network, pins: Pins, keeper: KeeperLink) {
    this.#network = network;
    this.#pins = pins;
    this.#keeper = keeper;
    this.#probes = new SynProbes(network);
    this.#datagrams = new Datagrams(network, (answer) => this.#deliver(answer));
    keeper.on('overflow', () => this.#fallShort('packets_dropped'));
  }

  /** Resolves once the packet has had its turn. Until then it is held, and so slows its sender. */
  async take({ bytes, sender }: SentPacket): Promise<void> {
    const packet = readIp(Buffer.from(bytes, 'base64'));
    if (!packet) return this.#fallShort(bytes ? 'crafted_packet' : 'link_layer', sender);
    let kind = kindOf(packet);
    if (kind === 'ack_ping' || kind === 'timestamp') {
      // Beside a ping they only ask whether the host is up, and for that a connection does as well.
      const pinged = this.#pinged.get(packet.destination);
      if (!pinged) kind = 'crafted_packet';
      else if (kind === 'timestamp') return;
      else pinged.by = sender;
    } else if (kind === 'echo' && !this.#pinged.has(packet.destination)) {
      if (this.#pinged.size >= MAX_PINGED)
        this.#pinged.delete(this.#pinged.keys().next().value as string);
      this.#pinged.set(packet.destination, { settled: false });
    }
    if (kind in UNSENT) return this.#turnBack(packet, sender, kind as keyof typeof UNSENT);

    const isProbe = kind === 'syn' || kind === 'ack_ping';
    const sent = isProbe ? this.#probe(packet, sender) : this.#send(packet, sender);
    const waiting = { sender, isProbe, since: performance.now(), sent };
    this.#waiting.add(waiting);
    await sent.finally(() => this.#waiting.delete(waiting));
  }

  /** For when the tool has ended. Its last datagrams still go, and its last probes do not. */
  finish(): Promise<void> {
    this.#ended = true;
    return this.settle();
  }

  /** Says what was lost by the programs that have ended. */
  async settle(): Promise<void> {
    const hasEnded = (sender?: Sender): boolean =>
      this.#ended || (!!sender?.process && !existsSync(sender.process));
    for (const [address, { by }] of this.#pinged) {
      if (!hasEnded(by)) continue;
      this.#explainSilence(address);
      this.#pinged.delete(address);
    }
    const waiting = [...this.#waiting].filter(({ sender }) => hasEnded(sender));
    const givenUp = waiting.filter(({ since }) => performance.now() - since > GIVEN_UP_MS);
    const datagrams = Promise.allSettled(waiting.map(({ isProbe, sent }) => isProbe || sent));
    await Promise.race([datagrams, sleep(LAST_DATAGRAMS_MS, null, { ref: false })]);
    for (const each of waiting) {
      if (givenUp.includes(each) || (!each.isProbe && this.#waiting.has(each)))
        this.#fallShort('packets_unsent', each.sender);
      this.#waiting.delete(each);
    }
  }

  #send(packet: IpPacket, sender: Sender): Promise<void> {
    return this.#datagrams.send(packet, () => {
      const address = addressOf(packet.destination);
      const request =
        packet.protocol === UDP
          ? this.#pins.requestFor(address, packet.body.readUInt16BE(2), 'datagram', 'udp')
          : this.#pins.requestFor(address, null, 'datagram', 'icmp');
      return { request: this.#from(sender, request), lookedUp: this.#pins.namesAt(address) };
    });
  }

  #probe(packet: IpPacket, sender: Sender): Promise<unknown> {
    const [address, port] = [addressOf(packet.destination), packet.body.readUInt16BE(2)];
    const request = this.#from(sender, this.#pins.requestFor(address, port, 'connect'));
    if (sender.process) this.#scanners.add(sender.process);
    // A scanner that has its answer leaves its last few probes behind, as it would on the wire.
    const late = performance.now() + GIVEN_UP_MS;
    const abandoned = (): boolean =>
      performance.now() > late && !this.#ended && !!sender.process && !this.#anyScannerLeft();
    const { sent, result } = this.#probes.start(request, abandoned);
    // A failure is the caller's to report, through `sent`.
    result.then(
      (outcome) => this.#probed(packet, outcome),
      () => {},
    );
    return sent;
  }

  /** A raw packet does not say which of several scanners sent it, so it is wanted while any runs. */
  #anyScannerLeft(): boolean {
    for (const folder of this.#scanners) {
      if (existsSync(folder)) return true;
      this.#scanners.delete(folder);
    }
    return false;
  }

  #probed(packet: IpPacket, outcome: ProbeResult): void {
    if (outcome === 'silent') this.#explainSilence(packet.destination);
    else if (outcome === 'open' || outcome === 'closed')
      this.#deliver(tcpReply(packet, outcome === 'open'));
    else this.#deliver(errorFor(packet, outcome === 'refused' ? 'refused' : 'unreachable'));
    if (outcome === 'open' && !this.#toldOfConnections) {
      this.#toldOfConnections = true;
      this.#network.gate.state.events.emit('notice', FULL_CONNECTIONS);
    }
  }

  /** It is recorded as a refusal, and the tool is told so at once. */
  async #turnBack(packet: IpPacket, sender: Sender, why: keyof typeof UNSENT): Promise<void> {
    const address = addressOf(packet.destination);
    this.#fallShort(why, sender, address);
    const request = this.#from(sender, this.#pins.requestFor(address, null, 'datagram'));
    await this.#network.openFlow(request, { first: packet.body, source: packet.source });
    // nmap would list the source of each refusal as a hop.
    if (why === 'low_ttl' && sender.programs[0]?.name === 'nmap') return;
    if (isOwnAddress(packet.source)) this.#deliver(errorFor(packet, 'refused'));
  }

  /** Gives the request its sender. A raw sender is held to the rate that the request draws on. */
  #from({ programs, raw }: Sender, bare: Request): Request {
    const request = { ...bare, programs };
    if (raw && performance.now() - this.#limitedAt > LIMIT_EVERY_MS) {
      this.#limitedAt = performance.now();
      const fits = Math.round(rateOf(request, this.#network.gate.state) * WINDOW_SECONDS);
      this.#keeper.tell({
        type: 'window',
        packets: Math.min(MAX_WINDOW, Math.max(MIN_WINDOW, fits)),
      });
    }
    return request;
  }

  #deliver(answer: Buffer): void {
    const pinged = this.#pinged.get(readIp(answer)?.source ?? '');
    if (pinged) pinged.settled = true;
    this.#answer(answer.toString('base64'));
  }

  /** On its own link, nmap would have found the host by ARP. */
  #explainSilence(hex: string): void {
    const pinged = this.#pinged.get(hex);
    if (!pinged?.by || pinged.settled || !answersArp(addressOf(hex).text)) return;
    pinged.settled = true;
    this.#fallShort('answers_only_arp', pinged.by, addressOf(hex));
  }

  #fallShort(cause: keyof typeof SHORTFALLS, sender?: Sender, address?: Address): void {
    const [program] = sender?.programs ?? [];
    this.#network.gate.state.events.emit('incomplete', {
      cause,
      message: SHORTFALLS[cause],
      tool: program?.unknown ? undefined : program?.name,
      host: address && hostOf(address),
    });
  }
}
