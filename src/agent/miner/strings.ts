// The methods of strings and arrays that build URLs, applied to what is known of their values.
import { createContext, Script } from 'node:vm';
import type { Evaluator } from './evaluator.js';
import { LIMITS } from './limits.js';
import type { Node } from './syntax.js';
import { crossed, type Frames, HOLE, textsOf, UNKNOWN, type Value, type Values } from './values.js';

const EDITS =
  /^(?:concat|toString|trim|replace(?:All)?|to(?:Upper|Lower)Case|split|slice|substr(?:ing)?)$/;
const QUESTIONS = /^(?:indexOf|lastIndexOf|includes|startsWith|endsWith|charAt|at|match|search)$/;
const OF_LISTS = /^(?:join|filter|map|pop|shift|push)$/;
export const isBuiltIn = (method: string): boolean =>
  EDITS.test(method) || QUESTIONS.test(method) || OF_LISTS.test(method);

const guard = { context: createContext({}), script: new Script('run()') };
const matched = new Map<string, unknown>();
const slow = new Set<string>();

/** A target wrote the pattern, and it may backtrack for ever. One that is slow is not tried again. */
export function withPattern(text: string, method: string, node: Node, ...rest: string[]): unknown {
  const { pattern, flags } = (node as Node & { regex: { pattern: string; flags: string } }).regex;
  const key = JSON.stringify([text, method, pattern, flags, rest]);
  if (matched.has(key) || slow.has(pattern)) return matched.get(key);
  guard.context.run = () => native(text, method, [new RegExp(pattern, flags), ...rest]);
  try {
    matched.set(key, guard.script.runInContext(guard.context, { timeout: LIMITS.patternMs }));
  } catch {
    slow.add(pattern);
  }
  return matched.get(key);
}

const native = (text: string, method: string, given: unknown[]): unknown =>
  Reflect.apply(text[method as 'slice'], text, given);

function ofResult(result: unknown): Values {
  if (result === null) return [];
  if (Array.isArray(result))
    return [{ is: 'list', parts: result.map((each) => ofResult(each ?? null)) }];
  return result === undefined || `${result}`.length > LIMITS.urlLength ? UNKNOWN : [`${result}`];
}

function ofText(
  at: Evaluator,
  text: string,
  method: string,
  nodes: Node[],
  frames: Frames,
): Values {
  if (OF_LISTS.test(method) || (text === HOLE && method !== 'concat')) return UNKNOWN;
  const given = nodes.map((each) => at.texts(each, frames));
  if (method === 'concat') return given.reduce((all, each) => crossed(all, each), [text]);
  const [first = '', ...rest] = given.map(([one = HOLE, other]) => (other ? HOLE : one));
  const edge = { startsWith: text.slice(0, first.length), endsWith: text.slice(-first.length) };
  if (QUESTIONS.test(method) && (edge[method as 'endsWith'] ?? text).includes(HOLE)) return UNKNOWN;
  const [pattern] = nodes;
  if (pattern && 'regex' in pattern) return ofResult(withPattern(text, method, pattern, ...rest));
  const unknown = first.includes(HOLE) || (rest.includes(HOLE) && !method.startsWith('replace'));
  if (unknown || method === 'match') return UNKNOWN;
  // A text that is given to `search` would be run as a pattern, without a time limit.
  return ofResult(
    native(text, method.replace('search', 'indexOf'), pattern ? [first, ...rest] : []),
  );
}

/** Undefined for what is no array, or one of unknown length. */
export function elementsOf(at: Evaluator, array: Value | undefined): Values[] | undefined {
  if (typeof array !== 'object') return undefined;
  if (array.is === 'list') return [...array.parts];
  if (array.is !== 'object' || !array.node.elements?.length) return undefined;
  return array.node.elements.slice(0, LIMITS.entries).flatMap((each) => {
    if (each?.type !== 'SpreadElement') return [at.of(each, array.frames)];
    const [list, other] = at.of(each.argument, array.frames);
    return (!other && elementsOf(at, list)) || [UNKNOWN];
  });
}

function ofList(
  at: Evaluator,
  all: Values[],
  method: string,
  nodes: Node[],
  frames: Frames,
): Values {
  const list = (parts: Values[]): Values => [{ is: 'list', parts }];
  const given = nodes.map((each) => at.of(each, frames));
  const texts = given.map((each) => textsOf(each).join(HOLE));
  if (method === 'filter') return list(all.filter((part) => part.some(Boolean)));
  if (method === 'map') return list(all.map((part) => at.returned(given[0] ?? [], [part])));
  if (method === 'concat' || method === 'push')
    return list([...all, ...given.flatMap((each) => elementsOf(at, each[0]) ?? [each])]);
  if (texts.some((text) => text.includes(HOLE))) return UNKNOWN;
  if (method === 'slice') return list(all.slice(...texts.map(Number)));
  if (/^(?:at|pop|shift)$/.test(method))
    return all.at(method === 'pop' ? -1 : Number(texts[0] ?? 0)) ?? [];
  const parts = all.map(textsOf);
  if (method === 'indexOf' && !parts.flat().includes(HOLE))
    return [`${parts.findIndex(([text]) => text === texts[0])}`];
  if (method !== 'join') return UNKNOWN;
  const glued = (left: string, right: string): string => left + (texts[0] ?? ',') + right;
  return parts.length > 0 ? parts.reduce((head, part) => crossed(head, part, glued)) : [''];
}

/** Undefined where the receiver has a method of its own by this name. */
export function builtInCall(
  at: Evaluator,
  method: string,
  frames: Frames,
  receiver: Node | undefined,
  nodes: Node[],
): Values | undefined {
  const receivers = at.of(receiver, frames);
  if (receivers.some((each) => typeof each === 'object' && each.is === 'instance'))
    return undefined;
  return receivers.flatMap((each) => {
    if (typeof each === 'string') return ofText(at, each, method, nodes, frames);
    const parts = elementsOf(at, each);
    return parts ? ofList(at, parts, method, nodes, frames) : UNKNOWN;
  });
}
