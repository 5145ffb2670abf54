// What `decide` forbids of a packet that is not TCP, once its target is found to be in scope.
import { destinationsOf } from './address.js';
import { refusals as say } from './refusals.js';
import type { Request } from './request.js';
import type { Target } from './target.js';

/** The broadcast addresses (`Address.hex`) of the subnets that this machine is on. */
export type Broadcasts = Pick<ReadonlySet<string>, 'has'>;

const isMulticast = (hex: string): boolean => hex.startsWith(hex.length === 8 ? 'e' : 'ff');

/** Gives the refusal's message, or null. */
export function datagramFault(
  { target, stage = 'ask', answer, actor, method }: Request,
  needsHeaders: boolean,
  broadcasts: Broadcasts | undefined,
): string | null {
  const { protocol, address, host } = target as Target;
  if (!protocol) return stage === 'datagram' ? say.datagram : null;
  if (method || stage === 'connect' || stage === 'request' || stage === 'stream') return say.notTcp;
  const hex = (address ?? answer?.address)?.hex;
  const reachesMany = (end: string): boolean =>
    end === 'ffffffff' || isMulticast(end) || broadcasts?.has(end) === true;
  if (hex && destinationsOf(hex).some(reachesMany)) return say.broadcast(host);
  if (stage !== 'passthrough') return null;
  // A browser turns to QUIC by itself, so nobody has chosen to go without what Remit adds or reads.
  if (actor === 'agent') return say.noQuic("an agent's requests are always read");
  return needsHeaders ? say.noQuic('Remit could not add the required headers') : null;
}
