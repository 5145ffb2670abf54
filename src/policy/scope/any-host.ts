// A test of virtual hosts, or of the `Host` header itself, names hosts that no ROE lists. What it
// reaches is the address, so the name passes where that address could be sent the same request bare.
import { isHostName } from './domain.js';
import { readingsOf } from './path.js';
import { keyOf, type Reach, reach } from './reach.js';
import type { Request } from './request.js';
import type { Scope } from './scope.js';
import { addressTarget, type Target } from './target.js';

/** For one of a request's other names, which was not reached. Null leaves that refusal standing. */
export function reachByAddress(scope: Scope, name: Target, request: Request): Reach | null {
  const { stage = 'ask', answer, actor, also } = request;
  const destination = request.target as Target;
  if (actor === 'agent' || destination.protocol || !also?.includes(name)) return null;
  if (!name.address && !isHostName(name.host)) return null;
  // A server may go by the port that the name gives, or by the one that it listens on.
  for (const port of [name.port, destination.port]) {
    const named = reach(scope, { ...name, port }, stage, answer);
    if (!named.role && named.why === 'excluded') return named;
  }
  const unopened = stage === 'stream' || stage === 'passthrough';
  const pathUnknown = unopened || (name.path !== null && !readingsOf(name.path));
  if (pathUnknown && scope.excluded.find(keyOf(name)).length > 0) return null;
  const address = destination.address ?? answer?.address;
  // The connection is judged again once the address is known.
  if (!address) return stage === 'lookup' ? reach(scope, destination, stage) : null;
  const bare = { ...addressTarget(address, destination.port), path: destination.path };
  const reached = reach(scope, bare, stage);
  return reached.role === 'target' ? reached : null;
}
