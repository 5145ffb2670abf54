// Folds an expression to the values that it may have. It reads the tree, and runs nothing.
import { called } from './evaluate-call.js';
import { isTable, member } from './evaluate-member.js';
import type { Evaluator } from './evaluator.js';
import { clientOf, libraryBound, libraryNamed } from './libraries.js';
import { LIMITS } from './limits.js';
import type { Linked, Remembered } from './linked.js';
import { type Binding, bindingOf, keyOf, type Node, type Origin } from './syntax.js';
import {
  capped,
  crossed,
  either,
  type Frames,
  HOLE,
  NO_FRAMES,
  textsOf,
  UNKNOWN,
  type Value,
  type Values,
} from './values.js';

const MAX_DEPTH = 300;

/** An empty text between two slashes is an ID that is not set yet. */
function between(head: readonly string[], values: Values, next: Node | undefined): string[] {
  const texts = textsOf(values);
  if (!texts.includes('') || !head.every((text) => text.endsWith('/'))) return texts;
  const after =
    next?.type === 'TemplateElement' ? (next.value as { raw: string }).raw : next?.value;
  return String(after).startsWith('/') ? texts.map((text) => text || HOLE) : texts;
}

/** One question about one place in a script. */
export class Evaluation implements Evaluator {
  readonly linked: Linked;
  /**
   * The strings that were read, the functions whose arguments would have told more, and the tables
   * that were read only in part.
   */
  readonly met: Node[] = [];
  readonly #assumed: Frames;
  readonly #open = new Map<Binding, { values: Values; used: boolean }>();
  #steps: number;
  #depth = 0;

  constructor(linked: Linked, assumed: Frames = NO_FRAMES, steps: number = LIMITS.steps) {
    this.#steps = steps;
    this.linked = linked;
    this.#assumed = assumed;
  }

  of(node: Node | undefined, frames: Frames = NO_FRAMES): Values {
    if (!node) return [];
    if (this.#spent()) return UNKNOWN;
    this.#depth++;
    const values = this.#fold(node, frames);
    this.#depth--;
    this.#steps -= values.length >> 2;
    return values;
  }

  /** Each expression takes a step, and one more for every four of its values. */
  #spent(): boolean {
    return --this.#steps < 0 || this.#depth > MAX_DEPTH;
  }

  texts(node: Node | undefined, frames?: Frames): string[] {
    return textsOf(this.of(node, frames));
  }

  returned(functions: Values): Values {
    return either(
      functions.flatMap((each) =>
        typeof each !== 'string' && each.is === 'function'
          ? (each.node.returns ?? []).flatMap((result) => this.of(result, each.frames))
          : UNKNOWN,
      ),
    );
  }

  property(values: Values, name: string): Values {
    const found: Value[] = [];
    this.#depth++;
    for (const value of values) {
      if (this.#spent()) {
        found.push(HOLE);
        break;
      }
      const values = member(this, value, name);
      this.#steps -= values.length >> 2;
      for (const each of values) found.push(each);
    }
    this.#depth--;
    return capped(found);
  }

  #fold(node: Node, frames: Frames): Values {
    const of = (child: Node | undefined): Values => this.of(child, frames);
    switch (node.type) {
      case 'Literal':
        if (typeof node.value === 'string' && node.value.includes('/')) this.met.push(node);
        if (node.value === null) return [];
        return typeof node.value === 'object' ? UNKNOWN : [String(node.value)];
      case 'TemplateLiteral':
        this.met.push(node);
        return node.quasis.reduce<string[]>(
          (all, { value }, at) => {
            const head = crossed(all, [(value as { cooked: string | null }).cooked ?? HOLE]);
            const part = node.expressions[at];
            return part ? crossed(head, between(head, of(part), node.quasis[at + 1])) : head;
          },
          [''],
        );
      case 'BinaryExpression': {
        if (node.operator !== '+') return UNKNOWN;
        const head = textsOf(of(node.left));
        const next = node.parent.left === node ? node.parent.right : undefined;
        return crossed(head, between(head, of(node.right), next));
      }
      case 'LogicalExpression': {
        if (node.operator === '&&') return of(node.right);
        const left = of(node.left);
        const settled = left.every((each) =>
          typeof each === 'string'
            ? (each || node.operator === '??') && each !== HOLE
            : each.is !== 'global',
        );
        if (settled && left.length > 0) return left;
        return either([
          ...left.filter((each) => each || node.operator === '??'),
          ...of(node.right),
        ]);
      }
      case 'ConditionalExpression': {
        const holds = this.#holds(node.test, frames);
        if (holds !== undefined) return of(holds ? node.consequent : node.alternate);
        return either([...of(node.consequent), ...of(node.alternate)]);
      }
      case 'UnaryExpression':
        return node.operator === 'void' ? [] : UNKNOWN;
      case 'SequenceExpression':
        return of(node.expressions.at(-1));
      case 'AssignmentExpression':
        return of(node.right);
      case 'AwaitExpression':
        return of(node.argument);
      case 'ChainExpression':
      case 'TSAsExpression':
      case 'TSNonNullExpression':
      case 'TSSatisfiesExpression':
        return of(node.expression);
      case 'ObjectExpression':
      case 'ArrayExpression':
        return [{ is: 'object', node, frames }];
      case 'ArrowFunctionExpression':
      case 'FunctionExpression':
      case 'FunctionDeclaration':
      case 'ClassExpression':
      case 'ClassDeclaration':
        return [{ is: 'function', node, frames }];
      case 'Identifier':
        return this.#named(node, frames);
      case 'ThisExpression':
        return this.#self(node, frames);
      case 'MemberExpression': {
        const key = keyOf(node);
        if (node.object.type === 'MetaProperty' && key === 'url' && !node.unit.original)
          return [node.unit.url];
        const object = of(node.object);
        if (key !== undefined) return this.property(object, key);
        return capped(textsOf(of(node.property)).flatMap((each) => this.property(object, each)));
      }
      case 'ExportSpecifier':
        return node.parent.source
          ? this.property(this.module(node.parent), node.local.name)
          : of(node.local);
      case 'ImportExpression':
        return this.module(node);
      case 'CallExpression':
      case 'NewExpression':
        return called(this, node, frames);
      default:
        return UNKNOWN;
    }
  }

  /** The answer to `parameter === 'text'`, and to what a compiler makes of `??`. */
  #compared({ operator, left, right, parent }: Node, frames: Frames): boolean | undefined {
    if (right.type !== 'Literal') return undefined;
    const lowered = /^!==?$/.test(operator) && right.value === null && left.left?.name;
    const given = left.name && bindingOf(left)?.origins[0]?.from === 'parameter';
    const equals = operator === '===' && typeof right.value === 'string' && given;
    if (!equals && !(lowered && lowered === parent.consequent.name)) return undefined;
    const [text, other] = this.of(left, frames);
    if (other !== undefined || typeof text !== 'string' || text.includes(HOLE)) return undefined;
    return !equals || text === right.value;
  }

  /** The answer to a test, such as whether a URL is absolute, where it can be told. */
  #holds(test: Node, frames: Frames): boolean | undefined {
    const { type, callee, arguments: given } = test;
    if (type === 'BinaryExpression') return this.#compared(test, frames);
    if (type !== 'CallExpression' || !callee.object) return undefined;
    const starts = keyOf(callee) === 'startsWith';
    const { regex } = callee.object as { regex?: { pattern: string } };
    if (!starts && !regex?.pattern.startsWith('^http')) return undefined;
    const texts = this.texts(starts ? callee.object : given[0], frames);
    const [prefix = HOLE, other] = starts ? this.texts(given[0], frames) : ['http'];
    if (other || [prefix, ...texts].some((text) => text.slice(0, prefix.length).includes(HOLE)))
      return undefined;
    const answers = new Set(texts.map((text) => text.startsWith(prefix)));
    return answers.size === 1 ? answers.has(true) : undefined;
  }

  module({ source, unit }: Node): Values {
    const [specifier = HOLE] =
      source.type === 'Literal' ? [String(source.value)] : this.texts(source);
    const library = libraryNamed(specifier);
    if (library) return [clientOf(library)];
    const other = this.linked.imported(specifier, unit);
    return other ? [{ is: 'module', unit: other }] : UNKNOWN;
  }

  #named(node: Node, frames: Frames): Values {
    const binding = bindingOf(node);
    if (binding) return this.bound(binding, frames);
    return node.name === 'undefined' ? [] : this.property([{ is: 'global', name: '' }], node.name);
  }

  /** Most names mean the same for every question, and are worked out once. */
  bound(binding: Binding, frames: Frames): Values {
    if (this.#open.has(binding)) return this.#assigned(binding, frames);
    for (let at: Node | undefined = binding.scope; at && frames.size > 0; at = at.owner)
      if (frames.has(at)) return this.#assigned(binding, frames);
    const { values, met } = this.linked.remembered.get(binding) ?? this.#remember(binding);
    if (this.#assumed.size > 0 && met.some((node) => this.#assumed.has(node)))
      return this.#assigned(binding, NO_FRAMES);
    this.met.push(...met);
    return values;
  }

  /** With steps of its own, so that the answer is the same whoever asks first. */
  #remember(binding: Binding): Remembered {
    const { linked } = this;
    linked.remembered.set(binding, { values: UNKNOWN, met: [] });
    const apart = new Evaluation(linked, NO_FRAMES, LIMITS.stepsPerName);
    apart.#depth = this.#depth;
    const values = apart.#assigned(binding, NO_FRAMES);
    const met = [...new Set(apart.met)].filter(
      (node, at) => at < LIMITS.alternatives || isTable(node),
    );
    const known = { values, met };
    linked.remembered.set(binding, known);
    return known;
  }

  /** Every value that is assigned. One that is built from the value before it replaces that. */
  #assigned(binding: Binding, frames: Frames): Values {
    const library = this.linked.sockets.has(binding) ? 'socket.io' : libraryBound(binding);
    if (library) return [clientOf(library)];
    const open = this.#open.get(binding);
    if (open) {
      open.used = true;
      return open.values.length > 0 ? open.values : UNKNOWN;
    }
    if (this.#steps < 0 || binding.origins.length > LIMITS.alternatives) return UNKNOWN;
    const state = { values: [] as Values, used: false };
    this.#open.set(binding, state);
    for (const origin of binding.origins) {
      state.used = false;
      let next = origin.path.reduce<Values>(
        (all, key) => this.property(all, key),
        this.#origin(origin, frames),
      );
      if (origin.fallback && (next.length === 0 || next.includes(HOLE)))
        next = either([...next, ...this.of(origin.fallback, frames)]);
      if (origin.from === 'append') {
        // A query is mostly added under a condition, so the URL without it stands too.
        const query = textsOf(next).every((text) => /^[?&]/.test(text));
        state.values = capped([
          ...(query ? state.values : []),
          ...crossed(textsOf(state.values), textsOf(next)),
        ]);
      } else state.values = state.used ? next : either([...state.values, ...next]);
    }
    this.#open.delete(binding);
    return state.values;
  }

  #origin(origin: Origin, frames: Frames): Values {
    if (origin.from === 'unknown') return UNKNOWN;
    if (origin.from === 'import') return this.module(origin.node);
    if (origin.from === 'element') return this.property(this.of(origin.node, frames), HOLE);
    if (origin.from === 'rest') {
      const frame = this.#frame(origin.node, frames);
      if (frame?.count === undefined) return UNKNOWN;
      const parts = Array.from({ length: frame.count - origin.index }, (_, at) =>
        frame.argument(this, origin.index + at),
      );
      return [{ is: 'list', parts }];
    }
    if (origin.from !== 'parameter') return this.of(origin.node, frames);
    return this.#frame(origin.node, frames)?.argument(this, origin.index) ?? UNKNOWN;
  }

  #frame(owner: Node, frames: Frames) {
    if (frames.has(owner)) return frames.get(owner);
    if (!this.#assumed.has(owner)) this.met.push(owner);
    return this.#assumed.get(owner);
  }

  #self(node: Node, frames: Frames): Values {
    for (let at = node.parent; at; at = at.parent) {
      if (at.type === 'ClassBody') return [{ is: 'instance', node: at.parent, frames }];
      if (!at.type.startsWith('Function')) continue;
      const self = this.#frame(at, frames)?.self;
      if (self) return self;
      if (at.parent.type === 'Property') return [{ is: 'object', node: at.parent.parent, frames }];
      if (at.parent.type !== 'MethodDefinition') break;
    }
    return UNKNOWN;
  }
}
