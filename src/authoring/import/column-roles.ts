// What a table's column is for, by its header.
import type { Side } from '../../policy/scope/pattern.js';
import {
  aboutTargets,
  any,
  hasSign,
  IN,
  OUT,
  only,
  PLACES,
  statedSide,
  THINGS,
  wordsIn,
} from './words.js';

export type Role =
  /** Holds targets. With a side, the header says which. With `unknown`, only its cells show it. */
  | { readonly is: 'target'; readonly side?: Side; readonly unknown?: true }
  /** Says whether the row is in scope. `yes` is what a plain yes means, if that is known. */
  | { readonly is: 'side'; readonly yes: Side | 'unclear'; readonly blankIsNo?: true }
  /** `label` names a thing, and is its target only for want of another. `last` ends a range. */
  | { readonly is: 'label' | 'type' | 'ports' | 'protocol' | 'path' | 'mask' | 'last' }
  /** `notes` must be understood. A `detail`, such as the owner, cannot give or take permission. */
  | { readonly is: 'notes' | 'description' | 'detail' | 'unknown' };

const DETAILS =
  '(?:(?:business|technical|system|asset|app|application|service|primary) )?' +
  '(?:owners?|contacts?|team|department|unit|environments?|env|id|criticality|e ?mail)(?: (?:name|e ?mail))?|' +
  'nr|ref|row|os|operating system|platform|technology|version|location|region|country|data ?cent(?:er|re)|vlan(?: id)?|mac(?: address)?';

const PLAIN_ROLES: readonly (readonly [RegExp, Role])[] = [
  [only('eligible for submission'), { is: 'side', yes: 'in' }],
  [only('(?:asset |target |host |system )?(?:type|category|kind)'), { is: 'type' }],
  [
    only(
      '(?:(?:tcp|udp|open|allowed|target|in scope|service) )*ports?(?: (?:tcp|udp|and|or|protocols?|services?|numbers?|ranges?|in scope|to test))*',
    ),
    { is: 'ports' },
  ],
  [only('proto(?:cols?)?|transport'), { is: 'protocol' }],
  [only('(?:url |base )?paths?'), { is: 'path' }],
  [only('(?:subnet |net ?)?mask|prefix(?: length)?'), { is: 'mask' }],
  [only('(?:end|last|to) (?:ip|address|ip address)|(?:ip|range) (?:end|to)'), { is: 'last' }],
  [only('(?:asset |system |short )?(?:description|purpose|function|role)'), { is: 'description' }],
  [any('notes?|comments?|instructions?|remarks?|reasons?|details'), { is: 'notes' }],
  [only(DETAILS), { is: 'detail' }],
];
const PERMISSION = any('allowed|approved|authori[sz]ed|permitted|testable|to (?:be )?test(?:ed)?');
/** These tell one column of targets from another, as in "Start IP". */
const QUALIFIERS =
  /\b(?:base|(?<=(?:ip|address|network|cidr) )blocks?|full|primary|prod(?:uction)?|staging|start|first|from|\d+)\b/g;
const [PLACE, THING] = [any(PLACES), any(THINGS)];
const UNKNOWN: Role = { is: 'unknown' };

/** It goes by the header, and by whether any cell below names a host. */
export function roleOf(header: string, holdsHosts: boolean): Role {
  if (header === '#' || header === 'No.') return { is: 'detail' };
  if (hasSign(header)) return UNKNOWN;
  const words = wordsIn(header.slice(0, 200));
  const known = PLAIN_ROLES.find(([pattern]) => pattern.test(words));
  if (known || !words) return known?.[1] ?? UNKNOWN;
  if (only('in (?:scope )?(?:or )?out(?: of scope)?|scope status|side').test(words))
    return { is: 'side', yes: 'unclear' };
  if (words === 'scope') return holdsHosts ? { is: 'target' } : { is: 'side', yes: 'in' };

  const stated = statedSide(words);
  const side = stated ?? (OUT.test(words) ? 'out' : IN.test(words) ? 'in' : null);
  const rest = stated ? '' : words.replace(side === 'out' ? OUT : IN, '').replace(QUALIFIERS, '');
  if (!aboutTargets(rest.replace(PERMISSION, ''))) return UNKNOWN;
  if (side) {
    if (holdsHosts || (PLACE.test(rest) && !header.includes('?'))) return { is: 'target', side };
    return { is: 'side', yes: side, ...(side === 'out' && { blankIsNo: true }) };
  }
  if (!holdsHosts && !PLACE.test(rest) && (PERMISSION.test(rest) || rest === 'test'))
    return { is: 'side', yes: 'in' };
  return PLACE.test(rest) ? { is: 'target' } : THING.test(rest) ? { is: 'label' } : UNKNOWN;
}
