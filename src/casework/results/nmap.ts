// nmap's `-oX`, as nmap.dtd gives it. An open port is a service, and a finding is a weakness that
// a script reports.
import { paragraphs, placeAt, type Result, titled } from './result.js';
import { below, type XmlNode } from './xml.js';

export const nmapResults = (root: XmlNode): Result[] =>
  below(root, 'host').flatMap((element) => {
    const host = hostOf(element);
    const results = [
      ...below(element, 'ports', 'port').flatMap((port) => portResults(host, port)),
      ...below(element, 'hostscript', 'script').flatMap((script) => {
        const [base, { id }] = [resultAt(placeAt(host), script), script.attributes];
        const note = { source: `nmap:${id}`, title: `Output of nmap's ${id}`, severity: 'info' };
        return weaknesses(base, script) ?? { ...base, ...note };
      }),
    ];
    const skipped = 'The host is down, or has no open port.';
    return results.length > 0 ? results : { ...resultAt(host, element), skipped };
  });

/** The name that was scanned, since that is what the gate judged. A PTR name is only a claim. */
function hostOf(host: XmlNode): string {
  const named = below(host, 'hostnames', 'hostname').find(
    (each) => each.attributes.type === 'user',
  );
  const address = below(host, 'address').find((each) => each.attributes.addrtype !== 'mac');
  return named?.attributes.name ?? address?.attributes.addr ?? '';
}

const resultAt = (target: string, { at, raw }: XmlNode): Result => ({
  at,
  raw,
  tool: 'nmap',
  target,
});

function portResults(host: string, port: XmlNode): Result[] {
  const { portid, protocol } = port.attributes;
  const place = placeAt(host, portid, protocol);
  const result = resultAt(place, port);
  const state = below(port, 'state')[0]?.attributes.state;
  if (state !== 'open') return [{ ...result, skipped: `The port is ${state}.` }];
  if (protocol !== 'tcp' && protocol !== 'udp') {
    return [
      {
        ...result,
        refused: `Remit carries only TCP and UDP, so it has no record of ${portid}/${protocol}.`,
      },
    ];
  }
  const { name, tunnel, product, version, extrainfo, method } =
    below(port, 'service')[0]?.attributes ?? {};
  const service = {
    name: name && `${tunnel ? `${tunnel}/` : ''}${name}`,
    software: [product, version, extrainfo && `(${extrainfo})`].filter(Boolean).join(' '),
    guessed: method !== 'probed',
  };
  const reported = below(port, 'script').flatMap((script) => {
    const base = resultAt(place, script);
    const skipped = `${script.attributes.id} gives no verdict. Read its output in the service's evidence.`;
    return weaknesses(base, script) ?? { ...base, skipped };
  });
  return [{ ...result, service }, ...reported];
}

const field = (table: XmlNode, key: string): XmlNode | undefined =>
  table.children.find(({ attributes }) => attributes.key === key);

const wordsOf = (node: XmlNode | undefined): string =>
  node?.children.map(wordsOf).join('\n') || (node?.text.trim() ?? '');

function weaknesses(base: Result, script: XmlNode): Result[] | undefined {
  const tables = below(script, 'table');
  const found =
    script.attributes.id === 'vulners'
      ? tables.map((table) => knownCves(base, table))
      : tables.flatMap((table) => verdict(base, script, table) ?? []);
  return found.length > 0 ? found : undefined;
}

/** One finding for a product, since one upgrade answers all of its CVEs. */
function knownCves(base: Result, product: XmlNode): Result {
  // `cpe:/a:isc:bind:9.8.2` is `isc bind 9.8.2`.
  const key = product.attributes.key?.replace(/^cpe:\/\w:/, '').replaceAll(':', ' ');
  const all = below(product, 'table').map((entry) => ({
    id: wordsOf(field(entry, 'id')),
    score: Number(wordsOf(field(entry, 'cvss'))) || 0,
  }));
  const cves = all.filter(({ id }) => id.startsWith('CVE-'));
  const listed = (cves.length > 0 ? cves : all).toSorted((a, b) => b.score - a.score);
  const others = all.length - listed.length;
  return {
    ...base,
    source: `nmap:vulners:${key}`,
    title: titled(`Known vulnerabilities in ${key}`),
    score: listed[0]?.score ?? 0,
    description: paragraphs(
      'vulners lists these for the version that the service announces. None was tested.',
      listed.map(({ id, score }) => `${id} (CVSS ${score.toFixed(1)})`).join('\n'),
      others > 0 && `Other advisories and exploits, which the evidence lists: ${others}.`,
    ),
  };
}

/** A table of NSE's vulns library. */
function verdict(base: Result, script: XmlNode, table: XmlNode): Result | undefined {
  const [title, state] = [wordsOf(field(table, 'title')), wordsOf(field(table, 'state'))];
  if (!title || !state) return undefined;
  const { id, output = '' } = script.attributes;
  if (!/^(?:LIKELY )?VULNERABLE/.test(state)) {
    return { ...base, skipped: `${id} did not find the host vulnerable.` };
  }
  // The risk factor is in the script's text alone, below the weakness's title.
  const own = output
    .slice(Math.max(0, output.indexOf(title)))
    .split(/State:/, 2)
    .join();
  const ids = wordsOf(field(table, 'ids')).replace(/^CVE:/gm, '');
  return {
    ...base,
    source: `nmap:${id}:${table.attributes.key?.replace(/^NMAP-\d+$/, title)}`,
    title: titled(title),
    severity: /Risk factor: (critical|high|medium|low)\b/i.exec(own)?.[1] ?? 'medium',
    description: paragraphs(wordsOf(field(table, 'description')), ids, `nmap's verdict: ${state}`),
  };
}
