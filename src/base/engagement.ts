import { existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { InputError } from './errors.js';

/** Where the files of one engagement are. */
export interface Engagement {
  readonly folder: string;
  readonly roe: string;
  /** Both names that the authorizer list may have, the usual one first. */
  readonly authorizers: readonly [string, string];
  /** Signatures gathered for a change to that list. */
  readonly cosignatures: string;
  readonly evidence: string;
  readonly findings: string;
  /** The store, keys and archives. Mode 0700. */
  readonly private: string;
}

export function engagementAt(path: string): Engagement {
  const folder = resolve(path);
  return {
    folder,
    roe: join(folder, 'roe.yaml'),
    authorizers: [join(folder, 'allowed-authorizers'), join(folder, '.allowed-authorizers')],
    cosignatures: join(folder, '.remit', 'cosignatures.json'),
    evidence: join(folder, 'evidence'),
    findings: join(folder, 'findings'),
    private: join(folder, '.remit'),
  };
}

export const archivedRoe = (engagement: Engagement, digest: string): string =>
  join(engagement.private, 'roes', `${digest}.yaml`);

/** The home folder of `remit shell`. No other run is shown it. */
export const shellHome = (engagement: Engagement): string => join(engagement.private, 'home');

/** Where each program of `remit agent` keeps its own state. */
export const agentHomes = (engagement: Engagement): string => join(engagement.private, 'agents');

/** The authorizer lists that are there. An empty file is none: it only keeps a tool from making one. */
export const authorizerLists = ({ authorizers }: Engagement): string[] =>
  authorizers.filter((path) => existsSync(path) && statSync(path).size > 0);

export const exists = (engagement: Engagement): boolean =>
  existsSync(engagement.roe) || existsSync(engagement.private);

/** The engagements at the current folder and above it, the nearest first. */
export function enclosingEngagements(): Engagement[] {
  const found: Engagement[] = [];
  for (let folder = process.cwd(); ; folder = dirname(folder)) {
    if (exists(engagementAt(folder))) found.push(engagementAt(folder));
    if (folder === dirname(folder)) break;
  }
  return found;
}

/**
 * The engagement that is named, or in `REMIT_ENGAGEMENT`, or in the current folder or above it.
 * Where there is none, the current folder's paths, so that a gate can say what is missing.
 */
export function findEngagement(named?: string): Engagement {
  const given = named ?? process.env.REMIT_ENGAGEMENT;
  if (given) return engagementAt(given);
  const [inner, outer] = enclosingEngagements();
  // A sandboxed tool can write an engagement of its own into its work folder.
  if (inner && outer) {
    throw new InputError(
      `${inner.folder} is an engagement inside another, ${outer.folder}. Name the one you mean with -C.`,
    );
  }
  return inner ?? engagementAt('.');
}

/** A tool can plant an engagement in its work folder. That must not stand in the way of a stop. */
export function engagementsToStop(named: string | undefined): Engagement[] {
  const given = named ?? process.env.REMIT_ENGAGEMENT;
  const started = given ? [] : enclosingEngagements().filter((each) => existsSync(each.private));
  return started.length > 0 ? started.reverse() : [findEngagement(named)];
}
