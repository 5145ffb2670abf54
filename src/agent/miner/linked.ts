// The scripts of one page, indexed together: they share globals, and import each other.
import type { Page } from './elements.js';
import { socketLookup, sourceOf } from './libraries.js';
import {
  assignedBy,
  type Binding,
  bindingOf,
  definedBy,
  keyOf,
  type Node,
  option,
  type Unit,
} from './syntax.js';
import type { Frame, Values } from './values.js';
import { Webpack } from './webpack.js';

/** A binding's values where no argument is known, and what was met on the way to them. */
export interface Remembered {
  readonly values: Values;
  readonly met: readonly Node[];
}

export const WINDOW = /^(?:window|self|globalThis)$/;
const ENDINGS = ['', '.js', '.ts', '.jsx', '.tsx', '.mjs', '/index.js', '/index.ts'];

export function append<Key, Each>(map: Map<Key, Each[]>, key: Key, each: Each): void {
  if (!map.get(key)?.push(each)) map.set(key, [each]);
}

export class Linked {
  readonly page: Page;
  readonly units: readonly Unit[];
  /** Assignments to a global or to a `baseURL`, by name. */
  readonly writes = new Map<string, Node[]>();
  /** Assignments, by the object, class or function that they change. `index` fills it. */
  readonly changes = new Map<Node, Map<string, Node[]>>();
  /** What is given to a context, to Vue's `provide` or to Angular's injector. `index` fills it. */
  readonly provided = new Map<Node | string, Node[]>();
  /** Angular's services, and the arguments that it gives their constructors. `index` fills them. */
  readonly injectable = new Set<Node>();
  readonly constructed = new Map<Node, Frame>();
  /** A name's values, as if all objects shared it. */
  readonly shared = new Map<string, Binding>();
  #fields: Map<string, Node[]> | undefined;
  readonly remembered = new Map<Binding, Remembered>();
  readonly webpack: Webpack;
  readonly globals = new Map<string, Binding>();
  readonly sockets = new Set<Binding | undefined>();
  /** Each client whose base or URLs are changed later, with the interceptor or call that does it. */
  readonly redirected: [client: Node, handler: Node][] = [];
  /** The calls `request.clone({ url })`. */
  readonly clones: Node[] = [];
  readonly #imported = new Map<string, Unit | undefined>();
  readonly #byUrl = new Map<string, Unit>();

  constructor(page: Page, units: readonly Unit[]) {
    this.page = page;
    this.units = units;
    this.webpack = new Webpack(units);
    for (const unit of units) {
      this.#byUrl.set(unit.url, unit);
      for (const write of unit.writes)
        if (
          !write.left.object ||
          WINDOW.test(write.left.object.name) ||
          keyOf(write.left) === 'baseURL'
        )
          append(this.writes, write.left.name ?? keyOf(write.left), write);
      if (!unit.module && !unit.original)
        for (const [name, binding] of unit.program.names ?? []) {
          const origins = [...(this.globals.get(name)?.origins ?? []), ...binding.origins];
          this.globals.set(name, { ...binding, origins });
        }
      for (const call of unit.calls) this.#note(call);
    }
    this.sockets.delete(undefined);
  }

  /** All that is written under each property's name, in any object. */
  get fields(): ReadonlyMap<string, Node[]> {
    if (this.#fields) return this.#fields;
    const fields = new Map<string, Node[]>();
    for (const { members, writes, calls } of this.units) {
      for (const each of members) append(fields, keyOf(each), each.value as Node);
      for (const { left, right } of writes) append(fields, keyOf(left), right);
      for (const call of calls)
        for (const [name, value] of definedBy(call)) append(fields, name, value);
    }
    this.#fields = fields;
    return fields;
  }

  #note(call: Node): void {
    const lookup = socketLookup(call);
    if (lookup) this.sockets.add(bindingOf(lookup));
    const changed = assignedBy(call);
    if (changed && keyOf(changed) === 'defaults' && sourceOf(call).includes('baseURL'))
      this.redirected.push([changed.object, call]);
    const { callee } = call;
    if (callee?.type !== 'MemberExpression') return;
    if (keyOf(callee) === 'clone' && option(call.arguments[0], /^url$/)) this.clones.push(call);
    const interceptors = callee.object.object;
    const intercepts =
      keyOf(callee.object) === 'request' && interceptors && keyOf(interceptors) === 'interceptors';
    if (!intercepts && keyOf(callee) !== 'ajaxPrefilter') return;
    const [handler] = call.arguments;
    const named = handler && bindingOf(handler)?.origins[0];
    const body = named && 'node' in named ? named.node : handler;
    if (handler && body && /baseURL\s*[:=][^=]|\.url\s*=[^=]/.test(sourceOf(body)))
      this.redirected.push([intercepts ? interceptors.object : callee.object, handler]);
  }

  imported(specifier: string, from: Unit): Unit | undefined {
    const key = `${from.url} ${specifier}`;
    if (!this.#imported.has(key)) this.#imported.set(key, this.#find(specifier, from));
    return this.#imported.get(key);
  }

  #find(specifier: string, from: Unit): Unit | undefined {
    if (!/^[./]|^https?:/.test(specifier) || !URL.canParse(specifier, from.url)) return undefined;
    const { href } = new URL(specifier, from.url);
    return ENDINGS.map((ending) => this.#byUrl.get(href + ending)).find(Boolean);
  }
}
