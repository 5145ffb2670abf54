// Every URL in the scripts of one page. A request inside a wrapper is read once for each caller.
import { attribute } from './attribute.js';
import { chunksIn } from './chunks.js';
import { Evaluation } from './evaluate.js';
import { calleeOf, entered, methodOf, RENDERS } from './evaluate-call.js';
import { constructorOf, isTable } from './evaluate-member.js';
import { briefly, index } from './indexes.js';
import { cluesIn, linksIn, type Request, ROOT_ONLY, verbAt, withBases } from './inferred.js';
import { FEW, GUESS } from './injection.js';
import { isTransport, sourceOf } from './libraries.js';
import { LIMITS } from './limits.js';
import { append, type Linked } from './linked.js';
import { type Mention, requestsOf, type Sighting, verbOf } from './requests.js';
import { calledName, isText, type Node, option, placeOf, type Unit } from './syntax.js';
import {
  type Frames,
  HOLE,
  isAbsolute,
  NO_FRAMES,
  textsOf,
  tidied,
  UNKNOWN,
  type Values,
  type Written,
} from './values.js';

const MANY_CALLERS = 200;
const KEPT_FOR_PATH = 4;
const UNKNOWN_CALL = { argument: () => UNKNOWN };
const SAMPLE = 16;
/** At most a prefix such as `/api/v1/` is known, and the rest may come from a caller. */
const VAGUE = /^(?:\w+:\/\/[^/]*)?(?:[^/?]*\/){0,3}[\w.-]*\ue000(?:\?.*)?$/;
/** Neither the base nor a path below the root is known. */
const NOTHING = /^\ue000.*\/(?:api|rest|v\d+)[/?&\ue000]*$/;
/** A socket has no method to look for. */
const SOCKET = /socket/i;
const LOOSE_PATH = /^\ue000?\/[a-z_.][\w.~\ue000-]+(?:\/[\w.~:{}\ue000-]*)*(?:\?\S*)?$/i;
const LOOSE_URL = /^(?:https?:|wss?:)?\/\/(?!https?:)[\w\ue000-]+[.:][^\s"'<>]+$/i;
const API_PATH = /^.(?:\$\{[^}]*\})?\/?((?:api|rest)\/[a-z][\w/-]*)/i;
/** XML namespaces are names, and nothing is fetched from them. */
const NAMESPACE = /^http:\/\/www\.w3\.org\//;

/** A request may be known by its method's name alone. */
const SENDS =
  /^(?:(?:get|post|put|patch)(?:Form|JSON)?|delete|del|head|options|open|load|raw|request|ajax|default|io|connect)$/i;

function hasPath(call: Node): boolean {
  const [first, second] = call.arguments;
  if (!first) return false;
  const slashed = (node: Node | undefined): boolean =>
    !!node && isText(node) && sourceOf(node).includes('/');
  return (
    slashed(first) ||
    slashed(second) ||
    !!option(first, /^(?:url|path)$/) ||
    (isText(first) && SENDS.test(methodOf(call)))
  );
}
/** Whether a call is in a branch that a method's name selects. */
function isChosen(node: Node): boolean {
  const { test } = node;
  if (test && /["'`](?:get|post|put|patch|delete)["'`]/i.test(sourceOf(test))) return true;
  return !node.returns && !!node.parent && isChosen(node.parent);
}
const isInside = (node: Node, { unit, start, end, returns }: Node): boolean =>
  !!returns && node.unit === unit && node.start >= start && node.end <= end;

/** A request, as it is sent when the functions around it have these arguments. */
interface Reading {
  readonly assumed: Frames;
  /** The client's call, or the outermost call of a wrapper around it that added something. */
  readonly site: Node;
  /** The call that is read for the first time. */
  readonly caller: Node;
  /** How many more levels of callers may be read. */
  readonly depth: number;
  /** What was read at each level below. */
  readonly below: readonly string[];
  /** Only the base was open below, so this caller is no site of its own. */
  readonly pathKnown?: boolean;
  /** The method that the innermost of the callers names, if any does. */
  readonly verb?: string | undefined;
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
  readonly #callers = new Map<Node, [call: Node, callee: Written, skipped: number][]>();
  readonly #sending: Node[] = [];
  readonly #requests: Request[] = [];
  /** The calls for which some caller gave a path. Until then, one counts as a single site. */
  readonly #answered = new Set<Node>();
  readonly #read = new Set<Node>();
  readonly #asked = new Set<string>();
  readonly #until: number;
  /** The URLs of all requests, in one text. */
  #paths = '';
  late = false;

  constructor(linked: Linked, until: number) {
    this.#linked = linked;
    this.#until = until;
    // The rest of the time is kept for the requests, or a late search would find none.
    const indexed = (Date.now() + 2 * until) / 3;
    index(linked, () => this.#past(indexed));
    const unlinked: Node[] = [];
    for (const call of linked.units.flatMap(({ calls }) => calls)) {
      const callees = call.callee && !this.#past(indexed) ? this.#link(call) : [];
      if (callees.length === 1 && callees[0] === HOLE && hasPath(call)) unlinked.push(call);
      const client = callees.some(
        (each) => typeof each === 'object' && /^(?:global|client)$/.test(each.is),
      );
      if (client || SENDS.test(methodOf(call)) || call.callee?.name === 'fetch')
        this.#sending.push(call);
    }
    for (const call of unlinked) if (!this.#past(indexed)) this.#linkThroughCallers(call);
  }

  /** Notes which functions it calls, and gives all that it may call. */
  #link(call: Node): Values {
    const [first, second] = call.arguments;
    const [target, skipped] = first && RENDERS.test(calledName(call)) ? [first, 1] : calleeOf(call);
    // As in `useSWR(path, fetcher)`.
    if (second && !methodOf(call) && hasPath(call)) this.#note(call, briefly(this.#linked, second));
    const callees = briefly(this.#linked, target);
    this.#note(call, callees, skipped);
    return callees;
  }

  #note(call: Node, callees: Values, skipped = 0): void {
    // A function that calls itself, as for a retry, passes on what its other callers gave it.
    for (const callee of callees)
      if (typeof callee === 'object' && callee.is === 'function' && !isInside(call, callee.node))
        append(this.#callers, constructorOf(callee.node), [call, callee, skipped]);
  }

  /** A wrapper may itself be an argument, as in `(api) => api.get('/users')`. */
  #linkThroughCallers(call: Node): void {
    const queue = [NO_FRAMES];
    for (const assumed of queue) {
      const at = new Evaluation(this.#linked, assumed, LIMITS.stepsPerName);
      const callees = at.of(call.callee);
      if (callees.some((each) => each !== HOLE)) {
        this.#note(call, callees);
        return;
      }
      const callers = at.met.map((owner) => this.#callers.get(owner)).find(Boolean) ?? [];
      for (const [caller, callee, skipped] of queue.length < SAMPLE ? callers.slice(0, FEW) : [])
        queue.push(new Map([...assumed, ...entered(callee, caller, NO_FRAMES, skipped)]));
    }
    const namesakes = this.#linked.fields.get(calledName(call)) ?? [];
    if (call.callee.object && namesakes.length <= FEW && !SENDS.test(methodOf(call)))
      for (const node of namesakes) this.#note(call, briefly(this.#linked, node));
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
      this.#asked.clear();
      // The nearest callers come first, so that a limit costs the fewest endpoints.
      const queue: Reading[] = [
        { assumed: NO_FRAMES, site: call, caller: call, depth: LIMITS.callers, below: [] },
      ];
      for (const reading of queue) {
        if (this.#past(this.#until)) return;
        this.#follow(call, reading, queue);
      }
    }
  }

  #follow(call: Node, reading: Reading, queue: Reading[]): void {
    const { assumed, depth, below, verb } = reading;
    const at = new Evaluation(this.#linked, assumed);
    const mentions = requestsOf(at, call);
    if (mentions.length === 0) return;
    // A wrapper may have one call for each method, and choose by its argument.
    const other = ({ method }: Mention): boolean => !!method && method !== verb;
    if (verb && verbOf(methodOf(call)) && mentions.every(other) && isChosen(call)) return;
    if (
      below.length === 0 &&
      mentions.every(({ text, via }) => via === 'WebSocket' || !/(?<!\/)\/[a-z]/i.test(text)) &&
      isTransport(call)
    )
      return;
    const vague = mentions.some(
      ({ text, method, via }) =>
        (!method && !SOCKET.test(via)) || VAGUE.test(text) || ROOT_ONLY.test(text),
    );
    const baseless = mentions.some(({ text }) => text.startsWith(HOLE));
    // A hole among known segments is mostly an ID, and is not worth a long search.
    const left = vague ? depth : Math.min(depth, baseless ? 3 : 1);
    const open = vague || mentions.some(({ text }) => text.includes(HOLE));
    const known = JSON.stringify(mentions);
    const same = reading.pathKnown || (below.length > 1 && below.at(-1) === known);
    const site = same ? reading.site : reading.caller;
    const needed = vague || baseless;
    // In a long search, a chain of callers ends where two in a row have added nothing.
    const worth = queue.length < LIMITS.longSearch || (needed && below.at(-2) !== known);
    const owners = [...new Set(at.met)].filter((node) => this.#callers.has(node));
    // The base is read first. The last levels are kept for the path, or a far base would cost it.
    const passed =
      vague && baseless && left <= KEPT_FOR_PATH ? owners.splice(0, owners.length - 1) : [];
    const given = new Map([...assumed, ...passed.map((owner) => [owner, UNKNOWN_CALL] as const)]);
    const above = (owner: Node, every = 1): Reading[] =>
      (this.#callers.get(owner) ?? [])
        .filter((_, index) => index % every === 0)
        .map(([caller, callee, skipped], _, all) => ({
          assumed: new Map([...given, ...entered(callee, caller, NO_FRAMES, skipped)]),
          site,
          caller,
          // A function with one caller adds no readings, so a long chain of them costs little.
          depth: all.length === 1 && below.length < 2 * LIMITS.callers ? left : left - 1,
          below: [...below, known],
          verb: verb ?? verbAt(caller),
          pathKnown: baseless && !vague,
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
    const wanted = open && worth && left > 0 && owners.find(telling);
    if (wanted && queue.length < LIMITS.readings) {
      // Many callers may leave the same question, as those of a hook that makes a client do.
      const key = [verb, known, ...owners.map(placeOf)].join();
      const ended = !owners.some((owner) => isInside(reading.caller, owner));
      const repeats = ended && this.#asked.size === this.#asked.add(key).size;
      if (!repeats) for (const reading of above(wanted)) queue.push(reading);
      return;
    }
    const dropped = !worth && needed && open && left > 0 && owners.length > 0;
    // A path that was lost on the way is left to be found as a clue.
    for (const node of at.met) {
      const word = isText(node) && /^.[./]*([\w-]+)/.exec(sourceOf(node))?.[1];
      if (!word || known.includes(word)) this.#read.add(node);
    }
    const guessed = at.met.includes(GUESS) && !baseless && { via: 'inferred' };
    // Where the method was lost on the way, the callers' own word for it stands.
    const lost =
      mentions.some(({ method, via }) => !method && !SOCKET.test(via)) &&
      mentions.every(({ method }) => !method || method === 'GET');
    const stated = mentions.filter(({ method }) => method && !(lost && verb));
    const named = lost && verb && { method: verb };
    // One caller may lead to many requests, as the `new` that gives a class its base does.
    const pathless = !mentions.some(({ text }) => /[a-z]/i.test(text));
    const place = [call, pathless && !this.#answered.has(call) ? call : site].map(placeOf).join();
    if (!pathless) this.#answered.add(call);
    for (const mention of stated.length > 0 ? stated : mentions)
      this.#requests.push({
        call,
        site: place,
        cut: Boolean(wanted || dropped),
        doubtful: lost && !verb,
        sighting: { ...mention, ...named, ...guessed, source: site.unit.id },
      });
  }

  /** Adds what could not be followed, drops what only repeats a known URL, and counts the sites. */
  settle(): void {
    const linked = this.#linked;
    if (!this.#past(this.#until)) {
      for (const link of linksIn(linked, this.#read, this.#requests)) this.found.push(link);
      for (const clue of cluesIn(linked, this.#read)) this.#requests.push(clue);
    }
    const requests = withBases(linked, this.#requests);
    for (const { call, site, cut, doubtful, sighting, inferred } of requests) {
      const { text, via, load } = sighting;
      if (cut && !inferred) this.#unfollowed.add(call.unit.id);
      if (!NOTHING.test(text))
        this.found.push(inferred ? { ...sighting, text: inferred, via: 'inferred' } : sighting);
      const place = attribute((via !== 'client' && inferred) || text, linked.page.base);
      // A `get` of an unknown object, with no path to show, is mostly a map's.
      if (load || (!place && (via === 'client' || !text.includes(HOLE)))) continue;
      // A request is worked out if its method, its host and some of its path below the API's root are known.
      const known = Boolean(place?.host) && !ROOT_ONLY.test(text) && !doubtful;
      this.sites.set(site, this.sites.get(site) || known);
    }
    this.#paths = [...new Set(this.found.map(({ text }) => text))].join(' ');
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
      // Some request uses such a path, so one that was not seen is counted.
      const [, path = ''] = API_PATH.exec(sourceOf(node)) ?? [];
      if (!this.#paths.includes(path)) this.sites.set(path, false);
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
  search.settle();
  for (const unit of linked.units) search.strings(unit);
  return { sightings: search.found, sites: search.sites, cut: search.cut, late: search.late };
}
