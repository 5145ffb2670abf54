// A real `remit proxy`, at its real limit.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { MAX_CLIENTS } from '../../../src/doors/proxy/limits.js';
import { dial, fetchVia, get } from './client.js';
import { engage, proxyOf, website } from './site.js';

const EXTRA = 1000;
const allowed = Number(
  /^Max open files +(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))[1],
);

test('a flood is turned away past the limit, and leaves nothing behind', async ({ skip }) => {
  skip(allowed < MAX_CLIENTS + 2 * EXTRA, 'the limit on open files is too low');
  const proxy = await proxyOf(await engage());
  const host = `app.lab.test:${(await website()).port}`;
  const proc = `/proc/${proxy.child.pid}`;
  const descriptors = () => readdirSync(`${proc}/fd`).length;
  const peakKiB = () => Number(/^VmHWM:\s+(\d+)/m.exec(readFileSync(`${proc}/status`, 'utf8'))[1]);
  const before = { descriptors: descriptors(), peakKiB: peakKiB() };

  const flood = [];
  const end = () => {
    for (const { socket } of flood) socket.destroy();
  };
  onTestFinished(end);
  // In batches that fit the listen queue, so that the proxy takes them in order.
  while (flood.length < MAX_CLIENTS) {
    for (let count = 0; count < 1024; count++) flood.push(dial(proxy));
    await expect.poll(descriptors).toBeGreaterThanOrEqual(before.descriptors + flood.length);
  }
  const turnedAway = await Promise.all(Array.from({ length: EXTRA }, () => dial(proxy).read()));
  expect(new Set(turnedAway)).toEqual(new Set(['']));
  expect(flood.filter(({ closed }) => !closed)).toHaveLength(MAX_CLIENTS);
  expect(descriptors() - before.descriptors).toBeLessThan(MAX_CLIENTS + 20);
  expect(peakKiB() - before.peakKiB).toBeLessThan(20 * MAX_CLIENTS);
  expect(await flood[0].send(get(`http://${host}/inside`, host)).read(/;$/)).toContain(
    'saw /inside;',
  );

  end();
  await expect.poll(descriptors).toBeLessThan(before.descriptors + 20);
  expect(await fetchVia(proxy, host, '/after')).toContain('saw /after;');
});
