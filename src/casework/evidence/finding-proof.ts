// Ties a finding to the decision that allowed traffic to its host.

import { InputError } from '../../base/errors.js';
import type { LedgerReader } from '../../ledger/reader.js';
import type { Terms } from '../../policy/roe/terms.js';
import { parseAddress } from '../../policy/scope/address.js';
import { decide } from '../../policy/scope/decide.js';
import { portKey } from '../../policy/scope/ports.js';
import type { Target } from '../../policy/scope/target.js';
import type { DecisionEvent, LedgerRecord } from '../../records/events.js';
import type { Finding, Proof } from './finding.js';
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

/** For each item, the decision that ties it to the target's host, if one does. */
export async function tieEvidence(
  vault: Vault,
  ids: readonly number[],
  target: Target,
): Promise<(ProvingDecision | null)[]> {
  const items: Evidence[] = [];
  for (const id of ids) {
    const item = await vault.get(id);
    if (!item.content) {
      throw new InputError(`Evidence ${id} is destroyed or overdue, so it proves nothing now.`);
    }
    items.push(item);
  }
  const ofRuns = items.filter(({ record, decision }) => record.of !== undefined && !decision);
  const wants = ofRuns.map(({ record }) => ({ target, run: record.of }));
  const ties = await findTies(vault.ledger, wants);
  return items.map((item) => {
    const { decision } = item;
    if (!decision) return ties[ofRuns.indexOf(item)] ?? null;
    return carried(decision) && decision.host === target.host ? decision : null;
  });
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
        : `There is none. ${noTraffic(target.host)}`,
    ].join(' '),
  );
}
