// Every URL in the scripts of one page. A request inside a wrapper is read once for each caller.
import { attribute } from './attribute.js';
import { chunksIn } from './chunks.js';
import { Evaluation } from './evaluate.js';
import { entered, methodOf } from './evaluate-call.js';
import { constructorOf, isTable } from './evaluate-member.js';
import { sourceOf } from './libraries.js';
import { LIMITS } from './limits.js';
import { append, type Linked } from './linked.js';
import { type Mention, requestsOf, type Sighting } from './requests.js';
import { bindingOf, holderOfThis, keyOf, type Node, type Unit } from './syntax.js';
import {
  type Frames,
  HOLE,
  isAbsolute,
  NO_FRAMES,
  textsOf,
  tidied,
  type Values,
  type Written,
} from './values.js';

const MANY_CALLERS = 200;
const SAMPLE = 16;
/** At most a prefix such as `/api/v1/` is known, and the rest may come from a caller. */
const VAGUE = /^(?:\w+:\/\/[^/]*)?(?:[^/]*\/){0,3}\ue000$/;
/** Only an API's root is known, as in `'/api' + path`, so the hole is no ID. */
const ROOT_ONLY = /\/(?:api|rest|v\d+)\/?\ue000$/;
/** A socket has no method to look for. */
const SOCKET = /socket/i;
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
function indexWrites(linked: Linked, late: () => boolean): void {
  const writes = linked.units.flatMap((unit) => unit.writes).filter(({ left }) => left.object);
  for (const nested of [false, true]) {
    for (const { left, right } of writes) {
      if (late()) break;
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

/** A request, as it is sent when the functions around it have these arguments. */
interface Reading {
  readonly assumed: Frames;
  /** The client's call, or the outermost call of a wrapper around it. */
  readonly site: Node;
  /** How many more levels of callers may be read. */
  readonly depth: number;
  /** What was read at each level below. */
  readonly below: readonly string[];
}

export interface Searched {
  readonly sightings: Sighting[];
  /** Whether the URL of each request site was worked out, by its place. */
  readonly sites: Map<string, boolean>;
  /** The scripts in which a limit may have cost endpoints. */
  readonly cut: { id: string; why: string }[];
  readonly late: boolean;
}

class Search {
  readonly found: Sighting[] = [];
  readonly sites = new Map<string, boolean>();
  /** The scripts with a request that has more callers than were followed. */
  readonly #unfollowed = new Set<string>();
  readonly #linked: Linked;
  readonly #callers = new Map<Node, [call: Node, callee: Written][]>();
  readonly #sending: Node[] = [];
  readonly #read = new Set<Node>();
  readonly #until: number;
  late = false;

  constructor(linked: Linked, until: number) {
    this.#linked = linked;
    this.#until = until;
    // The rest of the time is kept for the requests, or a late search would find none.
    const indexed = (Date.now() + 2 * until) / 3;
    indexWrites(linked, () => this.#past(indexed));
    for (const call of linked.units.flatMap(({ calls }) => calls)) {
      let sends = SENDS.test(methodOf(call)) || call.callee?.name === 'fetch';
      for (const callee of this.#past(indexed) ? [] : briefly(linked, call.callee)) {
        if (typeof callee === 'string') continue;
        if (callee.is === 'function')
          append(this.#callers, constructorOf(callee.node), [call, callee]);
        sends ||= callee.is === 'global' || callee.is === 'client';
      }
      if (sends) this.#sending.push(call);
    }
  }

  #past(time: number): boolean {
    const past = Date.now() > time;
    this.late ||= past;
    return past;
  }

  get cut(): Searched['cut'] {
    const tables = new Set([...this.#read].filter(isTable).map(({ unit }) => unit.id));
    return [
      ...[...this.#unfollowed].map((id) => ({
        id,
        why: 'a request in it has more callers than can be followed',
      })),
      ...[...tables].map((id) => ({
        id,
        why: 'a URL comes from a table in it that has more entries than can be followed',
      })),
    ];
  }

  requests(): void {
    for (const chunk of chunksIn(this.#linked, this.#read)) this.found.push(chunk);
    for (const call of this.#sending) {
      // The nearest callers come first, so that a limit costs the fewest endpoints.
      const queue: Reading[] = [
        { assumed: NO_FRAMES, site: call, depth: LIMITS.callers, below: [] },
      ];
      for (const reading of queue) {
        if (this.#past(this.#until)) return;
        this.#follow(call, reading, queue);
      }
    }
  }

  #follow(call: Node, { assumed, site, depth, below }: Reading, queue: Reading[]): void {
    const at = new Evaluation(this.#linked, assumed);
    const mentions = requestsOf(at, call);
    if (mentions.length === 0) return;
    const vague = mentions.some(
      ({ text, method, via }) =>
        (!method && !SOCKET.test(via)) || VAGUE.test(text) || ROOT_ONLY.test(text),
    );
    const baseless = mentions.some(({ text }) => text.startsWith(HOLE));
    // A hole among known segments is mostly an ID, and is not worth a long search.
    const left = vague ? depth : Math.min(depth, baseless ? 3 : 1);
    const open = vague || mentions.some(({ text }) => text.includes(HOLE));
    const known = JSON.stringify(mentions);
    const needed = vague || baseless;
    // In a long search, a chain of callers ends where two in a row have added nothing.
    const worth = queue.length < LIMITS.longSearch || (needed && below.at(-2) !== known);
    const above = (owner: Node, every = 1): Reading[] =>
      (this.#callers.get(owner) ?? [])
        .filter((_, index) => index % every === 0)
        .map(([caller, callee]) => ({
          assumed: new Map([...assumed, ...entered(callee, caller, NO_FRAMES)]),
          site: caller,
          depth: left - 1,
          below: [...below, known],
        }));
    // A framework's function, such as `emit`, has thousands of callers that say nothing of the URL.
    const telling = (owner: Node): boolean => {
      const count = this.#callers.get(owner)?.length ?? 0;
      if (count < MANY_CALLERS) return count > 0;
      const sample = above(owner, Math.floor(count / SAMPLE));
      const changed = sample.filter(
        (each) =>
          JSON.stringify(requestsOf(new Evaluation(this.#linked, each.assumed), call)) !== known,
      );
      return changed.length > sample.length / 4;
    };
    const wanted = open && worth && left > 0 && [...new Set(at.met)].find(telling);
    if (wanted && queue.length < LIMITS.readings) {
      for (const reading of above(wanted)) queue.push(reading);
      return;
    }
    const dropped =
      !worth && needed && open && left > 0 && at.met.some((node) => this.#callers.has(node));
    if (wanted || dropped) this.#unfollowed.add(call.unit.id);
    for (const node of at.met) this.#read.add(node);
    for (const mention of mentions) this.found.push({ ...mention, source: site.unit.id });
    this.#count(call, site, mentions);
  }

  /** A URL is worked out if its host and some of its path below the API's root are known. */
  #count(call: Node, site: Node, mentions: readonly Mention[]): void {
    const answers = mentions.flatMap(({ text, via, load }) => {
      const place = attribute(text, this.#linked.page.base);
      // A `get` of an unknown object, with no path to show, is mostly a map's.
      if (load || (!place && (via === 'client' || !text.includes(HOLE)))) return [];
      return Boolean(place?.host) && !ROOT_ONLY.test(text);
    });
    // One caller may lead to many requests, as the `new` that gives a class its base does.
    const key = [call, site].map(({ unit, start, end }) => `${unit.id} ${start} ${end}`).join();
    if (answers.length > 0) this.sites.set(key, this.sites.get(key) || answers.includes(true));
  }

  /** Strings that look like URLs, and that no request was seen to use. A path's host is unknown. */
  strings(unit: Unit): void {
    if (this.#past(this.#until)) return;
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
      for (const text of textsOf(briefly(this.#linked, whole)).map(tidied)) {
        const embedded = /^\/\S*\/\/\S+$/.test(text);
        if (NAMESPACE.test(text) || !(LOOSE_URL.test(text) || LOOSE_PATH.test(text) || embedded))
          continue;
        const placed = isAbsolute(text) || text.startsWith(HOLE) ? text : HOLE + text;
        this.found.push({ text: placed, method: null, via: 'string', source: unit.id });
      }
    }
  }
}

/** At the time `until`, it stops and gives what it has, as `late`. */
export function sightingsIn(linked: Linked, until = Infinity): Searched {
  const search = new Search(linked, until);
  search.requests();
  for (const unit of linked.units) search.strings(unit);
  return { sightings: search.found, sites: search.sites, cut: search.cut, late: search.late };
}
