// What the bounty platforms' own APIs return, as programmes and their targets.
import { type Data, isData } from '../../policy/roe/roe-file.js';
import type { Page } from './source.js';
import { OUT, wordsIn } from './words.js';

export interface Target {
  readonly fields: unknown;
  /** Anything but true or false is asked about. */
  readonly inScope: unknown;
  /** Where it is in the file, if its number in the whole list will not do. */
  readonly place?: string;
}

export interface Programme {
  readonly format: string;
  /** Its `name`, `url` and `status`, as far as they are given. */
  readonly about: Data;
  readonly targets: readonly Target[];
  /** What testers must send or keep to, by the platform's name for it. */
  readonly requirements?: Data;
  readonly page?: Page;
  /** The response refers to targets that it does not hold. */
  readonly partial?: boolean;
}

const at = (value: unknown, ...keys: string[]): unknown =>
  keys.reduce((inner, key) => (isData(inner) ? inner[key] : undefined), value);
const mapAt = (value: unknown, ...keys: string[]): Data => [at(value, ...keys)].find(isData) ?? {};
const listAt = (value: unknown, ...keys: string[]): unknown[] => [at(value, ...keys) ?? []].flat();
const ofType = (items: unknown[], type: string): unknown[] =>
  items.filter((item) => at(item, 'type') === type);

/** The programmes in a response. None if it is not one of a platform's. */
export const programmesIn = (response: unknown): Programme[] =>
  [hackerOne, bugcrowdApi, bugcrowdBrief, intigriti, yesWeHack]
    .map((read) => read(response))
    .find((programmes) => programmes.length > 0) ?? [];

/** A programme, or a page of its `structured_scopes`. */
function hackerOne(response: unknown): Programme[] {
  const programme = (about: Data, scopes: unknown): Programme[] => {
    const items = ofType(listAt(scopes, 'data'), 'structured-scope');
    const targets = items.map((item) => {
      const fields = at(item, 'attributes');
      return { fields, inScope: at(fields, 'eligible_for_submission') };
    });
    const { self, next, prev } = mapAt(scopes, 'links');
    const handle = about.handle ?? /\/hackers\/programs\/([\w-]+)\//.exec(`${self ?? next}`)?.[1];
    const named = handle ? { handle, url: `https://hackerone.com/${handle}`, ...about } : about;
    const number = pageIn(self) ?? (prev ? (pageIn(prev) ?? 1) + 1 : (pageIn(next) ?? 2) - 1);
    const page = { number, isLast: !next };
    return targets.length > 0 ? [{ format: 'hackerone', about: named, targets, page }] : [];
  };
  const resources = [response, ...listAt(response, 'data')];
  return [
    ...programme({}, response),
    ...resources.flatMap((each) =>
      programme(mapAt(each, 'attributes'), at(each, 'relationships', 'structured_scopes')),
    ),
  ];
}

const pageIn = (link: unknown): number | undefined =>
  Number(/page(?:\[|%5B)number(?:\]|%5D)=(\d+)/i.exec(`${link}`)?.[1]) || undefined;

/** A Bugcrowd target is on the side of its group. */
function targetsOf(group: unknown, targets: unknown[]): Target[] {
  const { name, description, in_scope, inScope = in_scope } = mapAt(group);
  const contradicts = inScope === true && OUT.test(wordsIn(`${name}`));
  return targets.map((target) => {
    const fields = mapAt(target);
    // What the group says may take hosts out of a wildcard.
    const notes = [fields.description, `${fields.name}${fields.uri}`.includes('*') && description];
    return {
      fields: { ...fields, description: notes.filter(Boolean).join('\n') },
      inScope: contradicts ? name : inScope,
    };
  });
}

/** The customers' API, with `include=current_brief.target_groups.targets`. */
function bugcrowdApi(response: unknown): Programme[] {
  const resources = [...listAt(response, 'data'), ...listAt(response, 'included')];
  const byId = new Map(ofType(resources, 'target').map((each) => [at(each, 'id'), each]));
  if (byId.size === 0) return [];
  const ungrouped = new Map(byId);
  let partial = Boolean(at(response, 'links', 'next'));
  const targets = ofType(resources, 'target_group').flatMap((group) => {
    const related = at(group, 'relationships', 'targets');
    const ids = listAt(related, 'data').map((each) => at(each, 'id'));
    const found = ids.flatMap((id) => at(byId.get(id), 'attributes') ?? []);
    const total = Number(at(related, 'links', 'related', 'meta', 'total_hits') ?? ids.length);
    partial ||= !at(related, 'data') || found.length < total;
    for (const id of ids) ungrouped.delete(id);
    return targetsOf(at(group, 'attributes'), found);
  });
  const loose = [...ungrouped.values()].map((each) => at(each, 'attributes'));
  const all = [...targets, ...targetsOf({}, loose)];
  const programmes = ofType(resources, 'program').map((each) => mapAt(each, 'attributes'));
  return (programmes.length > 0 ? programmes : [{}]).map((about) => ({
    format: 'bugcrowd',
    about,
    targets: all,
    partial,
  }));
}

/** An engagement's brief, or an older programme's groups, as researchers get them. */
function bugcrowdBrief(response: unknown): Programme[] {
  const { data, groups, target_groups, name, statusLabel } = mapAt(response);
  const all = listAt(at(data, 'scope') ?? groups ?? target_groups);
  if (!all.some((group) => at(group, 'targets') ?? at(group, 'targets_url'))) return [];
  const status = statusLabel === 'In progress' ? 'open' : statusLabel;
  const about = { name: at(data, 'brief', 'name') ?? name, status };
  const targets = all.flatMap((group) => targetsOf(group, listAt(group, 'targets')));
  const partial = all.some((group) => !at(group, 'targets'));
  return [{ format: 'bugcrowd', about, targets, partial }];
}

const INTIGRITI_TYPES = ['', 'url', 'android', 'ios', 'iprange', 'device', 'other', 'wildcard'];
const INTIGRITI_TIERS = ['', 'No Bounty', 'Tier 3', 'Tier 2', 'Tier 1', 'Out Of Scope'];

/** The public API gives each version that a part of the programme has had. */
const latest = (versions: unknown[]): unknown =>
  versions.toSorted((a, b) => Number(at(a, 'createdAt')) - Number(at(b, 'createdAt'))).at(-1);

/** The researchers' API, and the public one, which has numbers for types and tiers. */
function intigriti(response: unknown): Programme[] {
  const { domains, content, assetsCollection, name, status, ...rest } = mapAt(response);
  const assets = listAt(latest(listAt(assetsCollection)), 'content', 'assetsAndGroups');
  const listed = listAt(at(domains, 'content') ?? domains ?? content);
  if (assets.length === 0 && !listed.some((each) => at(each, 'endpoint'))) return [];
  const targets = [...listed, ...assets.flatMap((each) => at(each, 'assets') ?? each)].map(
    (each): Target => {
      const { type, typeId, tier, bountyTierId, ...fields } = mapAt(each);
      const said = at(tier, 'value') ?? INTIGRITI_TIERS[Number(bountyTierId)] ?? bountyTierId;
      const isKnown = /^(?:tier \d|no bounty|out of scope)$/i.test(`${said}`);
      return {
        fields: { ...fields, type: at(type, 'value') ?? INTIGRITI_TYPES[Number(typeId)] },
        inScope: isKnown ? !/^out/i.test(`${said}`) : said,
      };
    },
  );
  const rules = rest.rulesOfEngagement ?? at(latest(listAt(rest.rulesOfEngagements)), 'content');
  const state = at(status, 'value') ?? (status === 3 || status === undefined ? 'open' : status);
  const about = { name, url: at(rest.webLinks, 'detail'), status: `${state}`.toLowerCase() };
  const requirements = mapAt(rules, 'content', 'testingRequirements');
  return [{ format: 'intigriti', about, targets, requirements }];
}

function yesWeHack(response: unknown): Programme[] {
  const { scopes, out_of_scope, title, slug, disabled, archived, user_agent } = mapAt(response);
  if (!listAt(scopes).some((each) => at(each, 'scope_type'))) return [];
  const url = slug && `https://yeswehack.com/programs/${slug}`;
  const targets = [
    ...listAt(scopes).map((fields) => ({ fields, inScope: true })),
    ...listAt(out_of_scope).map((target) => ({
      fields: isData(target) ? target : { target, type: 'other' },
      inScope: false,
    })),
  ];
  const about = { name: title, url, disabled: disabled || archived };
  const partial = out_of_scope === undefined;
  return [{ format: 'yeswehack', about, targets, requirements: { user_agent }, partial }];
}
