// What an ROE allows and refuses, for the person who is about to sign it.
import { table } from '../base/text.js';
import type { Roe } from '../policy/roe/schema.js';
import type { EntryFields } from '../policy/scope/scope.js';

const MAX_SHOWN = 40;

function spelt({ host, ports, methods, except }: EntryFields): string {
  const lifted = except?.map((each) => (typeof each === 'string' ? each : each.host));
  const limits = [
    ports && `ports ${ports.join(', ')}`,
    methods?.join(', '),
    lifted && `except ${lifted.join(', ')}`,
  ].filter(Boolean);
  return limits.length > 0 ? `${host} (${limits.join('; ')})` : host;
}

function rows(title: string, entries: readonly EntryFields[] = []): string[][] {
  const lines = entries.slice(0, MAX_SHOWN).map(spelt);
  if (entries.length > MAX_SHOWN) lines.push(`… and ${entries.length - MAX_SHOWN} more`);
  return lines.map((line, at) => [at === 0 ? title : '', line]);
}

export function scopePreview(roe: Roe): string[] {
  const forbidden = roe.rules_of_engagement?.forbidden ?? [];
  return table([
    ...rows('Allowed', roe.in_scope_targets),
    ...rows('Supporting', roe.supporting_hosts),
    ...rows('Refused', roe.out_of_scope_targets),
    [roe.out_of_scope_targets?.length ? '' : 'Refused', 'every host that is not allowed above'],
    ...(forbidden.length > 0 ? [['Forbidden', forbidden.join(', ')]] : []),
    ['Window', `${roe.time_window?.start} to ${roe.time_window?.end}`],
  ]);
}
