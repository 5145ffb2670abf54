// What a run says where TLS was not as it would be without Remit. The first sentence of each is what
// the report shows.
import type { GateState } from '../../gate/state.js';
import type { Use } from './tls-purpose.js';

const SHOWN: Record<Use, string> = {
  http: "The certificate, version and cipher that the tool saw with its HTTP are Remit's, and not the target's.",
  other:
    "The tool spoke no HTTP, and the certificate, version and cipher that it saw are Remit's, and not the target's.",
  nothing: "The tool sent nothing after a TLS handshake that was Remit's, and not the target's.",
  distrust:
    'The tool broke off a TLS handshake that was Remit\'s, and not the target\'s. If it is a web client, have it trust the CA that "remit ca" prints.',
};

const AGAIN =
  "Run the same command again for the target's own, or with --passthrough if it also speaks HTTP there.";
const GIVE = 'Give the gate one with --client-cert HOST=FILE.';

export const tlsSays = {
  /** `barred` is why the connection could not have been left unopened. */
  opened: (use: Use, learnt: boolean, barred: string | null): string =>
    `${SHOWN[use]} ${barred ?? (learnt ? AGAIN : "For the target's own, run it with --passthrough.")}`,
  refused: (why: string): string =>
    `The tool's TLS handshake was refused, so what it reports of TLS is not the target's. ${why}`,
  unopened: (tool: string | undefined, lacksHeaders: boolean): string =>
    `TLS is left unopened for ${tool ?? 'this tool'}, so it sees the target's own. Any HTTP in it is not captured${lacksHeaders ? ' or given the required headers' : ''}.`,
  gaveUp:
    "The tool gave up on unopened TLS while it waited for the ROE's request rate. Give it a longer timeout, or fewer connections at once.",
  agent: "An agent's connections are opened, so a person must look at the target's own TLS.",
  oldCiphers: (barred: string | null): string =>
    `The target has no TLS cipher in common with Remit, though it may have with the tool. ${barred ?? 'Run it with --passthrough, and have it send the required headers.'}`,
  needsCertificate: `The target wants a client certificate, and the gate has none for it. ${GIVE}`,
  rejectedCertificate: (code: string): string =>
    `The target did not accept the gate's client certificate (${code}). Check that it is the one for this host, and has not expired.`,
  ownCertificate: `The tool's own client certificate cannot pass through an opened connection, so the target got none. ${GIVE}`,
  askedForCertificate: (host: string, port: number): string =>
    `${host}:${port} asked for a client certificate, and was sent none. ${GIVE}`,
};

const MAX_NOTICES = 50;
const told = new WeakMap<GateState, Set<string>>();

/** A scanner makes hundreds of connections that call for the same notice. */
export function tellOnce(state: GateState, notice: string): void {
  const notices = told.get(state) ?? new Set();
  if (notices.has(notice) || notices.size >= MAX_NOTICES) return;
  told.set(state, notices.add(notice));
  state.events.emit('notice', notice);
}
