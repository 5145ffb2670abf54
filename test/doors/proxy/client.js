// A client that sends exactly the bytes that it is given.
import { once } from 'node:events';
import net from 'node:net';
import tls from 'node:tls';
import { run } from '../../support/run.js';

export class Client {
  text = '';
  closed = false;
  #wake = () => {};

  constructor(socket) {
    this.socket = socket;
    socket.on('data', this.#onData).on('error', () => {});
    socket.on('close', () => {
      this.closed = true;
      this.#wake();
    });
  }

  #onData = (bytes) => {
    this.text += bytes.toString('latin1');
    this.#wake();
  };

  send(text) {
    this.socket.write(text, 'latin1');
    return this;
  }

  /** Takes all that has come, once it matches or, with no pattern, once the connection closes. */
  async read(pattern) {
    while (!(pattern ? pattern.test(this.text) : this.closed)) {
      if (this.closed) throw new Error(`closed before ${pattern}: ${JSON.stringify(this.text)}`);
      await new Promise((resolve) => {
        this.#wake = resolve;
      });
    }
    const { text } = this;
    this.text = '';
    return text;
  }

  async secure(options) {
    const socket = tls.connect({ socket: this.socket.off('data', this.#onData), ...options });
    await once(socket, 'secureConnect');
    return new Client(socket);
  }
}

export const dial = ({ port }) => new Client(net.connect({ host: '127.0.0.1', port }));

export const connectTo = (proxy, authority) =>
  dial(proxy).send(`CONNECT ${authority} HTTP/1.1\r\n\r\n`);

export async function tunnel(proxy, authority) {
  const client = connectTo(proxy, authority);
  while (!client.text.includes('\r\n\r\n')) await once(client.socket, 'data');
  const established = 'HTTP/1.1 200 Connection established\r\n\r\n';
  if (!client.text.startsWith(established)) throw new Error(client.text);
  client.text = client.text.slice(established.length);
  return client;
}

/** A tunnel with TLS that trusts the engagement's CA alone. */
export async function opened(proxy, authority, options) {
  const servername = authority.split(':')[0];
  return (await tunnel(proxy, authority)).secure({ ca: proxy.authority, servername, ...options });
}

export const get = (target, host, ...headers) =>
  [`GET ${target} HTTP/1.1`, `Host: ${host}`, ...headers, '', ''].join('\r\n');

/** One request in absolute form, and its whole answer. */
export const fetchVia = (proxy, host, path = '/', ...headers) =>
  dial(proxy)
    .send(get(`http://${host}${path}`, host, 'Connection: close', ...headers))
    .read();

export const curl = (proxyUrl, ...args) => run(['curl', '-q', '-sS', '-x', proxyUrl, ...args]);

export const refusalIn = (text) => /^Remit-Refusal: (\w+)\r$/m.exec(text)?.[1];
