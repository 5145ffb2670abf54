// Ties a finding to the decision that allowed traffic to its host.

import type { Engagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import type { Ledger } from '../../ledger/ledger.js';
import type { LedgerReader } from '../../ledger/reader.js';
import type { Terms } from '../../policy/roe/terms.js';
import { parseAddress } from '../../policy/scope/address.js';
import { decide } from '../../policy/scope/decide.js';
import { portKey } from '../../policy/scope/ports.js';
import type { Target } from '../../policy/scope/target.js';
import type { DecisionEvent, LedgerRecord } from '../../records/events.js';
import type { Finding, Proof } from './finding.js';
import { placesOf } from './finding-input.js';
import { lastAuthorized } from './last-roe.js';
import type { Evidence, ItemRecord, Vault } from './vault.js';

export type ProvingDecision = LedgerRecord<DecisionEvent>;

/** Remit carried it, and to a target: no advisory answer, and no supporting host. */
const carried = (record: LedgerRecord | null): record is ProvingDecision =>
  record?.type === 'decision' &&
  record.scope_ref !== undefined &&
  record.role === 'target' &&
  !record.advisory;

export const proofOf = (evidence: number, tie: ProvingDecision | null | undefined): Proof => ({
  evidence,
  record: tie?.index ?? null,
  scope_ref: tie?.scope_ref ?? null,
  hosts: tie?.host ? [tie.host] : [],
});

/**
 * Asks `decide` about the place alone. Findings are written after testing, so the time, a stop and
 * the rules of conduct are left out. `tie` gives the address, on which a name in a zone depends.
 */
export function kindAt(
  terms: Terms,
  target: Target,
  tie?: ProvingDecision | null,
): Finding['kind'] {
  const none = new Set<string>();
  const conduct = { ...terms.conduct, forbidden: none, requireApproval: none };
  const policy = { scope: terms.scope, conduct, window: { start: 0, end: 0 }, blackouts: [] };
  const address =
    tie?.address && portKey(tie) === (portKey(target) ?? portKey(tie)) && parseAddress(tie.address);
  const answer = address ? { address, aliases: [] } : undefined;
  const stage = target.protocol ? 'datagram' : 'connect';
  const decision = decide(policy, { target, stage, answer }, { now: 0 });
  return decision.allowed && decision.role === 'target' ? 'finding' : 'observation';
}

export interface ProofQuery {
  readonly target: Target;
  /** The run that the decision must belong to. */
  readonly run?: number | undefined;
  /** The tool whose decisions are preferred. */
  readonly tool?: string | undefined;
}

const keyOf = (host: unknown, run: unknown, port: unknown, tool: unknown): string =>
  `${host} ${run} ${port} ${tool}`;

/** From the closest fit to the loosest. A lookup will do only where no port is in question. */
const keysOf = ({ target, run = -1, tool = '*' }: ProofQuery): string[] =>
  (portKey(target) === null ? ['*', 'lookup'] : [portKey(target), '*']).flatMap((where) => [
    keyOf(target.host, run, where, tool),
    keyOf(target.host, run, where, '*'),
  ]);

/** For each want, the latest carried decision that fits it best. One pass over the ledger. */
export async function findTies(
  ledger: LedgerReader,
  wants: readonly ProofQuery[],
): Promise<(ProvingDecision | null)[]> {
  if (wants.length === 0) return [];
  const found = new Map<string, ProvingDecision | null>(
    wants.flatMap(keysOf).map((key) => [key, null]),
  );
  const hosts = new Set(wants.map(({ target }) => target.host));
  const from = wants.reduce((least, { run = 0 }) => Math.min(least, run), Number.MAX_SAFE_INTEGER);
  for await (const rows of ledger.scan(from)) {
    for (const { leaf } of rows) {
      const record = leaf.includes('"scope_ref"') ? (JSON.parse(leaf) as LedgerRecord) : null;
      if (!carried(record) || !hosts.has(record.host as string)) continue;
      for (const where of record.stage === 'lookup' ? ['lookup'] : [portKey(record), '*']) {
        for (const run of [record.run, -1]) {
          for (const tool of [record.tool, '*']) {
            const key = keyOf(record.host, run, where, tool);
            if (found.has(key)) found.set(key, record);
          }
        }
      }
    }
  }
  const best = (want: ProofQuery): ProvingDecision | null =>
    keysOf(want).reduce<ProvingDecision | null>((tie, key) => tie ?? found.get(key) ?? null, null);
  return wants.map(best);
}

/** The target that a command reached, or null if it reached none or several. */
export async function onlyHostReached(
  ledger: LedgerReader,
  { id, record: { of: run } }: Evidence,
): Promise<string | null> {
  if (run === undefined) return null;
  let host: string | null = null;
  for await (const rows of ledger.scan(run)) {
    for (const { index, leaf } of rows) {
      if (index >= id) return host;
      const record = JSON.parse(leaf) as LedgerRecord;
      if (!carried(record) || record.run !== run || record.stage === 'lookup') continue;
      if (host !== null && record.host !== host) return null;
      host = record.host;
    }
  }
  return host;
}

export interface Tied {
  readonly proofs: Proof[];
  /** For each target, a decision that let traffic go to its host, if an item is proof for it. */
  readonly ties: (ProvingDecision | null)[];
}

/**
 * Says which of the targets each item is proof for. A person's file is proof for the host that it
 * names, if Remit carried any traffic there, and cites no record, since none of them made it.
 */
export async function tieEvidence(
  ledger: LedgerReader,
  items: readonly Evidence[],
  targets: readonly Target[],
): Promise<Tied> {
  const pairs = items.flatMap((item) => targets.map((target) => ({ item, target })));
  const sought = pairs.filter(
    ({ item: { record, decision }, target }) =>
      !decision && (record.of !== undefined || record.host === target.host),
  );
  const wants = sought.map(({ item, target }) => ({ target, run: item.record.of }));
  const found = new Map((await findTies(ledger, wants)).map((tie, at) => [sought[at], tie]));
  const tied = pairs.flatMap((pair) => {
    const tie = pair.item.decision ?? found.get(pair) ?? null;
    return carried(tie) && tie.host === pair.target.host ? { ...pair, tie } : [];
  });
  const proofs = items.map((item) => {
    const own = tied.filter((each) => each.item === item);
    const hosts = [...new Set(own.map(({ target }) => target.host))];
    return { ...proofOf(item.id, item.record.of === undefined ? null : own[0]?.tie), hosts };
  });
  const ties = targets.map((target) => tied.find((each) => each.target === target)?.tie ?? null);
  return { proofs, ties };
}

/** By finding's ID, the hosts that an ROE authorized since then has left out of the scope. */
export async function excludedHosts(
  engagement: Engagement,
  ledger: Ledger,
  findings: readonly Finding[],
): Promise<Map<string, string[]>> {
  const since = ledger.control.findLast(({ type }) => type === 'authorization')?.time ?? '';
  const older = findings.filter(({ kind, created }) => kind === 'finding' && created <= since);
  if (older.length === 0) return new Map();
  const { terms } = lastAuthorized(engagement, ledger);
  const places = older.flatMap((each) =>
    placesOf(each).map(({ target }) => ({ id: each.id, target })),
  );
  const ties = await findTies(ledger, places);
  const outside = new Map<string, boolean>();
  for (const [at, { id, target }] of places.entries()) {
    const key = `${id} ${target.host}`;
    if (outside.get(key) !== false) outside.set(key, kindAt(terms, target, ties[at]) !== 'finding');
  }
  return new Map(
    older.map(({ id, hosts }) => [id, hosts.filter((host) => outside.get(`${id} ${host}`))]),
  );
}

const MAX_SUGGESTED = 8;

/** The newest items that could prove a finding on this host. */
async function usableEvidence(vault: Vault, target: Target): Promise<number[]> {
  const { ledger } = vault;
  const runs = (await ledger.recordsOfType('run')).map(({ index }) => ({ target, run: index }));
  const reaching = new Set((await findTies(ledger, runs)).flatMap((tie) => tie?.run ?? []));
  const usable: number[] = [];
  const size = await ledger.size();
  for await (const rows of ledger.scan(size - 1, { backwards: true })) {
    for (const { leaf, index } of rows) {
      if (!/"type":"(?:capture|evidence)"/.test(leaf)) continue;
      const { of, host } = JSON.parse(leaf) as ItemRecord;
      if (of === undefined) continue;
      const fits = reaching.has(of) || (host === target.host && carried(await ledger.recordAt(of)));
      if (!fits || !(await vault.get(index)).content) continue;
      if (usable.push(index) === MAX_SUGGESTED) return usable;
    }
  }
  return usable;
}

export const noTraffic = (host: string): string =>
  `Reach ${host} through "remit exec" or "remit proxy": an answer from "remit check" proves nothing.`;

export async function unproven(
  vault: Vault,
  target: Target,
  given: readonly number[],
): Promise<InputError> {
  const usable = await usableEvidence(vault, target);
  return new InputError(
    [
      `A finding needs evidence of allowed traffic to ${target.host}.`,
      ...(given.length > 0 ? [`That is not shown by evidence ${given.join(', ')}.`] : []),
      usable.length > 0
        ? `These would do, the newest first: ${usable.join(', ')}. Give one with --evidence.`
        : `There is none. ${noTraffic(target.host)} A weakness of the design needs no traffic: give --design.`,
    ].join(' '),
  );
}
