// nmap's `-oX`, as nmap.dtd gives it. Each port is a result, and so is each weakness that a script
// reports through NSE's vulns library.
import type { Element } from '@xmldom/xmldom';
import { InputError } from '../../base/errors.js';
import { parseXml } from '../../base/xml.js';
import { type Result, titled } from './result.js';

const FIX = 'Give the whole file that "nmap -oX" wrote.';

const within = (parent: Element, tag: string): Element[] => [...parent.getElementsByTagName(tag)];

const attribute = (element: Element | undefined, name: string): string =>
  element?.getAttribute(name) ?? '';

export function nmapResults(name: string, text: string): Result[] {
  const root = parseXml(name, text.replace('<!DOCTYPE nmaprun>', '').trimEnd(), FIX);
  if (root.tagName !== 'nmaprun') throw new InputError(`${name} is XML, but not nmap's. ${FIX}`);
  return within(root, 'host').flatMap((element) => {
    const host = hostOf(element);
    return [
      ...within(element, 'port').flatMap((port) => portResults(host, port)),
      ...within(element, 'hostscript')
        .flatMap((scripts) => within(scripts, 'script'))
        .flatMap((script) => {
          const found = weaknesses(host, script);
          const id = attribute(script, 'id');
          const note = { source: `nmap:${id}`, title: `Output of nmap's ${id}`, severity: 'info' };
          return found.length > 0 ? found : [{ ...resultAt(host, script), ...note }];
        }),
    ];
  });
}

/** The name that was scanned, since that is what the gate judged. A PTR name is only a claim. */
function hostOf(host: Element): string {
  const named = within(host, 'hostname').find((each) => attribute(each, 'type') === 'user');
  const address = within(host, 'address').find((each) => attribute(each, 'addrtype') !== 'mac');
  const text = attribute(named, 'name') || attribute(address, 'addr');
  return text.includes(':') ? `[${text}]` : text;
}

const resultAt = (target: string, element: Element): Result => ({
  at: `line ${element.lineNumber}`,
  raw: element.toString(),
  tool: 'nmap',
  target,
});

function portResults(host: string, port: Element): Result[] {
  const number = attribute(port, 'portid');
  const label = `${number}/${attribute(port, 'protocol')}`;
  const place = `${host}:${label.endsWith('/udp') ? 'udp/' : ''}${number}`;
  const result = resultAt(place, port);
  const state = attribute(within(port, 'state')[0], 'state');
  if (state !== 'open') return [{ ...result, refused: `Port ${label} is ${state}, not open.` }];
  if (!/\/(?:tcp|udp)$/.test(label)) {
    return [
      { ...result, refused: `Remit carries only TCP and UDP, so it has no record of ${label}.` },
    ];
  }
  const [service] = within(port, 'service');
  const kind = attribute(service, 'name');
  const software = ['product', 'version', 'extrainfo'].map((key) => attribute(service, key));
  const open = {
    ...result,
    source: `nmap:${label}`,
    title: titled(`Open port ${label}${kind && kind !== 'unknown' ? ` (${kind})` : ''}`),
    severity: 'info',
    description: software.filter(Boolean).join(' '),
  };
  return [open, ...within(port, 'script').flatMap((each) => weaknesses(place, each))];
}

function weaknesses(target: string, script: Element): Result[] {
  const child = (parent: Element | undefined, key: string): Element | undefined =>
    [...(parent?.children ?? [])].find((each) => attribute(each, 'key') === key);
  const textOf = (table: Element, key: string): string | undefined =>
    child(table, key)?.textContent?.trim();
  return within(script, 'table').flatMap((table): Result[] => {
    const [title, state] = [textOf(table, 'title'), textOf(table, 'state')];
    if (!title || !state) return [];
    const result = resultAt(target, script);
    if (!/^(?:LIKELY )?VULNERABLE/.test(state)) {
      return [{ ...result, refused: 'The script did not find the host vulnerable.' }];
    }
    // The risk factor is in the script's text alone, below the weakness's title.
    const output = attribute(script, 'output');
    const risk = /Risk factor: (critical|high|medium|low)\b/i.exec(
      output
        .slice(Math.max(0, output.indexOf(title)))
        .split(/State:/, 2)
        .join(),
    );
    const weakness = {
      source: `nmap:${attribute(script, 'id')}:${attribute(table, 'key').replace(/^NMAP-\d+$/, title)}`,
      title: titled(title),
      severity: risk?.[1] ?? 'medium',
      description: `${textOf(table, 'description') ?? ''}\n\nnmap's verdict: ${state}`,
    };
    return [{ ...result, ...weakness }];
  });
}
