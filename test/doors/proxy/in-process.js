// A gate and its proxy in the test's own process, for the length of one test.
import { onTestFinished } from 'vitest';
import { Certificates } from '../../../src/doors/proxy/certificates.js';
import { startProxy } from '../../../src/doors/proxy/server.js';
import { Resolver } from '../../../src/gate/network/resolver.js';
import { begin, gateAt, inForce, networkOf, OFFLINE } from '../../support/gate.js';

/** A lab on loopback with no limits but these. */
export const labWith = ({ rate, ...rules } = {}, fields = {}) =>
  inForce({
    type: 'lab',
    in_scope_targets: ['127.0.0.0/22'],
    out_of_scope_targets: ['127.0.0.9'],
    rules_of_engagement: {
      rate: { per_host: 'unlimited', connects: 'unlimited', ...rate },
      ...rules,
    },
    ...fields,
  });

export async function proxyAt(at, caller, resolver = OFFLINE) {
  const gate = await gateAt(at, { door: 'proxy', ...caller });
  await begin(gate);
  const network = await networkOf(gate, new Resolver(resolver));
  const certificates = await Certificates.open(at);
  const bugs = [];
  const door = { network, certificates, passthrough: false };
  const proxy = await startProxy(door, 0, (bug) => bugs.push(bug));
  onTestFinished(async () => {
    await proxy.close();
    await network.close();
    if (bugs[0]) throw bugs[0];
  });
  const url = `http://127.0.0.1:${proxy.port}`;
  return Object.assign(proxy, { url, gate, network, authority: certificates.authority });
}

/** The same, with lists of what its gate has decided and said. */
export async function watchedProxyAt(at, caller) {
  const proxy = await proxyAt(at, caller);
  const heard = { decisions: [], shortfalls: [], notices: [], handshakes: [] };
  proxy.gate.state.events
    .on('outcome', ({ event }) => event && heard.decisions.push(`${event.stage} ${event.reason}`))
    .on('incomplete', (shortfall) => heard.shortfalls.push(shortfall))
    .on('notice', (message) => heard.notices.push(message))
    .on('tls', (event) => heard.handshakes.push(event));
  return Object.assign(proxy, heard);
}
