import { createServer, type Socket } from 'node:net';
import { listenOnLoopback, newToken } from '../../base/listen.js';
import { recordListener } from '../../gate/own-listeners.js';
import { Access } from './access.js';
import type { Door } from './door.js';
import { MAX_CLIENTS } from './limits.js';
import { Reader } from './reader.js';
import { Session } from './session.js';

export interface Proxy {
  readonly port: number;
  /** Whether this system cannot say who is calling, so that every client must give the token. */
  readonly needsToken: boolean;
  close(): Promise<void>;
}

export interface Logins {
  /** The proxy password, for clients that are not known to be the operator's. */
  readonly token?: string;
  /** Is told of refused clients, at most every ten minutes. */
  readonly onRefused?: (uid: number | null) => void;
}

/** Listens on loopback for HTTP, CONNECT and SOCKS5, all on one port. Port 0 takes any free one. */
export async function startProxy(
  door: Door,
  wantedPort: number,
  onBug: (error: unknown) => void,
  { token = newToken(), onRefused }: Logins = {},
): Promise<Proxy> {
  const { gate } = door.network;
  const clients = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true });
  const dropEarly = (socket: Socket): void => void socket.destroy();
  server.on('connection', dropEarly).maxConnections = MAX_CLIENTS;
  const port = await listenOnLoopback(server, wantedPort);
  const unlisten = await recordListener(gate, { port }).catch((error: unknown) => {
    server.close();
    throw error;
  });
  const access = new Access(gate, port, token, onRefused);
  const serve = async (socket: Socket): Promise<void> => {
    clients.add(socket.once('close', () => clients.delete(socket)));
    try {
      const client = new Reader(socket);
      const protocol = await access.admit(client);
      const sender: Door['sender'] = () => access.senderOf(socket);
      if (protocol) await new Session({ ...door, sender }, client).run(protocol);
      else client.finish();
    } catch (error) {
      socket.destroy();
      onBug(error);
    }
  };
  server.off('connection', dropEarly).on('connection', serve).on('error', onBug);
  return {
    port,
    needsToken: access.needsToken,
    async close() {
      if (!server.listening) return;
      server.close();
      for (const socket of clients) socket.destroy();
      await access.close();
      await unlisten();
    },
  };
}
