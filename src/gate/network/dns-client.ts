import { randomInt } from 'node:crypto';
import { createSocket } from 'node:dgram';
import { connect } from 'node:net';
import dns, { type DecodedPacket, type RecordType } from 'dns-packet';
import { type Address, isV6 } from '../../policy/scope/address.js';

export interface DnsServer {
  readonly address: Address;
  readonly port: number;
}

export const TIMEOUT_MS = 2000;
export const SILENT = 'the DNS server did not answer';

/** Sends one question to one server: over UDP, and over TCP if the reply is truncated. */
export async function ask(
  server: DnsServer,
  name: string,
  type: RecordType,
): Promise<DecodedPacket> {
  const id = randomInt(65_536);
  const query: dns.Packet = {
    type: 'query',
    id,
    // Asks a validating server to say whether it validated the answer (RFC 6840 section 5.7).
    flags: dns.RECURSION_DESIRED | dns.AUTHENTIC_DATA,
    questions: [{ name, type }],
  };
  const replyIn = (bytes: Buffer): DecodedPacket | null => {
    try {
      const reply = dns.decode(bytes);
      const [question] = reply.questions ?? [];
      const ours =
        reply.id === id && question?.type === type && question.name.toLowerCase() === name;
      return ours && reply.type === 'response' ? reply : null;
    } catch {
      return null;
    }
  };
  const reply = await overUdp(server, dns.encode(query), replyIn);
  return reply.flag_tc ? overTcp(server, dns.streamEncode(query), replyIn) : reply;
}

type ReplyIn = (bytes: Buffer) => DecodedPacket | null;

/** Runs one exchange, with a deadline, and closes its socket however that ends. */
async function within(
  close: () => void,
  start: (resolve: (reply: DecodedPacket) => void, reject: (error: Error) => void) => void,
): Promise<DecodedPacket> {
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(SILENT)), TIMEOUT_MS);
      start(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    close();
  }
}

function overUdp(
  { address, port }: DnsServer,
  query: Buffer,
  replyIn: ReplyIn,
): Promise<DecodedPacket> {
  const socket = createSocket(isV6(address) ? 'udp6' : 'udp4');
  return within(
    () => socket.close(),
    (resolve, reject) => {
      socket
        .on('error', reject)
        .on('connect', () => socket.send(query, (error) => error && reject(error)));
      socket.on('message', (bytes) => {
        const reply = replyIn(bytes);
        if (reply) resolve(reply);
      });
      socket.connect(port, address.text);
    },
  );
}

function overTcp(
  { address, port }: DnsServer,
  query: Buffer,
  replyIn: ReplyIn,
): Promise<DecodedPacket> {
  const socket = connect(port, address.text);
  let bytes = Buffer.alloc(0);
  return within(
    () => socket.destroy(),
    (resolve, reject) => {
      socket.on('error', reject).write(query);
      socket.on('data', (chunk) => {
        bytes = Buffer.concat([bytes, chunk]);
        if (bytes.length < 2 || bytes.length < 2 + bytes.readUInt16BE()) return;
        const reply = replyIn(bytes.subarray(2));
        if (reply) resolve(reply);
        else reject(new Error('the DNS server answered another question'));
      });
    },
  );
}
