// Which way a test goes, where that can be told. What a user may change is never taken as settled.
import type { Evaluator } from './evaluator.js';
import { withPattern } from './strings.js';
import { bindingOf, firstValue, isFunction, keyOf, type Node } from './syntax.js';
import { type Frames, HOLE, UNKNOWN, type Value } from './values.js';

type Answer = boolean | undefined;

const IN_BROWSERS = /^(?:window|document|location|self|globalThis|navigator|fetch)$/;
const not = (answer: Answer): Answer => (answer === undefined ? undefined : !answer);
const agreed = (answers: Answer[]): Answer =>
  new Set(answers).size === 1 ? answers[0] : undefined;
const isNull = ({ type, value, operator, name }: Node): boolean =>
  (type === 'Literal' && value === null) || operator === 'void' || name === 'undefined';
const isKnown = (value: Value): boolean =>
  typeof value === 'string' ? value !== HOLE : value.is !== 'global';

/** A property or a function's result may be state, of which only the first value is in the script. */
function isSettled(node: Node): boolean {
  if (node.type === 'Identifier') return bindingOf(node)?.origins.length === 1;
  if (node.type === 'CallExpression') return node.callee.type === 'MemberExpression';
  if (node.type !== 'MemberExpression') return true;
  return (
    node.object.name === 'arguments' || /^(?:length|\d+|protocol|pathname)$/.test(keyOf(node) ?? '')
  );
}

function typesOf(at: Evaluator, node: Node, frames: Frames): (string | undefined)[] {
  if (IN_BROWSERS.test(node.name) && !bindingOf(node))
    return [node.name === 'fetch' ? 'function' : 'object'];
  return at.of(node, frames).map((each) => {
    // Numbers are kept as text too.
    if (typeof each === 'string') return /[/a-z]/i.test(each) ? 'string' : undefined;
    return each.is === 'object' || each.is === 'function' ? each.is : undefined;
  });
}

const COMPARISONS: Record<string, (left: string | number, right: string | number) => boolean> = {
  '==': (left, right) => left === right,
  '<': (left, right) => left < right,
  '>': (left, right) => left > right,
  '<=': (left, right) => left <= right,
  '>=': (left, right) => left >= right,
};

function compared(at: Evaluator, operator: string, sides: Node[], frames: Frames): Answer {
  const compare = COMPARISONS[operator];
  if (!compare || !sides.every(isSettled)) return undefined;
  if (sides.some(isNull)) {
    const values = sides.flatMap((side) => (isNull(side) ? [] : at.of(side, frames)));
    return values.length > 0 && values.every(isKnown) ? false : undefined;
  }
  const known: (string | number)[] = [];
  for (const side of sides) {
    const [text, other] = new Set(
      side.operator === 'typeof' ? typesOf(at, side.argument, frames) : at.of(side, frames),
    );
    if (other !== undefined || typeof text !== 'string' || text.includes(HOLE)) return undefined;
    known.push(/^-?\d+$/.test(text) ? Number(text) : text);
  }
  return compare(known[0] ?? '', known[1] ?? '');
}

function answer(at: Evaluator, test: Node, frames: Frames): Answer {
  const { type, operator, left, right, callee } = test;
  if (type === 'Literal') return Boolean(test.value);
  if (operator === '!') return not(answer(at, test.argument, frames));
  if (type === 'SequenceExpression') return answer(at, test.expressions.at(-1) as Node, frames);
  if (operator === '&&' || operator === '||') {
    const [decisive, first] = [operator === '||', answer(at, left, frames)];
    if (first === decisive) return first;
    const second = answer(at, right, frames);
    return second === decisive || second === first ? second : undefined;
  }
  if (type === 'BinaryExpression') {
    const same = compared(at, operator.replace(/^[!=]==?$/, '=='), [left, right], frames);
    return operator.startsWith('!') ? not(same) : same;
  }
  if (callee?.object && 'regex' in callee.object && keyOf(callee) === 'test')
    return agreed(
      at.texts(test.arguments[0], frames).map((text) => {
        const open = callee.object.unit.text[callee.start + 1] === '^' ? text[0] : text;
        const found = open?.includes(HOLE) ? undefined : withPattern(text, 'search', callee.object);
        return found === undefined ? undefined : found !== -1;
      }),
    );
  if (callee?.object && /^(?:startsWith|endsWith|includes)$/.test(keyOf(callee) ?? ''))
    return agreed(
      at.texts(test, frames).map((text) => (text === HOLE ? undefined : text === 'true')),
    );
  if (type === 'Identifier') {
    // A text that is never changed, or a piece that is cut from one.
    const value = isSettled(test) ? firstValue(test) : undefined;
    const fixed = value && (typeof value.value === 'string' || /^\d/.test(keyOf(value) ?? ''));
    const [text, other] = fixed ? at.of(test, frames) : UNKNOWN;
    return other || `${text}`.includes(HOLE) ? undefined : Boolean(text);
  }
  if (type !== 'MemberExpression') return undefined;
  // A setting of the build, such as `environment.production`, is written once, and as a constant.
  const [only, other] = at.linked.fields.get(keyOf(test) ?? '') ?? [];
  const constant = only && !other && (only.argument ?? only).type === 'Literal';
  const holders = constant && test.object.type !== 'ThisExpression' && at.of(test.object, frames);
  const [holder] = holders || [];
  return typeof holder === 'object' && holder.is === 'object' && holder.node === only?.parent.parent
    ? answer(at, only, frames)
    : undefined;
}

export function holds(at: Evaluator, test: Node, frames: Frames): Answer {
  const before = at.met.length;
  const result = answer(at, test, frames);
  // The callers of a function are not worth reading for a test alone.
  if (result === undefined) at.met.length = before;
  return result;
}

/** Whether a call of the function around `node` comes to it, if nothing fails or returns before. */
export function reached(at: Evaluator, node: Node, frames: Frames): Answer {
  let sure: Answer = true;
  for (let inner = node; inner.parent && !isFunction(inner.parent); inner = inner.parent) {
    const { type, test, consequent, operator, left, right } = inner.parent;
    let passes: Answer = true;
    if (type === 'CatchClause') return false;
    if (/^(?:For|While|Switch)/.test(type)) passes = undefined;
    else if (consequent && inner !== test)
      passes = inner === consequent ? holds(at, test, frames) : not(holds(at, test, frames));
    else if (type === 'LogicalExpression' && inner === right) {
      const first = operator === '??' ? undefined : holds(at, left, frames);
      passes = operator === '&&' ? first : not(first);
    }
    if (passes === false) return false;
    sure &&= passes;
  }
  return sure;
}
