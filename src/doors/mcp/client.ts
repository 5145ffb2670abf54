// What the server holds for one client: a toolbox, opened when it is first needed.
import { existsSync } from 'node:fs';
import type { Gate } from '../../gate/gate.js';
import type { ResolverOptions } from '../../gate/network/resolver.js';
import type { Engagement } from '../../ledger/private-file.js';
import { Toolbox } from '../toolbox/toolbox.js';

export interface HostStatus {
  readonly host: string;
  readonly state: 'tested' | 'skipped' | 'pending';
  readonly reason: string | null;
  readonly note: string | null;
  readonly incomplete?: string;
}

export interface McpOptions extends ResolverOptions {
  readonly engagement: Engagement;
  readonly version: string;
  readonly work?: string | undefined;
  readonly via?: string | undefined;
  /** What `remit status --json` prints. */
  readonly status: (gate: Gate) => Promise<object>;
  /** What became of each host that was found. */
  readonly statuses: () => Promise<Iterable<HostStatus>>;
  readonly onBug: (error: unknown) => void;
}

export class Client {
  readonly options: McpOptions;
  readonly engagement: Engagement;
  #toolbox: Promise<Toolbox> | undefined;
  #hasLedger = false;
  #leaving: Promise<unknown> = Promise.resolve();

  constructor(options: McpOptions) {
    this.options = options;
    this.engagement = options.engagement;
  }

  toolbox(): Promise<Toolbox> {
    const hasLedger = existsSync(this.engagement.private);
    // The engagement was made after the server started.
    if (hasLedger && !this.#hasLedger) void this.leave();
    this.#hasLedger = hasLedger;
    const { work, resolver, hosts, via } = this.options;
    const caller = { door: 'mcp', actor: 'agent' } as const;
    this.#toolbox ??= Toolbox.open(this.engagement, { ...caller, work, resolver, hosts, via });
    return this.#toolbox;
  }

  /** Cancels its work and ends its runs. A later call starts afresh. */
  async leave(): Promise<void> {
    const closing = this.#toolbox?.then((toolbox) => toolbox.close()).catch(this.options.onBug);
    this.#toolbox = undefined;
    this.#leaving = Promise.all([this.#leaving, closing]);
    await this.#leaving;
  }
}
