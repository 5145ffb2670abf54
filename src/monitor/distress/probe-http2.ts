// Remit's own request to a host that speaks HTTP/2.
// biome-ignore lint/style/noRestrictedImports: It runs over a connection of the gate.
import { connect, type OutgoingHttpHeaders } from 'node:http2';
import type { Socket } from 'node:net';
import { bridge } from '../../gate/network/http2-bridge.js';

/** The status of the answer, or null where the stream closes without one. */
export function statusOverHttp2(
  socket: Socket,
  headers: OutgoingHttpHeaders,
): Promise<number | null> {
  const { stream } = bridge(socket, {
    lingerMs: 0,
    readAhead: 64 * 1024,
    send: (to, bytes) => to.writable && to.write(bytes),
  });
  return new Promise((resolve) => {
    connect('https://target.invalid', {
      createConnection: () => stream,
      settings: { enablePush: false },
    })
      .on('error', () => resolve(null))
      .request(headers)
      .on('response', (answer) => resolve(answer[':status'] ?? 0))
      .on('error', () => resolve(null))
      .on('close', () => resolve(null));
  });
}
