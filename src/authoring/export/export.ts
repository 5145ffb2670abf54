// Writes an ROE's scope for another tool. The result may allow less than the ROE, never more.
import { writeBurp } from './burp.js';
import { writeList, writeShortJson } from './lists.js';
import { Losses } from './losses.js';
import { writeNmap } from './nmap.js';
import type { Subject, Written } from './writer.js';
import { writeZap } from './zap.js';

const WRITERS = {
  burp: writeBurp,
  zap: writeZap,
  nmap: writeNmap,
  list: writeList,
  json: writeShortJson,
};

export type ExportFormat = keyof typeof WRITERS;

export const EXPORT_FORMATS = Object.keys(WRITERS) as ExportFormat[];

export interface Export extends Written {
  /** What the format could not express, one sentence each. */
  readonly losses: readonly string[];
}

export function exportScope(format: ExportFormat, subject: Subject): Export {
  const losses = new Losses(format);
  const written = WRITERS[format](subject, losses);
  const keys = unwrittenKeys(format, subject);
  if (keys.length > 0) losses.note(`Not expressed: ${keys.join(', ')}`);
  if (subject.terms.scope.included.rules.some(({ hosts }) => hosts.kind === 'name')) {
    losses.note(
      'A file cannot check where a name resolves to. "remit exec" and "remit proxy" refuse a name that leads to an excluded or unlisted private address',
    );
  }
  return { ...written, losses: losses.lines() };
}

function unwrittenKeys(format: ExportFormat, { roe }: Subject): string[] {
  const { time_window, supporting_hosts, resolvable_zones, rules, rules_of_engagement } = roe;
  const kept =
    format === 'json'
      ? { time_window: undefined, forbidden: undefined, 'time_window.start': time_window?.start }
      : {};
  const keys = { time_window, supporting_hosts, resolvable_zones, rules, ...rules_of_engagement };
  // An empty list of these is a restriction too.
  const aliases = roe.alias_domains ? ['alias_domains'] : [];
  return Object.entries({ ...keys, ...kept })
    .filter(([, value]) => (Array.isArray(value) ? value.length > 0 : value !== undefined))
    .map(([key]) => key)
    .concat(aliases);
}
