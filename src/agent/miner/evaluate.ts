// Folds an expression to the values that it may have. It reads the tree, and runs nothing.
import { holderOfThis, ownerOfThis } from './classes.js';
import { holds, reached } from './conditions.js';
import { called, methodOf } from './evaluate-call.js';
import { changed, isTable, member } from './evaluate-member.js';
import type { Evaluator } from './evaluator.js';
import { GUESS } from './injection.js';
import { clientOf, libraryBound, libraryNamed, sourceOf } from './libraries.js';
import { LIMITS } from './limits.js';
import type { Linked, Remembered } from './linked.js';
import { elementsOf } from './strings.js';
import {
  type Binding,
  bindingOf,
  isFunction,
  keyOf,
  type Node,
  type Origin,
  passedTo,
} from './syntax.js';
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
/** How many arguments are read of a call that spreads them. */
const PASSED_ON = 4;

/** An empty text between two slashes is an ID that is not set yet. */
function between(head: readonly string[], values: Values, next: Node | undefined): string[] {
  const texts = textsOf(values);
  if (!texts.includes('') || !head.every((text) => text.endsWith('/'))) return texts;
  const after =
    next?.type === 'TemplateElement' ? (next.value as { raw: string }).raw : next?.value;
  return String(after).startsWith('/') ? texts.map((text) => text || HOLE) : texts;
}

const isWhole = (values: Values): boolean =>
  values.length > 0 && values.every((each) => typeof each === 'string' && !each.includes(HOLE));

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
    const before = this.met.length;
    const values = this.#fold(node, frames);
    // No caller can add to a property that is known, unless a subclass sets it.
    if (
      this.met.length > before &&
      node.object?.type !== 'ThisExpression' &&
      node.object &&
      isWhole(values)
    )
      this.met.push(...this.met.splice(before).filter((each) => !isFunction(each)));
    this.#depth--;
    this.#steps -= values.length >> 2;
    return values;
  }

  /** Each expression takes a step, and one more for every four of its values. */
  #spent(): boolean {
    return --this.#steps < 0 || this.#depth > MAX_DEPTH;
  }

  /** Keeps a share of the steps back, so that one costly part leaves the others readable. */
  sparing<Result>(share: number, read: () => Result): Result {
    const kept = Math.max(Math.floor(this.#steps * share), 0);
    this.#steps -= kept;
    const result = read();
    this.#steps = Math.max(this.#steps, 0) + kept;
    return result;
  }

  #part(node: Node, frames: Frames): Values {
    return this.sparing(1 / 16, () => this.of(node, frames));
  }

  texts(node: Node | undefined, frames?: Frames): string[] {
    return textsOf(this.of(node, frames));
  }

  returned(functions: Values, given?: readonly Values[]): Values {
    const frame = given && { argument: (_: unknown, index: number) => given[index] ?? UNKNOWN };
    return either(
      functions.flatMap((each) =>
        typeof each !== 'string' && each.is === 'function'
          ? this.results(
              each.node,
              frame ? new Map(each.frames).set(each.node, frame) : each.frames,
            )
          : UNKNOWN,
      ),
    );
  }

  results({ returns = [] }: Node, frames: Frames): Values {
    const values: Value[] = [];
    for (const result of returns) {
      const sure = returns.length > 1 ? reached(this, result, frames) : true;
      if (sure !== false) values.push(...this.of(result, frames));
      if (sure || this.#steps < 0) break;
    }
    return values;
  }

  argument(call: Node, index: number, frames: Frames = NO_FRAMES): Values {
    let left = index;
    for (const [at, each] of (call.arguments ?? call.elements).entries()) {
      const spread =
        each?.type === 'SpreadElement'
          ? each.argument
          : at === 1 && methodOf(call) === 'apply' && each;
      if (!spread && left-- === 0) return this.of(each, frames);
      if (!spread) continue;
      const parts = elementsOf(this, this.of(spread, frames)[0]);
      if (!parts || left < parts.length) return parts?.[left] ?? UNKNOWN;
      left -= parts.length;
    }
    return [];
  }

  field(name: string, written: readonly Node[]): Values {
    const { shared } = this.linked;
    const binding = shared.get(name) ?? {
      origins: written.map((node): Origin => ({ from: 'shared', node, path: [] })),
      scope: (written[0] as Node).unit.program,
      marks: new Set(),
    };
    shared.set(name, binding);
    return (this.linked.remembered.get(binding) ?? this.#remember(binding)).values;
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
            return part
              ? crossed(head, between(head, this.#part(part, frames), node.quasis[at + 1]))
              : head;
          },
          [''],
        );
      case 'TaggedTemplateExpression':
        return sourceOf(node.quasi).startsWith('`/') ? of(node.quasi) : UNKNOWN;
      case 'BinaryExpression': {
        if (node.operator !== '+' && node.operator !== '-') return UNKNOWN;
        const head = textsOf(this.#part(node.left, frames));
        if (typeof node.right.value === 'number' && head.every((text) => /^-?\d+$/.test(text)))
          return head.map((text) => `${Number(text) + Number(node.operator + node.right.value)}`);
        if (node.operator === '-') return UNKNOWN;
        const next = node.parent.left === node ? node.parent.right : undefined;
        return crossed(head, between(head, of(node.right), next));
      }
      case 'LogicalExpression': {
        if (node.operator === '&&') return of(node.right);
        const left = of(node.left);
        const settled = left.every((each) =>
          typeof each === 'string'
            ? (each || node.operator === '??') && each !== HOLE
            : each.is !== 'global' && each.is !== 'function',
        );
        if (settled && left.length > 0) return left;
        return either([
          ...left.filter((each) => each || node.operator === '??'),
          ...of(node.right),
        ]);
      }
      case 'ConditionalExpression': {
        const passes = holds(this, node.test, frames);
        if (passes !== undefined) return of(passes ? node.consequent : node.alternate);
        return either([...of(node.consequent), ...of(node.alternate)]);
      }
      case 'UnaryExpression':
        if (node.operator === '-' && node.argument.type === 'Literal')
          return [`-${node.argument.value}`];
        return node.operator === 'void' ? [] : UNKNOWN;
      case 'SequenceExpression':
        return of(node.expressions.at(-1));
      case 'AssignmentExpression':
        return of(node.right);
      case 'AwaitExpression':
      case 'YieldExpression':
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
      case 'Super':
        return of(holderOfThis(node)?.superClass);
      case 'MemberExpression': {
        const key = keyOf(node);
        if (node.object.type === 'MetaProperty' && key === 'url' && !node.unit.original)
          return [node.unit.url];
        const object = this.#part(node.object, frames);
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
    if (binding) return changed(this, node, binding, frames);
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
      (node, at) => at < LIMITS.alternatives || isTable(node) || node === GUESS,
    );
    const known = { values, met };
    linked.remembered.set(binding, known);
    return known;
  }

  /** Every value that is assigned. One that is built from the value before it replaces that. */
  #assigned(binding: Binding, frames: Frames): Values {
    const library = this.linked.sockets.has(binding) ? 'socket.io' : libraryBound(binding);
    if (library) return [clientOf(library)];
    if (this.linked.webpack.isExports(binding)) return [{ is: 'packed', module: binding.scope }];
    const open = this.#open.get(binding);
    if (open) {
      open.used = true;
      return open.values.length > 0 ? open.values : UNKNOWN;
    }
    if (this.#steps < 0 || binding.origins.length > LIMITS.alternatives) return UNKNOWN;
    const state = { values: [] as Values, used: false };
    this.#open.set(binding, state);
    for (const origin of binding.origins) {
      const guarded = binding.origins.length > 1 && /^(?:value|append)$/.test(origin.from);
      const sure = guarded && 'node' in origin ? reached(this, origin.node, frames) : true;
      if (sure === false) continue;
      state.used = false;
      let next = origin.path.reduce<Values>(
        (all, key) => this.property(all, key),
        this.#origin(origin, frames),
      );
      if (origin.fallback && (next.length === 0 || next.includes(HOLE)))
        next = either([...next, ...this.of(origin.fallback, frames)]);
      if (origin.from === 'append') {
        // A query is mostly added under a condition, so the URL without it stands too.
        const added = textsOf(next);
        const query = added.every((text) => /^[?&]/.test(text));
        const longer = crossed(textsOf(state.values), added).filter(
          (text) => !query || /^[^?&]*\?[^?]*$/.test(text),
        );
        const asked = !sure && textsOf(state.values).some((text) => text.includes('?'));
        if (!asked)
          state.values = capped([
            ...(query || (!sure && added.every((text) => text.startsWith('/')))
              ? state.values
              : []),
            ...longer,
          ]);
      } else if (origin.from === 'shared') state.values = capped([...state.values, ...next]);
      else if (state.used || this.#sets(origin, binding, state.values, next)) state.values = next;
      else state.values = either([...state.values, ...next]);
    }
    this.#open.delete(binding);
    return state.values;
  }

  /** Whether a setter that is seen to be called replaces an empty first value. */
  #sets(origin: Origin, { scope }: Binding, before: Values, next: Values): boolean {
    const setter = origin.from === 'value' ? origin.node.owner : undefined;
    const called = setter && setter.start > scope.start && this.#assumed.has(setter);
    return !!called && before.join() === '' && isWhole(next);
  }

  #origin(origin: Origin, frames: Frames): Values {
    if (origin.from === 'unknown') return UNKNOWN;
    if (origin.from === 'import') return this.module(origin.node);
    if (origin.from === 'element') {
      const mapped = frames.get(origin.node.parent.parent.arguments?.[0] as Node);
      return mapped?.argument(this, 0) ?? this.property(this.of(origin.node, frames), HOLE);
    }
    if (origin.from === 'rest') {
      const frame = this.#frame(origin.node, frames);
      if (!frame) return UNKNOWN;
      const parts = Array.from({ length: (frame.count ?? PASSED_ON) - origin.index }, (_, at) =>
        frame.argument(this, origin.index + at),
      );
      while (frame.count === undefined && parts.at(-1)?.length === 0) parts.pop();
      return [{ is: 'list', parts }];
    }
    if (origin.from !== 'parameter') return this.of(origin.node, frames);
    const passed = passedTo(origin.node);
    if (passed) return this.property(this.of(passed, frames), `${origin.index}`);
    return this.#frame(origin.node, frames)?.argument(this, origin.index) ?? UNKNOWN;
  }

  #frame(owner: Node, frames: Frames) {
    if (frames.has(owner)) return frames.get(owner);
    if (this.linked.constructed.has(owner)) return this.linked.constructed.get(owner);
    if (!this.#assumed.has(owner)) this.met.push(owner);
    return this.#assumed.get(owner);
  }

  #self(node: Node, frames: Frames): Values {
    const owner = ownerOfThis(node);
    const self = owner && isFunction(owner) && this.#frame(owner, frames)?.self;
    if (self) return self;
    const holder = holderOfThis(node);
    // An object's method may be given more than that object, as in a Vue component.
    return holder ? [{ is: 'instance', node: holder, frames }] : UNKNOWN;
  }
}
