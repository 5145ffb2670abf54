import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { printableJson } from '../../base/text.js';
import { readText } from '../../base/text-file.js';
import { Draft } from '../../policy/roe/draft.js';
import {
  type Decision,
  decide,
  type Facts,
  type Policy,
  type Unauthorized,
} from '../../policy/scope/decide.js';
import { parseTarget } from '../../policy/scope/target.js';
import { type AnyScope, readScope } from '../any-scope.js';
import { Explainer, explanationLines, UNEXPLAINED } from '../explain.js';
import { inputLines } from '../input-lines.js';
import { type CallerFlags, type Common, callerOf, timeFlag } from '../options.js';
import { EXIT, printDiagnostics, printMany, tell } from '../output.js';

interface Flags extends Common, CallerFlags {
  readonly roe?: string;
  readonly at?: string;
  readonly explain?: boolean;
}

interface Judge {
  answer(targets: readonly string[]): Promise<(Decision & { scopeRef?: string })[]>;
  close?(): Promise<void>;
}

export async function check(flags: Flags, targets: string[]): Promise<number> {
  const draft = flags.roe !== undefined || flags.at !== undefined;
  const source = flags.roe === undefined ? null : await readDraft(flags.roe);
  const explainer = flags.explain ? explainerFor(source, flags) : null;
  const judge = await (draft ? whatIf(flags, source) : onRecord(flags));
  let [asked, refused] = [0, false];
  try {
    for await (const batch of targets.length > 0 ? [targets] : inputLines()) {
      const lines = (await judge.answer(batch)).flatMap((decision, at) => {
        const { allowed, reason, rule, limits, message, scopeRef = null } = decision;
        const target = batch[at] as string;
        refused ||= !allowed;
        const explain = flags.explain
          ? (explainer?.explain(target, decision) ?? UNEXPLAINED)
          : undefined;
        if (flags.json)
          return printableJson({
            target,
            allowed,
            reason,
            rule,
            limits,
            message,
            scope_ref: scopeRef,
            draft,
            explain,
          });
        const line = `${allowed ? 'allowed' : 'REFUSED'}${draft ? ' (draft)' : ''}  ${target.slice(0, 200)}  ${allowed ? '' : `[${reason}] `}${message}`;
        return explain ? [line, ...explanationLines(explain)] : line;
      });
      asked += batch.length;
      await printMany(lines);
    }
  } finally {
    await judge.close?.();
  }
  if (asked === 0)
    throw new InputError('No target was given. Name some, or pipe them in, one to a line.');
  return refused ? EXIT.no : EXIT.yes;
}

async function onRecord(flags: Flags): Promise<Judge> {
  const { Gate } = await import('../../gate/gate.js');
  const gate = await Gate.open(findEngagement(flags.engagement), {
    door: 'check',
    ...callerOf(flags),
  });
  return {
    answer: (targets) =>
      Promise.all(targets.map((text) => gate.admit({ target: parseTarget(text) }))),
    close: () => gate.close(),
  };
}

async function whatIf(flags: Flags, source: AnyScope | null): Promise<Judge> {
  const at = flags.at === undefined ? undefined : timeFlag('--at', flags.at);
  let inForce: { terms: Policy | Unauthorized; facts?: Omit<Facts, 'now'> };
  if (source) inForce = { terms: source.draft.terms };
  else
    inForce = await (await import('../../ledger/authority/peek.js')).peekPolicy(
      findEngagement(flags.engagement),
    );
  const caller = callerOf(flags);
  return {
    async answer(targets) {
      const facts = { ...inForce.facts, now: at ?? Date.now() };
      return targets.map((text) =>
        decide(inForce.terms, { target: parseTarget(text), ...caller }, facts),
      );
    },
  };
}

async function readDraft(path: string): Promise<AnyScope> {
  const source = await readScope(path, 'asked');
  const { draft, imported } = source;
  if (!imported) printDiagnostics(draft.faults(), 'warning');
  else if (imported.notices.length > 0 || imported.roe.needs_review)
    tell(...(await import('./import.js')).importSummary(imported));
  return source;
}

function explainerFor(source: AnyScope | null, flags: Flags): Explainer | null {
  if (source) return new Explainer(source);
  const { roe } = findEngagement(flags.engagement);
  if (!existsSync(roe)) return null;
  return new Explainer({ draft: new Draft(basename(roe), readText(roe)), imported: null });
}
