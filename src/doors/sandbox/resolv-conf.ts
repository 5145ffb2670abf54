// The sandbox's resolv.conf: the gate as the only server, with this machine's search list. Each run
// has its own, which is written in place when that list changes, since a mount follows no new file.
import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Resolver } from '../../gate/network/resolver.js';
import type { Engagement } from '../../ledger/private-file.js';
import { OWN_V4 } from './protocol.js';

const FOLLOW_MS = 100;

function textOf({ settings: { search, ndots } }: Resolver): string {
  const lines = search.length > 0 ? `search ${search.join(' ')}\noptions ndots:${ndots}\n` : '';
  return `nameserver ${OWN_V4}\n${lines}`;
}

export class ResolvConf {
  readonly path: string;
  readonly #timer: NodeJS.Timeout;

  constructor(engagement: Engagement, resolver: Resolver) {
    const path = join(engagement.private, 'sandbox', `resolv-${randomUUID()}`);
    let written = textOf(resolver);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, written);
    this.path = path;
    this.#timer = setInterval(() => {
      // It is never cut short, so a tool never finds it empty.
      const text = textOf(resolver).padEnd(written.length, '\n');
      try {
        if (text !== written) writeFileSync(path, text, { flag: 'r+' });
        written = text;
      } catch {
        // The disk may have room at the next turn.
      }
    }, FOLLOW_MS).unref();
  }

  close(): void {
    clearInterval(this.#timer);
    rmSync(this.path, { force: true });
  }
}
