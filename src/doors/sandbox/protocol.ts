// What the gate and the keeper say to each other, and the constants that both need.
import type { Program } from '../../policy/scope/request.js';

/** The sandbox's own address (RFC 7600), where its DNS server is too. */
export const OWN_V4 = '192.0.0.8';
export const OWN_V6 = 'fd72:656d:6974::8';
/** Where allowed connections are redirected. A tool cannot bind a port this low. */
export const REDIRECT_PORT = 1;

/** What becomes of a packet. Each but `drop` is a firewall mark. */
export const MARKS = { own: 0, open: 1, closed: 2, refused: 3, unreachable: 4 } as const;
export type PacketVerdict = keyof typeof MARKS | 'drop';

/** A packet's protocol, and its two ends. Addresses are `Address.hex`. */
export interface Ends {
  readonly protocol: number;
  readonly from: readonly [address: string, port: number];
  readonly to: readonly [address: string, port: number];
}

export interface Sender {
  readonly programs: readonly Program[];
  /** The process's folder in the sandbox's /proc, by a path that holds outside it. */
  readonly process?: string | undefined;
}

/** A packet that the kernel holds until the gate has decided. */
export interface Attempt {
  readonly id: number;
  readonly tcp: boolean;
  /** `Address.hex`. */
  readonly address: string;
  readonly port: number | null;
  readonly sourcePort: number;
  readonly sender: Sender;
}

export type Listener = 'tcp' | 'dns-tcp' | 'dns-udp';

export type FromKeeper =
  | { readonly type: 'listener'; readonly listener: Listener }
  | { readonly type: 'ready'; readonly bubblewrap: string }
  | { readonly type: 'attempts'; readonly attempts: readonly Attempt[] }
  | { readonly type: 'sender'; readonly id: number; readonly sender: Sender }
  | { readonly type: 'covers'; readonly paths: readonly string[] }
  /** Something private came into the tool's sight, and the keeper has ended the tool. */
  | { readonly type: 'exposed'; readonly path: string }
  /** The tool was suspended at its terminal, and waits for SIGCONT. */
  | { readonly type: 'suspended' }
  | { readonly type: 'failed'; readonly message: string }
  | { readonly type: 'exit'; readonly status: number };

export interface Launch {
  readonly type: 'launch';
  readonly options: readonly string[];
  readonly command: readonly string[];
  readonly environment: Readonly<Record<string, string>>;
  /** Whether the keeper has a terminal for the tool at `TERMINAL_FD`. */
  readonly terminal: boolean;
  /** Whether the tool writes to `OUTPUT_FDS`, and not to the keeper's own streams. */
  readonly tapped: boolean;
  /** Whether the command is an agent, which chooses what it runs. */
  readonly wholeAgent: boolean;
}

export type ToKeeper =
  | Launch
  | {
      readonly type: 'search';
      readonly shown: readonly string[];
      readonly covered: readonly string[];
    }
  | { readonly type: 'verdicts'; readonly verdicts: readonly (readonly [number, PacketVerdict])[] }
  | { readonly type: 'whose'; readonly id: number; readonly ends: Ends }
  | { readonly type: 'signal'; readonly signal: NodeJS.Signals };

/** Where the keeper has the channels that the gate reads the tool's output from. */
export const OUTPUT_FDS = [4, 5] as const;
export const TERMINAL_FD = 6;

/** Passed on to the tool. Node would otherwise open its debugger on SIGUSR1. */
export const SIGNALS: readonly NodeJS.Signals[] = [
  'SIGINT',
  'SIGTERM',
  'SIGHUP',
  'SIGQUIT',
  'SIGUSR1',
  'SIGUSR2',
];

/** Programs that set the sandbox up are found only here, never in a folder that a tool could write. */
export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** Calls `flush` once for all that is added in one turn of the event loop. */
export function batched<Item>(flush: (items: Item[]) => void): (item: Item) => void {
  const items: Item[] = [];
  return (item) => {
    if (items.push(item) === 1) setImmediate(() => flush(items.splice(0)));
  };
}
