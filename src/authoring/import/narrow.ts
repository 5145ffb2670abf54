import { tcpOf } from '../../policy/scope/ports.js';
import { keyOf } from '../../policy/scope/reach.js';
import type { Rule } from '../../policy/scope/rule.js';
import type { Scope } from '../../policy/scope/scope.js';
import type { Target } from '../../policy/scope/target.js';
import { splitUrl } from '../../policy/scope/url-parts.js';

/** A wider range is for a port scanner, which can be given the host under `remit exec`. */
const MAX_PORTS = 1024;

/** The URLs and TCP ports that the inclusions name on a bare host. Each has yet to be judged. */
export function partsOf(scope: Scope, target: Target): string[] {
  if (
    target.path !== null ||
    target.protocol ||
    target.kind === 'identifier' ||
    target.kind === 'network'
  )
    return [];
  const rules = scope.included.find(keyOf(target));
  return [...new Set(rules.flatMap((rule) => spell(rule, target)))];
}

function spell({ text, ports, path }: Rule, { host, port: asked }: Target): string[] {
  const listed: number[] = [];
  for (const [first, last] of tcpOf(ports ?? [])) {
    for (let port = first; port <= last && listed.length <= MAX_PORTS; port++) {
      if (asked === null || port === asked) listed.push(port);
    }
  }
  if (listed.length > MAX_PORTS || path?.text.includes('*')) return [];
  const written = splitUrl(text.trim());
  const scheme = typeof written === 'string' ? null : written.scheme;
  if (!path && !/^(?:http|ws)s?$/.test(scheme ?? ''))
    return listed.map((port) => `${host}:${port}`);

  const tail = (path?.text ?? '') + (/\/\*?\s*$/.test(text) ? '/' : '');
  const plain = scheme === 'http' || scheme === 'ws';
  const website = listed.join() === '80,443';
  return (website ? [plain ? 80 : 443] : listed).map((port) => {
    if (port === 80 || port === 443) return `${port === 80 ? 'http' : 'https'}://${host}${tail}`;
    return `${plain ? 'http' : 'https'}://${host}:${port}${tail}`;
  });
}
