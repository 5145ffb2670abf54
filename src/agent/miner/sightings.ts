// Every URL in the scripts of one page. A request inside a wrapper is read once for each caller.
import { chunksIn } from './chunks.js';
import { Evaluation } from './evaluate.js';
import { entered, methodOf } from './evaluate-call.js';
import { constructorOf } from './evaluate-member.js';
import { sourceOf } from './libraries.js';
import { LIMITS } from './limits.js';
import { append, type Linked } from './linked.js';
import { requestsOf, type Sighting } from './requests.js';
import { bindingOf, holderOfThis, keyOf, type Node, type Unit } from './syntax.js';
import {
  type Frames,
  HOLE,
  isAbsolute,
  NO_FRAMES,
  textsOf,
  type Values,
  type Written,
} from './values.js';

const MAX_READINGS = 5000;
/** At most a prefix such as `/api/v1/` is known, and the rest may come from a caller. */
const VAGUE = /^(?:\w+:\/\/[^/]*)?(?:[^/]*\/){0,3}\ue000$/;
const LOOSE_PATH = /^\ue000?\/[a-z_.][\w.~\ue000-]+(?:\/[\w.~:{}\ue000-]*)*(?:\?\S*)?$/i;
const LOOSE_URL = /^(?:https?:|wss?:)?\/\/(?!https?:)[\w\ue000-]+[.:][^\s"'<>]+$/i;
/** XML namespaces are names, and nothing is fetched from them. */
const NAMESPACE = /^http:\/\/www\.w3\.org\//;

/** A request may be known by its method's name alone. */
const SENDS =
  /^(?:(?:get|post|put|patch)(?:Form|JSON)?|delete|del|head|options|open|load|request|ajax|default|io|connect)$/i;

const briefly = (linked: Linked, node: Node): Values =>
  new Evaluation(linked, NO_FRAMES, LIMITS.stepsPerName).of(node);

/** Ties each assignment to what it changes. Those to a member come last, since they rest on the others. */
function indexWrites(linked: Linked): void {
  const writes = linked.units.flatMap((unit) => unit.writes).filter(({ left }) => left.object);
  for (const nested of [false, true]) {
    for (const { left, right } of writes) {
      const name = keyOf(left);
      const root = keyOf(left.object) === 'prototype' ? left.object.object : left.object;
      if (name === undefined || (root.type === 'MemberExpression') !== nested) continue;
      // A parameter could be any object, and minified libraries have thousands of such writes.
      if (root.name && bindingOf(root)?.origins[0]?.from === 'parameter') continue;
      const holders =
        root.type === 'ThisExpression'
          ? [holderOfThis(root)]
          : briefly(linked, root).map(
              (each) => typeof each !== 'string' && 'node' in each && each.node,
            );
      for (const holder of new Set(holders)) {
        if (!holder) continue;
        const changes = linked.changes.get(holder) ?? new Map();
        linked.changes.set(holder, changes);
        append(changes, name, right);
      }
    }
    linked.remembered.clear();
  }
}

class Search {
  readonly found: Sighting[] = [];
  /** The scripts with a request that has more callers than were followed. */
  readonly cut = new Set<string>();
  readonly #linked: Linked;
  readonly #callers = new Map<Node, [call: Node, callee: Written][]>();
  readonly #sending: Node[] = [];
  readonly #read = new Set<Node>();
  #readings = 0;

  constructor(linked: Linked) {
    this.#linked = linked;
    indexWrites(linked);
    for (const call of linked.units.flatMap(({ calls }) => calls)) {
      let sends = SENDS.test(methodOf(call));
      for (const callee of briefly(linked, call.callee)) {
        if (typeof callee === 'string') continue;
        if (callee.is === 'function')
          append(this.#callers, constructorOf(callee.node), [call, callee]);
        sends ||= callee.is === 'global' || callee.is === 'client';
      }
      if (sends) this.#sending.push(call);
    }
  }

  requests(): void {
    for (const chunk of chunksIn(this.#linked, this.#read)) this.found.push(chunk);
    for (const call of this.#sending) {
      this.#readings = 0;
      this.#follow(call, NO_FRAMES, call.unit, LIMITS.callers);
    }
  }

  #follow(call: Node, assumed: Frames, unit: Unit, depth: number): void {
    const at = new Evaluation(this.#linked, assumed);
    const mentions = requestsOf(at, call);
    if (mentions.length === 0) return;
    const vague = mentions.some(({ text, method }) => !method || VAGUE.test(text));
    const baseless = mentions.some(({ text }) => text.startsWith(HOLE));
    // A hole among known segments is mostly an ID, and is not worth a long search.
    const left = vague ? depth : Math.min(depth, baseless ? 3 : 1);
    const open = vague || mentions.some(({ text }) => text.includes(HOLE));
    const wanted = open && left > 0 && at.met.find((each) => this.#callers.has(each));
    if (wanted && this.#readings < MAX_READINGS) {
      for (const [caller, callee] of this.#callers.get(wanted) ?? []) {
        this.#readings++;
        const frames = entered(callee, caller, NO_FRAMES);
        this.#follow(call, new Map([...assumed, ...frames]), caller.unit, left - 1);
      }
      return;
    }
    if (wanted && vague) this.cut.add(call.unit.id);
    for (const node of at.met) this.#read.add(node);
    for (const mention of mentions) this.found.push({ ...mention, source: unit.id });
  }

  /** Strings that look like URLs, and that no request was seen to use. A path's host is unknown. */
  strings(unit: Unit): void {
    const done = new Set<Node>();
    for (const node of unit.texts) {
      // Punctuation alone, as in `protocol + '//' + host`, names no endpoint.
      if (this.#read.has(node) || !/\w/.test(sourceOf(node))) continue;
      if (!sourceOf(node).includes('/') && node.type === 'Literal' && node.parent.operator !== '+')
        continue;
      let whole = node;
      while (whole.parent.operator === '+' || whole.parent.type === 'TemplateLiteral')
        whole = whole.parent;
      if (done.size === done.add(whole).size) continue;
      for (const text of textsOf(briefly(this.#linked, whole))) {
        const embedded = /^\/\S*\/\/\S+$/.test(text);
        if (NAMESPACE.test(text) || !(LOOSE_URL.test(text) || LOOSE_PATH.test(text) || embedded))
          continue;
        const placed = isAbsolute(text) || text.startsWith(HOLE) ? text : HOLE + text;
        this.found.push({ text: placed, method: null, via: 'string', source: unit.id });
      }
    }
  }
}

export function sightingsIn(linked: Linked): { sightings: Sighting[]; cut: string[] } {
  const search = new Search(linked);
  search.requests();
  for (const unit of linked.units) search.strings(unit);
  return { sightings: search.found, cut: [...search.cut] };
}
