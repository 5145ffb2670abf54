import { join } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { LedgerKeys } from '../../ledger/keys.js';
import { quote } from '../../policy/scope/messages.js';
import { parseTarget } from '../../policy/scope/target.js';
import type { LogFilter } from './log.js';

/** Picks the records of a host, a port or an exact path, which is known only by its digest. */
export function targetFilter(engagement: Engagement, text: string | undefined): LogFilter {
  if (text === undefined) return {};
  const target = parseTarget(text);
  if (target.kind === 'malformed' || target.network)
    throw new InputError(`${quote(text)} is not a host, address or URL.`);
  const { host, port, path } = target;
  if (path === null || (path === '/' && !text.endsWith('/')))
    return { host, port: port ?? undefined };
  const keys = new LedgerKeys(join(engagement.private, 'keys'), false);
  return {
    host,
    port: port ?? undefined,
    path: (index, digest) => keys.digest(index, path) === digest,
  };
}
