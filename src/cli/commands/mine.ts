import type { Endpoint } from '../../agent/miner/listing.js';
import { type Mined, mine } from '../../agent/miner/mine.js';
import { findEngagement } from '../../base/engagement.js';
import { counted, printableJson, table } from '../../base/text.js';
import { awaitAnswer } from '../../control/approvals/approvals.js';
import { Toolbox } from '../../doors/toolbox/toolbox.js';
import { type Common, callerOf, type GateFlags, numberFlag } from '../options.js';
import { EXIT, printMany, tell } from '../output.js';
import { tellOfAlerts } from '../tell-of-alerts.js';

interface Flags extends Common, GateFlags {
  readonly depth?: string;
  readonly maxPages?: string;
  readonly maxFiles?: string;
  readonly wait?: boolean;
  readonly all?: boolean;
}

const MAX_UNREAD = 20;

function lines(endpoints: readonly Endpoint[], flags: Flags): string[] {
  if (flags.json) return endpoints.map((each) => printableJson(each));
  if (flags.all)
    return table(
      endpoints.map(({ standing, method, via, url }) => [standing, method ?? '-', via, url]),
    );
  return [
    ...new Set(endpoints.filter(({ standing }) => standing === 'in_scope').map(({ url }) => url)),
  ];
}

function summary({ endpoints, siblings, read, unread }: Mined): string[] {
  const count = (...standings: Endpoint['standing'][]): number =>
    endpoints.filter(({ standing }) => standings.includes(standing)).length;
  const more = unread.length - MAX_UNREAD;
  return [
    ...unread.slice(0, MAX_UNREAD).map(({ url, why }) => `Not read: ${url}: ${why}`),
    ...(more > 0 ? [`${more} more were not read.`] : []),
    `${counted(read.length, 'file')} read, ${counted(endpoints.length, 'endpoint')}: ${count('in_scope')} in scope, ${count('refused', 'supporting', 'sibling', 'other')} not, ${count('unknown')} of unknown host.`,
    ...siblings.map(
      (host) => `${host} shares the target's domain, and is not in scope. Ask the client about it.`,
    ),
  ];
}

export async function mineSite(flags: Flags, urls: string[]): Promise<number> {
  const limit = (flag: string, text: string | undefined, max: number): number | undefined =>
    text === undefined ? undefined : numberFlag(flag, text, max);
  const limits = {
    depth: limit('--depth', flags.depth, 100),
    maxPages: limit('--max-pages', flags.maxPages, 10_000),
    maxFiles: limit('--max-files', flags.maxFiles, 10_000),
  };
  const engagement = findEngagement(flags.engagement);
  const { actor, action } = callerOf(flags);
  const { resolver, hosts, via } = flags;
  const toolbox = await Toolbox.open(engagement, { door: 'mine', actor, resolver, hosts, via });
  tellOfAlerts(toolbox.monitor);
  const wait = (proposal: number, url: string): Promise<unknown> => {
    tell(`Waiting for proposal ${proposal}: GET ${url}`);
    return awaitAnswer(engagement, proposal);
  };
  try {
    const mined = await mine(toolbox, urls, {
      ...limits,
      action,
      wait: flags.wait ? wait : undefined,
    });
    await printMany(lines(mined.endpoints, flags));
    tell(...summary(mined));
    return mined.read.length > 0 && !toolbox.gate.state.closure ? EXIT.yes : EXIT.no;
  } finally {
    await toolbox.close();
  }
}
