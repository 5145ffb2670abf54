import { partsOf } from '../../authoring/import/narrow.js';
import { readToolLine, type ToolLine } from '../../authoring/import/tool-line.js';
import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { counted, printableJson } from '../../base/text.js';
import { Repeats } from '../../monitor/repeats.js';
import { type Decision, decide, type RefusalCause } from '../../policy/scope/decide.js';
import { portSuffix } from '../../policy/scope/ports.js';
import type { Request } from '../../policy/scope/request.js';
import type { Scope } from '../../policy/scope/scope.js';
import { parseTarget } from '../../policy/scope/target.js';
import { inputLines } from '../input-lines.js';
import { type CallerFlags, type Common, callerOf } from '../options.js';
import { EXIT, printDiagnostics, printMany, tell } from '../output.js';

interface Flags extends Common, CallerFlags {
  readonly field?: string;
  readonly roe?: string;
  readonly quiet?: boolean;
  readonly unique?: boolean;
}

type Answer = Decision & { readonly scopeRef?: string };

interface Judge {
  scope(): Scope | null;
  closure(): RefusalCause | null;
  review(request: Request): Decision;
  admit(request: Request, once: string): Promise<Answer> | Answer;
  /** Whether this run has been asked the same before. */
  seen(identity: string, host: string): Promise<boolean> | boolean;
  close?(): Promise<void>;
}

export async function filter(flags: Flags): Promise<number> {
  const judge = await (flags.roe === undefined ? onRecord(flags) : whatIf(flags.roe, flags));
  const dropped = new Map<string, number>();
  let [passed, narrowed, repeated] = [0, 0, 0];

  const sift = async (line: string): Promise<string[]> => {
    const read = readToolLine(line, flags.field);
    const request = { target: read.target, also: read.also };
    const parts = narrowing(judge, read, request);
    const all = parts.length > 0 ? parts : [[read.text, request] as const];
    const asked = flags.unique ? await withoutRepeats(judge, all) : all;
    if (asked.length === 0) {
      repeated++;
      return [];
    }
    const answers = await Promise.all(asked.map(([text, each]) => judge.admit(each, text)));
    const lines = asked.flatMap(([target], at) => {
      const { allowed, rule, scopeRef = null } = answers[at] as Answer;
      if (!allowed) return [];
      if (flags.json && !read.json) return printableJson({ target, rule, scope_ref: scopeRef });
      return parts.length > 0 ? read.with(target) : line;
    });
    const { reason } = answers[0] as Answer;
    if (lines.length === 0) dropped.set(reason, (dropped.get(reason) ?? 0) + 1);
    else if (parts.length > 0) narrowed++;
    else passed++;
    return lines;
  };

  try {
    const closed = judge.closure();
    if (closed) {
      tell(`Nothing was read or passed [${closed[0]}]. ${closed[1]}`);
      return EXIT.no;
    }
    for await (const batch of inputLines()) {
      const lines = batch.filter((line) => !line.startsWith('#'));
      await printMany((await Promise.all(lines.map(sift))).flat());
    }
    const why = [...dropped].map(([reason, count]) => `${count.toLocaleString('en')} ${reason}`);
    const total = [...dropped.values()].reduce((sum, count) => sum + count, 0);
    const summary = `${counted(passed, 'line')} passed, ${narrowed} narrowed, ${flags.unique ? `${counted(repeated, 'duplicate')}, ` : ''}${total.toLocaleString('en')} dropped`;
    if (!flags.quiet) tell(total > 0 ? `${summary} (${why.join(', ')}).` : `${summary}.`);
    const closing = judge.closure();
    if (closing) tell(closing[1]);
    return total > 0 ? EXIT.no : EXIT.yes;
  } finally {
    await judge.close?.();
  }
}

type Question = readonly [text: string, request: Request];

/** Only what is allowed can be a repeat: the rest is dropped under its own reason. */
async function withoutRepeats(judge: Judge, asked: readonly Question[]): Promise<Question[]> {
  const repeats = await Promise.all(
    asked.map(([text, request]) => {
      const { target, also } = request;
      if (target.kind === 'malformed' || !judge.review(request).allowed) return false;
      const query = /^[^?#]*(\?[^#]*)/.exec(text)?.[1];
      const identity = JSON.stringify([target.host + portSuffix(target), target.path, query, also]);
      return judge.seen(identity, target.host);
    }),
  );
  return asked.filter((_, at) => !repeats[at]);
}

/** The allowed parts of a bare host that is not allowed whole. */
function narrowing(judge: Judge, { target, also }: ToolLine, whole: Request): [string, Request][] {
  const scope = judge.scope();
  if (!scope || also || target.kind === 'malformed') return [];
  const parts = partsOf(scope, target);
  if (parts.length === 0 || judge.review(whole).allowed) return [];
  return parts
    .map((text): [string, Request] => [text, { target: parseTarget(text) }])
    .filter(([, request]) => judge.review(request).allowed);
}

async function onRecord(flags: Flags): Promise<Judge> {
  const { Gate } = await import('../../gate/gate.js');
  const caller = { door: 'filter', ...callerOf(flags) } as const;
  const gate = await Gate.open(findEngagement(flags.engagement), caller);
  const repeats = new Repeats(gate);
  return {
    seen: (identity, host) => repeats.seen(identity, host),
    scope: () => ('scope' in gate.state.snapshot.terms ? gate.state.snapshot.terms.scope : null),
    closure: () => gate.state.closure,
    review: (request) => gate.state.review(request),
    admit: (request, once) => gate.admit(request, { once }),
    close: () => gate.close(),
  };
}

async function whatIf(path: string, flags: Flags): Promise<Judge> {
  const draft = await (await import('../../authoring/import/import.js')).readAnyDraft(path);
  if (draft.unreadable.length > 0) {
    printDiagnostics(draft.unreadable);
    throw new InputError(`Part of ${path} was not understood, so it cannot be asked.`);
  }
  printDiagnostics(draft.faults(), 'warning');
  const review = (request: Request): Decision =>
    decide(draft.terms, { ...request, ...callerOf(flags) }, { now: Date.now() });
  const known = new Set<string>();
  const seen = (identity: string): boolean => known.size === known.add(identity).size;
  return { scope: () => draft.terms.scope, closure: () => null, review, admit: review, seen };
}
