// The other scripts that a script loads.
import { Evaluation } from './evaluate.js';
import { methodOf } from './evaluate-call.js';
import { sourceOf } from './libraries.js';
import type { Linked } from './linked.js';
import { requestsOf, type Sighting } from './requests.js';
import { firstValue, keyOf, type Node, type Unit, within } from './syntax.js';
import { crossed, HOLE, resolved, tidied } from './values.js';

/** The last `require.p =` that can be worked out. Failing that, it is relative to the script's own URL. */
function publicPaths(linked: Linked, unit: Unit, require: Node): string[] {
  const sets = ({ left }: Node): boolean => keyOf(left) === 'p' && left.object !== undefined;
  const own = unit.writes.find((each) => sets(each) && each.left.object.name === require.name);
  const later = linked.units.flatMap(({ writes }) =>
    writes.filter(
      (each) => each !== own && sets(each) && linked.webpack.isShared(each.left.object),
    ),
  );
  for (const write of [...later.reverse(), ...(own ? [own] : [])]) {
    const texts = new Evaluation(linked).texts(write.right);
    if (!texts.some((text) => text.includes(HOLE))) return texts;
  }
  const up = own?.right.operator === '+' ? String(own.right.right.value) : '';
  return [resolved(up.startsWith('../') ? up : '.', unit.url)];
}

/** What gives a chunk's name: the function that takes its ID, the name, and the code that lists the IDs. */
function namerOf({
  left,
  right,
  owner,
}: Node): [takes: Node, names: Node[], code: Node] | undefined {
  if (keyOf(left) === 'u' && sourceOf(right).includes('.js'))
    return [right, right.returns ?? [], right];
  // Before webpack 5, it is `script.src = …`, with the public path in the name.
  const code = firstValue(right.callee) ?? right;
  if (keyOf(left) !== 'src' || !owner || !/\.p ?\+.*\.js/s.test(sourceOf(code))) return undefined;
  return [owner, [right], code];
}

/** webpack names its chunks in `require.u = (id) => …`, below `require.p`. */
function webpackChunks(linked: Linked, unit: Unit, read: Set<Node>): string[] {
  return unit.writes.flatMap((write) => {
    const [takes, results, code] = namerOf(write) ?? [];
    if (!takes || !results || !code) return [];
    const older = keyOf(write.left) === 'src';
    const listed = within(code)
      .filter(({ type }) => type === 'Property')
      .map(keyOf);
    // A worker has a runtime of its own, which does not know the page's chunks.
    const users = sourceOf(unit.program).includes('importScripts(') ? [unit] : linked.units;
    const asked = users.flatMap(({ calls }) =>
      calls
        .filter((call) => methodOf(call) === 'e' && linked.webpack.isRequire(call.callee.object))
        .map((call) => call.arguments[0]?.value),
    );
    const require = older ? within(code).find((each) => keyOf(each) === 'p') : write.left;
    const roots = publicPaths(linked, unit, require?.object ?? code);
    return [...new Set([...listed, ...asked])].flatMap((id) => {
      if (id === undefined) return [];
      const at = new Evaluation(linked, new Map([[takes, { argument: () => [String(id)] }]]));
      const names = results.flatMap((each) => at.texts(each));
      for (const node of at.met) read.add(node);
      return names
        .filter((name) => /\.js(?:\?|$)/.test(name))
        .flatMap((name) =>
          older && !name.startsWith(HOLE)
            ? name
            : crossed(roots, [older ? tidied(name).slice(1) : name]),
        );
    });
  });
}

export function importsOf(linked: Linked, unit: Unit, read: Set<Node>): string[] {
  const imports = [
    ...unit.imports,
    ...unit.calls.filter(({ type }) => type === 'ImportExpression'),
  ];
  return imports.flatMap(({ source }) => {
    const at = new Evaluation(linked);
    const texts = at.texts(source).filter((text) => /^[./]|^https?:/.test(text));
    for (const node of at.met) read.add(node);
    return unit.original ? [] : texts.map((text) => resolved(text, unit.url));
  });
}

function chunksOf(linked: Linked, unit: Unit, read: Set<Node>): string[] {
  const named = importsOf(linked, unit, read);
  if (unit.original) return [];
  const inserted = unit.writes
    .filter((write) => keyOf(write.left) === 'src' && !namerOf(write))
    .flatMap(({ right }) => new Evaluation(linked).texts(right))
    .filter((text) => /\.m?js(?:\?|$)/.test(text));
  const written = unit.calls
    .filter(
      (call) => call.callee?.object?.name === 'document' && methodOf(call).startsWith('write'),
    )
    .flatMap((call) => new Evaluation(linked).texts(call.arguments[0]))
    .flatMap((html) => /<script[^>]* src=["']?([^"'\s>]+)/.exec(html)?.[1] ?? []);
  const workers = unit.calls
    .filter(({ callee }) => callee?.name?.endsWith('Worker'))
    .flatMap((call) => requestsOf(new Evaluation(linked), call))
    .flatMap(({ load, text }) => (load ? text : []));
  return [...named, ...inserted, ...written, ...workers, ...webpackChunks(linked, unit, read)];
}

/** Adds the strings that it used to `read`. */
export function chunksIn(linked: Linked, read = new Set<Node>(), find = chunksOf): Sighting[] {
  const sources = new Map<string, string>();
  for (const unit of linked.units)
    for (const text of find(linked, unit, read))
      if (!text.includes(HOLE) && !sources.has(text)) sources.set(text, unit.id);
  return [...sources].map(([text, source]) => ({
    text,
    method: 'GET',
    via: 'script',
    load: 'script',
    source,
  }));
}
