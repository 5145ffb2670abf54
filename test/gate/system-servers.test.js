// Which of the system's name servers is asked next.
import { expect, test, vi } from 'vitest';
import { Resolver } from '../../src/gate/network/resolver.js';
import { a, nameServer } from '../support/name-server.js';

const system = vi.hoisted(() => ({ servers: [] }));
vi.mock('node:dns', async (real) => ({ ...(await real()), getServers: () => system.servers }));

test.each([
  ['a SERVFAIL is never put to another server, which may not validate', 2, 'SERVFAIL'],
  ['a server that only refuses is passed over', 5, 'NOERROR'],
])('%s', async (_, code, status) => {
  const [first, second] = [
    await nameServer(() => code),
    await nameServer((name) => [a(name, '127.0.0.1')]),
  ];
  system.servers = [first.resolver, second.resolver];
  expect((await new Resolver().resolve('app.lab.test', 'A')).status).toBe(status);
  expect(second.asked).toHaveLength(status === 'NOERROR' ? 1 : 0);
});
