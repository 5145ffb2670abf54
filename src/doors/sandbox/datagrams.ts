// A tool's UDP and ICMP echo, carried by the gate's flows, with what comes back as packets again.
import { type Flow, isFlow } from '../../gate/network/flow.js';
import type { Network } from '../../gate/network/network.js';
import type { Request } from '../../policy/scope/request.js';
import { echoReply, errorFor, udpReply } from './answers.js';
import type { IpPacket } from './packet.js';
import { endsOf, UDP } from './packet.js';

/** An error quotes the packet that caused it, and a tool matches that to what it sent. */
const MAX_RECENT = 8;

interface Channel {
  /** Or why there is none. */
  readonly flow: Promise<Flow | 'refused' | 'unreachable'>;
  /** The latest first. */
  readonly recent: IpPacket[];
}

export interface Opening {
  readonly request: Request;
  /** The names by which the tool found the address. */
  readonly lookedUp: readonly string[];
}

const payloadOf = ({ protocol, body }: IpPacket): Buffer =>
  protocol === UDP ? body.subarray(8) : body;

export class Datagrams {
  readonly #network: Network;
  readonly #deliver: (answer: Buffer) => void;
  readonly #channels = new Map<string, Channel>();

  constructor(network: Network, deliver: (answer: Buffer) => void) {
    this.#network = network;
    this.#deliver = deliver;
  }

  /** Resolves when its flow has taken it, in the order of the calls, or it has been turned back. */
  async send(packet: IpPacket, opening: () => Opening): Promise<void> {
    const { protocol, from, to } = endsOf(packet);
    const source = from.join(' ');
    const key = `${protocol} ${source} ${to.join(' ')}`;
    let channel = this.#channels.get(key);
    if (!channel) {
      const recent = [packet];
      channel = { recent, flow: this.#open(key, source, recent, opening()) };
      this.#channels.set(key, channel);
    } else if (channel.recent.unshift(packet) > MAX_RECENT) channel.recent.pop();
    const flow = await channel.flow;
    if (typeof flow === 'string') this.#deliver(errorFor(packet, flow));
    else flow.send(payloadOf(packet));
  }

  async #open(
    key: string,
    source: string,
    recent: readonly IpPacket[],
    { request, lookedUp }: Opening,
  ): Channel['flow'] {
    const first = recent[0] as IpPacket;
    const flow = await this.#network.openFlow(request, {
      first: payloadOf(first),
      source,
      lookedUp,
    });
    if (!isFlow(flow)) {
      this.#channels.delete(key);
      return 'failed' in flow ? 'unreachable' : 'refused';
    }
    return flow
      .on('reply', (payload, { port, ttl }) =>
        this.#deliver(
          first.protocol === UDP
            ? udpReply(first, payload, port as number, ttl)
            : echoReply(first, payload, ttl),
        ),
      )
      .on('failure', ({ failed }, payload) => {
        const cause =
          recent.find((each) => payload.equals(payloadOf(each).subarray(0, payload.length))) ??
          recent[0];
        this.#deliver(errorFor(cause as IpPacket, failed === 'closed' ? 'closed' : 'unreachable'));
      })
      .once('close', () => this.#channels.delete(key));
  }
}
