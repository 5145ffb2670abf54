// Opens one connection, with TLS or without, as the address's `sslmode` says.
import type { Socket } from 'node:net';
import pg from 'pg';
import pgpass from 'pgpass';
import { messageOf } from '../../base/errors.js';
import { StoreFault } from '../store.js';
import { routeTo } from './tls.js';

const CONNECT_MS = 4000;

function hangUp(client: pg.Client): void {
  client.end().catch(() => {});
  // A goodbye could wait for ever on a network that is down.
  client.connection.stream.destroy();
}

/** `pg` can read ~/.pgpass itself, but then prints a warning to the programmer. */
const savedPassword = (place: Parameters<typeof pgpass>[0]): Promise<string> =>
  new Promise((resolve, reject) =>
    pgpass(place, (password) =>
      password === undefined
        ? reject(new Error('it asks for a password, and none was given'))
        : resolve(password),
    ),
  );

/** What to do where the server answered and TLS then failed. Null for any other failure. */
function tlsAdvice(client: pg.Client, error: unknown): string | null {
  if (/does not support SSL/.test(messageOf(error)))
    return 'the server does not offer TLS. Turn it on there, or add ?sslmode=disable to the address to send all in the clear';
  if (
    !Reflect.get(client.connection.stream, 'authorizationError') ||
    !/cert/i.test(messageOf(error))
  )
    return null;
  return `TLS failed: ${messageOf(error)}. Use the host name in its certificate, and name its CA with ?sslrootcert=FILE or PGSSLROOTCERT`;
}

/** The connection ends when `signal` aborts. */
export async function connect(url: string, signal: AbortSignal): Promise<pg.Client> {
  const { connectionString, attempts } = routeTo(url);
  let failure: unknown;
  for (const tls of attempts) {
    signal.throwIfAborted();
    const client = new pg.Client({
      connectionString,
      ssl: tls(),
      application_name: 'remit',
      connectionTimeoutMillis: CONNECT_MS,
      keepAlive: true,
      pipeline: true,
    });
    // As an option, it would lose to the address's empty password.
    if (!client.password) Reflect.set(client, 'password', savedPassword);
    // Only a query that is under way keeps the process alive, by its timer.
    const socket = (client.on('error', () => {}).connection.stream as Socket).unref();
    let answered = false;
    socket.once('data', () => {
      answered = true;
    });
    signal.addEventListener('abort', () => hangUp(client));
    try {
      await client.connect();
      return client;
    } catch (error) {
      const advice = tlsAdvice(client, error);
      hangUp(client);
      // The server's own refusal, as of a password, says more than that it has no TLS.
      if (!(advice && failure)) failure = advice ? new StoreFault(advice) : error;
      if (!answered) break;
    }
  }
  throw failure;
}
