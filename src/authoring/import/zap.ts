// A ZAP context file. Each of its expressions is matched against a whole URL, less the query.
// ZAP writes a site as its URL and `.*`, with the dots unescaped. That matches look-alike hosts too,
// so it is read narrowly, as the site.
import type { Element } from '@xmldom/xmldom';
import { decodeText } from '../../base/text-file.js';
import { parseXml } from '../../base/xml.js';
import type { Side } from '../../policy/scope/pattern.js';
import { ANY, DOT, END, START, Unfolder } from './regex/expand.js';
import { hostsIn, type Match, readingOf, sure } from './regex/meaning.js';
import { type Run, readPath, readPort } from './regex/parts.js';
import type { Reader, SourceEntry } from './source.js';
import { seemsHost } from './spelling/names.js';

const LISTS = [
  ['incregexes', 'in'],
  ['excregexes', 'out'],
] as const;

export const readZap: Reader = ({ name, bytes }) => {
  const text = decodeText(bytes, name);
  if (!/^\W{0,64}</.test(text) || !/<context[\s>]/.test(text)) return null;
  const root = parseXml(name, text.trimEnd(), 'Export the context from ZAP again.');
  const unfolder = new Unfolder(name);
  const notices: string[] = [];
  const entries = [...root.getElementsByTagName('context')].flatMap((context) => {
    const inScope = context.getElementsByTagName('inscope')[0]?.textContent?.trim();
    const off = inScope?.toLowerCase() !== 'true';
    if (off)
      notices.push(`${name}:${context.lineNumber} is a context that is not marked in scope.`);
    return LISTS.flatMap(([tag, side]) =>
      [...context.getElementsByTagName(tag)].flatMap(leavesOf).flatMap((leaf): SourceEntry[] => {
        const text = leaf.textContent?.trim();
        if (!text) return [];
        const reading =
          off && side === 'in'
            ? { doubt: 'Its context is not marked in scope in ZAP.' }
            : readingOf(text, matchesOf(text, side, unfolder), side);
        return [{ side, text, where: `${name}:${leaf.lineNumber}`, ...reading }];
      }),
    );
  });
  return { format: 'zap', entries, notices };
};

/** Files written by hand often wrap each expression in an element of its own. */
const leavesOf = (element: Element): Element[] =>
  element.children.length > 0 ? [...element.children].flatMap(leavesOf) : [element];

const URL_PARTS = /^(.*?):\/\/(\[[^/]*\]|[^/:]*)(?::([^/]*))?(.*)$/s;

/** Whether `.*` comes after a whole site, or within its path, and not after part of a host's name. */
function closesSite(url: string): boolean {
  const [, , host = '', port, path] = URL_PARTS.exec(url.slice(0, -1)) ?? [];
  const isWhole = port || path || host === 'localhost' || seemsHost(host.replace(ANY, '*'));
  return url.endsWith(ANY) && Boolean(isWhole);
}

function matchesOf(source: string, side: Side, unfolder: Unfolder): Match[] | null {
  const unfolded = unfolder.unfold(source);
  if (!unfolded) return null;
  const paths = new Map<string, Set<string>>();
  const urls = unfolded.strings.map((each) => {
    const written = each.replace(new RegExp(`^${START}|${END}$`, 'g'), '').replaceAll(DOT, '.');
    const url =
      side === 'in' && closesSite(written) ? written.replace(/\/?.$/, `/${ANY}`) : written;
    const [, scheme, host, port, path = ''] = URL_PARTS.exec(url) ?? [];
    const site = `${scheme} ${host} ${port}`;
    paths.set(site, (paths.get(site) ?? new Set<string>()).add(path));
    return { url, scheme, host, port, path, siblings: paths.get(site) as Set<string> };
  });
  return urls.map(({ url, scheme = '', host, port, path, siblings }): Match => {
    if (host === undefined) {
      // Such as `.*logout.*`, which may match in a host or in a path.
      const anywhere = side === 'out' && url.startsWith(ANY) && !url.includes('.');
      const hosts = { value: anywhere ? ['*'] : [], exact: false };
      return { hosts, ports: sure(null), paths: readPath(url, side, siblings) };
    }
    // After an exclusion's host, `.*` runs on into its other ports.
    const open = path === '' && (port ?? host).endsWith(ANY);
    const trim = (text: string): string => (open ? text.slice(0, -1) : text);
    const usual = { http: 80, https: 443 }[scheme.toLowerCase()];
    const name = port === undefined ? trim(host) : host;
    const { hosts, except } = hostsIn(name, unfolded.unless, side);
    const bare = usual && !(open && side === 'out') ? [[usual, usual] as Run] : null;
    // Before a host, it may run on into the path, which only an inclusion can leave out.
    const runsOn = (open && !closesSite(url)) || (side === 'out' && name.includes(ANY));
    return {
      hosts: { ...hosts, exact: hosts.exact && !!usual && !runsOn },
      except,
      ports: port === undefined ? sure(bare) : readPort(trim(port)),
      paths: open ? sure(['']) : readPath(path, side, siblings),
    };
  });
}
