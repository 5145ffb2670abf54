// The web server and the other proxies that Remit is measured beside, all on loopback.
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { selfSigned } from '../test/support/certificate.js';
import { Engagement, UNLIMITED } from '../test/support/engagement.js';
import { freePort } from '../test/support/free-port.js';
import { PROJECT, scratch, start } from '../test/support/run.js';

export const BODY = 'x'.repeat(48);
export const MITMDUMP = join(PROJECT, 'node_modules/.mitmproxy/bin/mitmdump');

const listens = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(Boolean(socket.destroy())));
    socket.on('error', () => resolve(false));
  });

export class Servers {
  #folder;
  #started = [];

  constructor(folder) {
    this.#folder = folder;
  }

  file(name, text) {
    writeFileSync(join(this.#folder, name), text);
    return join(this.#folder, name);
  }

  /** Has `stop` end this process too. */
  adopt(process) {
    this.#started.push(process);
    return process;
  }

  async stop() {
    const started = this.#started.splice(0);
    for (const { child } of started) child.kill('SIGTERM');
    await Promise.allSettled(started.map(({ done }) => done));
  }

  async #serve(commandFor) {
    const port = await freePort();
    const command = commandFor(port);
    const { done } = this.adopt(start(command));
    const ended = done.then(({ output }) => output, String);
    for (let tries = 0; !(await listens(port)); tries++) {
      const why =
        tries > 600 ? 'it does not listen' : await Promise.race([ended, sleep(100, null)]);
      if (why !== null) throw new Error(`${command[0]} did not start: ${why}`);
    }
    return port;
  }

  /** Answers with `BODY`, and serves each `file` under /files/. */
  nginx({ tls = false } = {}) {
    const pem = tls && this.file('nginx.pem', selfSigned().cert);
    const listen = tls
      ? ` ssl http2; ssl_protocols TLSv1.2 TLSv1.3; ssl_certificate ${pem}; ssl_certificate_key ${pem}`
      : '';
    const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];
    const config = (port) => `daemon off; pid nginx${port}.pid; error_log stderr;
      events { worker_connections 4096; }
      http {
        access_log off; keepalive_requests 100000000;
        ${temporary.map((name) => `${name}_temp_path ${name};`).join(' ')}
        server { listen 127.0.0.1:${port}${listen};
          location / { return 200 "${BODY}"; } location /files/ { alias ${this.#folder}/; } }
      }`;
    return this.#serve((port) => [
      ...['nginx', '-e', 'stderr', '-p', this.#folder],
      ...['-c', this.file(`nginx${port}.conf`, config(port))],
    ]);
  }

  squid() {
    // Started as root, Squid writes its logs as another user.
    const logs = join(this.#folder, 'squid');
    mkdirSync(logs);
    chmodSync(logs, 0o777);
    const config = (port) => `http_port 127.0.0.1:${port}
acl scope dst 127.0.0.1
http_access allow scope
http_access deny all
cache deny all
access_log stdio:${logs}/access.log
cache_log ${logs}/cache.log
pid_filename none
netdb_filename none
pinger_enable off
visible_hostname localhost
dns_nameservers 127.0.0.1
shutdown_lifetime 0 seconds
`;
    return this.#serve((port) => [
      ...['squid', '-N', '-n', `bench${port}`],
      ...['-f', this.file('squid.conf', config(port))],
    ]);
  }

  mitmproxy() {
    return this.#serve((port) => [
      ...[MITMDUMP, '-q', '--ssl-insecure', '--listen-host', '127.0.0.1', '-p', String(port)],
      ...['--set', `confdir=${join(this.#folder, 'mitmproxy')}`],
    ]);
  }

  /** `remit proxy` with the defaults, but for its limits. */
  async remit(name = 'Remit', authorized = Engagement.authorized) {
    const engagement = await authorized({ ...UNLIMITED, in_scope_targets: ['127.0.0.1'] });
    if (!engagement) return null;
    const { port, child } = this.adopt(await engagement.proxy());
    return { name, port, pid: child.pid, engagement };
  }
}

/** Gives `work` its servers, and ends them however it ends. `afterwards` ends what they relied on. */
export async function withServers(work, afterwards) {
  const servers = new Servers(scratch());
  const tidy = () => servers.stop().then(afterwards);
  // The servers have sessions of their own, so Ctrl-C does not reach them.
  const interrupted = () => tidy().then(() => process.exit(130));
  process.once('SIGINT', interrupted).once('SIGTERM', interrupted);
  try {
    await work(servers);
  } finally {
    process.off('SIGINT', interrupted).off('SIGTERM', interrupted);
    await tidy();
  }
}
