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
    const whole = questionOf(judge, read, read.text, read.target);
    const parts = narrowing(judge, read, whole);
    const all = parts.length > 0 ? parts : [whole];
    const asked = flags.unique ? await withoutRepeats(judge, read, all) : all;
    if (asked.length === 0) {
      repeated++;
      return [];
    }
    const answers = await Promise.all(asked.map(({ request, once }) => judge.admit(request, once)));
    const cut =
      read.links.length > 0 &&
      answers.some(({ allowed }) => allowed) &&
      (await cutLinks(judge, read));
    const changed = parts.length > 0 || cut;
    const lines: string[] = [];
    for (const [at, { text: target }] of asked.entries()) {
      const { allowed, rule, scopeRef = null } = answers[at] as Answer;
      if (!allowed) continue;
      if (flags.json && !read.json)
        lines.push(printableJson({ target, rule, scope_ref: scopeRef }));
      else lines.push(changed ? read.with(target) : read.line);
    }
    const { reason } = answers[0] as Answer;
    if (lines.length === 0) dropped.set(reason, (dropped.get(reason) ?? 0) + 1);
    else if (changed) narrowed++;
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

interface Question {
  readonly text: string;
  readonly request: Request;
  /** A refusal is recorded once for each of these. */
  readonly once: string;
}

/** The request that settles a line: the first of its destinations to be refused, or else its target. */
function questionOf(
  judge: Judge,
  read: ToolLine,
  text: string,
  first: Request['target'],
): Question {
  if (read.others.length + read.answers.length === 0)
    return { text, request: { target: first }, once: text || read.line };
  const requests = [first, ...read.others].flatMap((target): Request[] => {
    const named = target.kind === 'name' && first.kind === 'name' && target.host === first.host;
    if (!named || read.answers.length === 0) return [{ target }];
    return read.answers.map((answer) => ({ target, answer }));
  });
  const refused = requests.length > 1 && requests.find((each) => !judge.review(each).allowed);
  const request = refused || (requests[0] as Request);
  const alone = request.target === first && !request.answer;
  return { text, request, once: alone ? text || read.line : `${text} ${JSON.stringify(request)}` };
}

/** Records each link that is refused, and takes it off the line. Says whether there was one. */
async function cutLinks(judge: Judge, { links }: ToolLine): Promise<boolean> {
  const refused = links.filter(({ target }) => !judge.review({ target }).allowed);
  for (const link of refused) link.cut?.();
  await Promise.all(refused.map(({ target, text }) => judge.admit({ target }, text)));
  return refused.length > 0;
}

/** Only what is allowed can be a repeat: the rest is dropped under its own reason. */
async function withoutRepeats(
  judge: Judge,
  { others }: ToolLine,
  asked: readonly Question[],
): Promise<Question[]> {
  const repeats = await Promise.all(
    asked.map(({ text, request }) => {
      const { target } = request;
      if (target.kind === 'malformed' || !judge.review(request).allowed) return false;
      const query = /^[^?#]*(\?[^#]*)/.exec(text)?.[1];
      const also = others.length > 0 ? others : null;
      const identity = JSON.stringify([target.host + portSuffix(target), target.path, query, also]);
      return judge.seen(identity, target.host);
    }),
  );
  return asked.filter((_, at) => !repeats[at]);
}

/** The allowed parts of a bare host that is not allowed whole. */
function narrowing(judge: Judge, read: ToolLine, whole: Question): Question[] {
  const scope = judge.scope();
  if (!scope || read.others.length > 0 || read.target.kind === 'malformed') return [];
  const parts = partsOf(scope, read.target);
  if (parts.length === 0 || judge.review(whole.request).allowed) return [];
  return parts
    .map((text) => questionOf(judge, read, text, parseTarget(text)))
    .filter(({ request }) => judge.review(request).allowed);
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
