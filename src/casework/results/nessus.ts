// A `.nessus` file, version 2. What a plugin printed may hold secrets, and stays in the evidence.
import { cweAmong, paragraphs, placeAt, type Result, titled } from './result.js';
import { below, textOf, type XmlNode } from './xml.js';

const SEVERITIES = ['info', 'low', 'medium', 'high', 'critical'];

export const nessusResults = (root: XmlNode): Result[] =>
  below(root, 'Report', 'ReportHost').flatMap((host) =>
    below(host, 'ReportItem').map((item) => itemResult(host.attributes.name ?? '', item)),
  );

function itemResult(host: string, item: XmlNode): Result {
  const { port, protocol, severity, svc_name, pluginID, pluginName, pluginFamily } =
    item.attributes;
  const base = {
    at: item.at,
    raw: item.raw,
    tool: 'nessus',
    target: placeAt(host, port, protocol),
  };
  if (severity === '0') {
    return pluginFamily === 'Port scanners' && Number(port) > 0
      ? {
          ...base,
          service: { name: svc_name?.replace(/\?$/, ''), guessed: svc_name?.endsWith('?') },
        }
      : { ...base, skipped: 'Nessus rates it as information, and not as a weakness.' };
  }
  // One plugin runs all of an audit's checks.
  const check = textOf(item, 'cm:compliance-check-name');
  const title = titled(check ?? pluginName ?? '');
  const fix = textOf(item, check ? 'cm:compliance-solution' : 'solution');
  const cves = below(item, 'cve').map(({ text }) => text.trim());
  return {
    ...base,
    source: `nessus:${pluginID}${check ? `:${title}` : ''}`,
    title,
    severity: SEVERITIES[Number(severity)],
    cwe: cweAmong(below(item, 'cwe').map(({ text }) => `cwe-${text.trim().replace(/^cwe-/i, '')}`)),
    cvss: textOf(item, 'cvss3_vector') ?? textOf(item, 'cvss_vector'),
    description: paragraphs(
      textOf(item, 'synopsis'),
      textOf(item, check ? 'cm:compliance-info' : 'description'),
      cves.join(', '),
    ),
    fix: fix === 'n/a' ? undefined : fix,
  };
}
