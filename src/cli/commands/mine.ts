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

const MAX_PER_CAUSE = 3;

/** What the site serves as it is, and no request of its code. */
const isFile = ({ via }: Endpoint): boolean => ['script', 'map', 'asset'].includes(via);

function lines(endpoints: readonly Endpoint[], flags: Flags): string[] {
  if (flags.json) return endpoints.map((each) => printableJson(each));
  if (flags.all)
    return table(
      endpoints.map(({ standing, method, via, url }) => [standing, method ?? '-', via, url]),
    );
  const listed = endpoints.filter((each) => each.standing === 'in_scope' && !isFile(each));
  return [...new Set(listed.map(({ url }) => url))];
}

/** A few for each cause, so that a common cause cannot hide a rare one. */
function unreadLines(unread: Mined['unread']): string[] {
  return [...new Set(unread.map(({ why }) => why))].flatMap((cause) => {
    const urls = unread.filter(({ why }) => why === cause).map(({ url }) => url);
    const more = urls.length - MAX_PER_CAUSE;
    return `Not read: ${urls.slice(0, MAX_PER_CAUSE).join(', ')}${more > 0 ? ` and ${more} more` : ''}: ${cause}`;
  });
}

function summary({ endpoints, siblings, read, unread, sites, complete }: Mined): string[] {
  const files = endpoints.filter(isFile).length;
  const used = endpoints.filter((each) => !isFile(each) && each.via !== 'string');
  const count = (...standings: Endpoint['standing'][]): number =>
    used.filter(({ standing }) => standings.includes(standing)).length;
  const inferred = used.filter(({ via }) => via === 'inferred').length;
  return [
    ...unreadLines(unread),
    `${counted(read.length, 'file')} read, ${counted(used.length, 'endpoint')}: ${count('in_scope')} in scope, ${count('refused', 'supporting', 'sibling', 'other')} not, ${count('unknown')} of unknown host.`,
    `The URL could not be worked out at ${sites.unknown} of ${counted(sites.all, 'request site')}.`,
    ...(inferred > 0
      ? [
          `The base of ${counted(inferred, 'endpoint')} is only the likeliest. --all marks each as inferred.`,
        ]
      : []),
    `Not counted: ${counted(files, 'static file')}, and ${counted(endpoints.length - used.length - files, 'URL-like string')} that no request was seen to use. --all lists everything.`,
    ...siblings.map(
      (host) => `${host} shares the target's domain, and is not in scope. Ask the client about it.`,
    ),
    ...(complete
      ? []
      : ['This result is partial: what was not read or worked out may hold more endpoints.']),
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
    return mined.complete && !toolbox.gate.state.closure ? EXIT.yes : EXIT.no;
  } finally {
    await toolbox.close();
  }
}
