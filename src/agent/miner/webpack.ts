// Finds webpack's modules in a page's scripts, and what each exports.
import { LIMITS } from './limits.js';
import {
  type Binding,
  bindingOf,
  calledName,
  definedBy,
  isFunction,
  keyOf,
  type Node,
  type Unit,
} from './syntax.js';

const parameter = (module: Node, index: number): Binding | undefined =>
  module.names?.get(module.params[index]?.name ?? '');

const depthOf = ({ owner }: Node): number => (owner ? depthOf(owner) + 1 : 0);
const mayHoldTable = ({ arguments: given = [] }: Node): boolean =>
  given.length > 2 || !!given[0]?.elements;

export class Webpack {
  readonly #shared = new Map<string, Node>();
  readonly #modules = new Set<Node>();
  /** By the binding of a module's `exports` or `module`. */
  readonly #exports = new Map<Binding | undefined, Map<string, Node[]>>();
  /** The modules that each `require` can give. */
  readonly #requires = new Map<Binding | undefined, Map<string, Node>>();

  constructor(units: readonly Unit[]) {
    // A table inside a module is a library's own, so the outer ones must be known first.
    const calls = units.flatMap(({ calls }) => calls.filter(mayHoldTable));
    for (const call of calls.sort((a, b) => depthOf(a) - depthOf(b))) this.#findTable(call);
    if (this.#modules.size === 0) return;
    for (const { calls, writes } of units) {
      for (const call of calls) this.#findExports(call);
      for (const { left, right } of writes) {
        const key = keyOf(left);
        if (key && left.object) this.#export(left.object, key, [right]);
      }
    }
  }

  /** Undefined unless the node is a `require`. */
  modulesOf(node: Node | undefined): ReadonlyMap<string, Node> | undefined {
    const binding = node?.type === 'Identifier' && bindingOf(node);
    return binding ? this.#requires.get(binding) : undefined;
  }

  isRequire(node: Node | undefined): boolean {
    return this.modulesOf(node) !== undefined;
  }

  /** Whether it is the page's own `require`. */
  isShared(node: Node): boolean {
    return this.modulesOf(node) === this.#shared;
  }

  exported(module: Node, name: string): Node[] | undefined {
    return this.#exports.get(parameter(module, 1))?.get(name);
  }

  /** Whether it is the `exports` of the module around it. */
  isExports(binding: Binding): boolean {
    return this.#exports.has(binding) && parameter(binding.scope, 1) === binding;
  }

  /** What is assigned to `module.exports`. */
  whole(module: Node): Node[] | undefined {
    return this.#exports.get(parameter(module, 0))?.get('exports');
  }

  /** `chunks.push([ids, table])` in a chunk, and `table[id](module, module.exports, require)`. */
  #findTable({ callee, arguments: given }: Node): void {
    if (callee?.type !== 'MemberExpression') return;
    const [ids, table] = given[0]?.elements ?? [];
    if (keyOf(callee) === 'push' && ids?.elements && table) this.#add(table, this.#shared);
    const [exports, require] = given.slice(-2);
    const entry = keyOf(callee) === 'call' ? callee.object : callee;
    if (given.length < 3 || !exports || !require || keyOf(exports) !== 'exports' || !entry.computed)
      return;
    // A library that webpack built has modules of its own, whose IDs may be those of the page's.
    let outer = callee.owner;
    while (outer && !this.#modules.has(outer)) outer = outer.owner;
    const modules = outer ? new Map() : this.#shared;
    this.#requires.set(bindingOf(require), modules);
    for (const origin of bindingOf(entry.object)?.origins ?? [])
      if (origin.from === 'value') this.#add(origin.node, modules);
  }

  #add(table: Node | undefined, modules: Map<string, Node>): void {
    for (const [at, each] of (table?.properties ?? table?.elements ?? []).entries()) {
      const module = each?.type === 'Property' ? (each.value as Node) : each;
      if (!module || !isFunction(module)) continue;
      this.#modules.add(module);
      modules.set(keyOf(each) ?? `${at}`, module);
      this.#requires.set(parameter(module, 2), modules);
      for (const binding of [parameter(module, 0), parameter(module, 1)])
        if (binding) this.#exports.set(binding, new Map());
    }
  }

  /** `require.d(exports, getters, values)`, and before webpack 5 `require.d(exports, name, getter)`. */
  #findExports(call: Node): void {
    const [exports, , values] = call.arguments ?? [];
    if (!exports) return;
    for (const [name, value] of definedBy(call)) this.#export(exports, name, [value]);
    for (const each of (calledName(call) === 'd' && values?.properties) || [])
      this.#export(exports, keyOf(each), [each.value as Node]);
  }

  #export(holder: Node, name = '', nodes: Node[] = []): void {
    const all = holder.type === 'Identifier' ? this.#exports.get(bindingOf(holder)) : undefined;
    all?.set(name, [...(all.get(name) ?? []), ...nodes].slice(-LIMITS.alternatives));
  }
}
