// What the gate and the keeper say to each other, and the constants that both need.
import type { Program } from '../../policy/scope/request.js';

/** The sandbox's own address (RFC 7600), where its DNS server is too. */
export const OWN_V4 = '192.0.0.8';
export const OWN_V6 = 'fd72:656d:6974::8';
/** The router that a tool seems to have. It is where a refusal comes from. */
export const GATEWAY_V4 = '192.0.0.1';
export const GATEWAY_V6 = 'fd72:656d:6974::1';
/** The tool's network device, and the name of its far end. */
export const DEVICE = { name: 'eth0', index: 100, mac: '02:00:00:00:00:08', peer: 'wire' } as const;
/** Whether an `Address.hex` is loopback, or the sandbox's own. */
export const isOwnAddress = (hex: string): boolean =>
  /^(?:7f.{6}|c0000008|0{31}1|fd72656d69740{19}8)$/.test(hex);
/** Where allowed connections are redirected. A tool cannot bind a port this low. */
export const REDIRECT_PORT = 1;
/** The sandbox itself listens on these. */
export const SANDBOX_PORTS = [REDIRECT_PORT, 53];

/** What becomes of a packet. Each but `drop` is a firewall mark. */
export const MARKS = { own: 0, open: 1, closed: 2, refused: 3, unreachable: 4 } as const;
export type PacketVerdict = keyof typeof MARKS | 'drop';
/** On what the keeper itself sends. A tool can set it too, and its packet then goes nowhere. */
export const ANSWER_MARK = 5;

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
  /** No ordinary socket sent the packet, so it is put down to those who hold a raw one. */
  readonly raw?: true;
}

/** The SYN of an ordinary socket, which the kernel holds until the gate has decided. */
export interface Attempt {
  readonly id: number;
  /** `Address.hex`. */
  readonly address: string;
  readonly port: number;
  readonly sourcePort: number;
  readonly sender: Sender;
}

/** Any other packet. It is dropped at its verdict, and the gate writes the answer. */
export interface SentPacket {
  /** Null for a frame that was written below the firewall, which the kernel does not hold. */
  readonly id: number | null;
  /** In base64, from the IP header on. Empty for a frame that holds no IP. */
  readonly bytes: string;
  readonly sender: Sender;
}

export type Verdict = readonly [id: number | null, PacketVerdict];

/** The ports that take callbacks, and this machine's addresses, which a tool may bind too. */
export interface Listening {
  readonly ports: readonly number[];
  readonly addresses: readonly string[];
}

/** A program waits on this port for other machines. */
export interface Waiting {
  readonly protocol: number;
  readonly port: number;
  readonly sender: Sender;
}

/** What the gate asks of the keeper, and waits for the answer to. */
export type Question =
  | { readonly type: 'whose'; readonly ends: Ends }
  | { readonly type: 'whose-port'; readonly port: number }
  | ({ readonly type: 'listen' } & Listening)
  /** Its answer comes with a connection to the tool's listener. */
  | { readonly type: 'call'; readonly ends: Ends };

export type Listener = 'tcp' | 'dns-tcp' | 'dns-udp';

/** Real paths, for the search of a tool's folders. */
export interface Folders {
  readonly shown: readonly string[];
  readonly covered: readonly string[];
  /** Those of `shown` that hold programs. */
  readonly installed: readonly string[];
}

/** What the search found. */
export interface Found {
  readonly covers: readonly string[];
  /** The trust stores that programs keep to themselves. */
  readonly stores: readonly string[];
}

export type FromKeeper =
  | { readonly type: 'listener'; readonly listener: Listener }
  | { readonly type: 'ready'; readonly bubblewrap: string }
  | { readonly type: 'attempts'; readonly attempts: readonly Attempt[] }
  | { readonly type: 'packets'; readonly packets: readonly SentPacket[] }
  /** There was no room for some packets. */
  | { readonly type: 'overflow' }
  | { readonly type: 'answer'; readonly id: number; readonly sender?: Sender | undefined }
  | ({ readonly type: 'listening' } & Waiting)
  | ({ readonly type: 'covers' } & Found)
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
  /** The system's folders are sent `ahead`, to be searched while the gate opens. */
  | ({ readonly type: 'search'; readonly ahead?: true } & Folders)
  | { readonly type: 'verdicts'; readonly verdicts: readonly Verdict[] }
  /** Whole IP packets for the tool, in base64. */
  | { readonly type: 'answers'; readonly packets: readonly string[] }
  /** How many held packets a raw socket may have before it blocks. */
  | { readonly type: 'window'; readonly packets: number }
  | { readonly type: 'question'; readonly id: number; readonly question: Question }
  | { readonly type: 'signal'; readonly signal: NodeJS.Signals };

/** Where the keeper has the channels that the gate reads the tool's output from. */
export const OUTPUT_FDS = [4, 5] as const;
export const TERMINAL_FD = 6;
/** Where it has the user namespace that owns the network, which the tool joins. */
export const USER_NAMESPACE_FD = 9;

/** Never 0: programs such as Chromium refuse to run as root. */
export const sandboxIds = (): { uid: number; gid: number } => ({
  uid: process.getuid?.() || 1000,
  gid: process.getgid?.() || 1000,
});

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
