// Who may connect in to a listener. A caller has an address and no service, so ports and paths say
// nothing here: any entry for its host lets it in, and only an exclusion of the whole host keeps it out.
import { type Reach, reach } from './reach.js';
import type { Answer } from './request.js';
import { compileScope, type Scope } from './scope.js';
import { addressTarget, type Target } from './target.js';

let anyone: Scope['included'] | undefined;

export function reachCaller(scope: Scope, caller: Target, answer?: Answer): Reach {
  const address = caller.address ?? answer?.address;
  const nobody = compileScope({}).included;
  const among = (included: Scope['included'], host: Target): Reach =>
    reach(
      { ...scope, included, supporting: nobody, zones: nobody },
      { ...host, port: null, path: null },
      'lookup',
      answer,
    );
  // Whatever name it is known by, it could be any host at its address.
  if (address) {
    anyone ??= compileScope({
      in_scope_targets: ['0.0.0.0/1', '128.0.0.0/1', '::/1', '8000::/1'],
    }).included;
    const bare = among(anyone, addressTarget(address, null));
    if (!bare.role && bare.why === 'excluded') return bare;
  }
  const target = among(scope.included, caller);
  return target.role || target.why !== 'unlisted' ? target : among(scope.callbackSources, caller);
}
