// Turns a decision's record back into the request that `decide` was given.
import { z } from 'zod';
import { parseAddress } from '../policy/scope/address.js';
import type { Request } from '../policy/scope/request.js';
import {
  type Malformed,
  parseAuthority,
  parseTarget,
  type Target,
} from '../policy/scope/target.js';
import type { DecisionEvent } from '../records/events.js';

const shape = z.object({
  actor: z.enum(['person', 'agent']),
  stage: z.enum([
    'ask',
    'lookup',
    'connect',
    'request',
    'stream',
    'passthrough',
    'datagram',
    'callback',
  ]),
  action: z.string(),
  tool: z.string().optional(),
  programs: z
    .array(
      z.object({
        name: z.string(),
        also: z.array(z.string()).optional(),
        agent: z.literal(true).optional(),
        unknown: z.literal(true).optional(),
      }),
    )
    .optional(),
  run_tool: z.string().optional(),
  run_action: z.string().optional(),
  host: z.string(),
  port: z.int().min(0).max(65_535).optional(),
  protocol: z.enum(['udp', 'icmp']).optional(),
  method: z.string().optional(),
  path: z.string().startsWith('/').optional(),
  also: z.array(z.string()).optional(),
  address: z.string().optional(),
  aliases: z.array(z.string()).optional(),
});

/** Only the one spelling that a gate records is read. `as1` is a name, and `AS1` an identifier. */
function hostOf(text: string): Target | Malformed {
  const named = parseAuthority(text, null);
  if (named.kind !== 'malformed' && named.host === text) return named;
  const other = parseTarget(text);
  return other.kind !== 'malformed' && other.host === text
    ? other
    : { kind: 'malformed', flaw: 'invalid' };
}

/**
 * Null for a record that no gate writes. A record holds only the start of a long word, so `whole`
 * gives the words of the ROE and of proposals, one of which it may stand for.
 */
export function recordedRequest(record: DecisionEvent, whole: () => string[]): Request | null {
  const { data } = shape.safeParse(record);
  if (!data) return null;
  const unclipped = (text: string): string => {
    if (!text.endsWith('…')) return text;
    const start = text.slice(0, -2);
    return (start.length > 250 && whole().find((word) => word.startsWith(start))) || text;
  };
  const { actor, stage, method, protocol, port = null, path = null, aliases = [] } = data;
  const address = data.address === undefined ? null : parseAddress(data.address);
  if (data.address !== undefined && !address) return null;
  const { programs } = data;
  if (programs && programs[0]?.name !== data.tool) return null;
  const tool = programs ? data.run_tool : data.tool;
  const host = hostOf(unclipped(data.host));
  return {
    target: host.kind === 'malformed' ? host : Object.assign(host, { port, protocol, path }),
    also: data.also?.map((text) => {
      const name = parseAuthority(text, null);
      return name.kind === 'malformed' ? name : { ...name, protocol, path };
    }),
    answer: { address, aliases },
    stage,
    method,
    actor,
    action: unclipped((programs && data.run_action) ?? data.action),
    tool: tool && unclipped(tool),
    programs,
  };
}
