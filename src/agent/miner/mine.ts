// Lists the endpoints of a site. It fetches pages, scripts and source maps, and never an endpoint.
import { unescape as unescaped } from 'node:querystring';
import { InputError } from '../../base/errors.js';
import type { Toolbox } from '../../doors/toolbox/toolbox.js';
import { quote } from '../../policy/scope/messages.js';
import { attribute } from './attribute.js';
import type { Page } from './elements.js';
import { type Fetched, Fetcher, type FetchOptions, type Unread } from './fetcher.js';
import { LIMITS } from './limits.js';
import { type Endpoint, Listing } from './listing.js';
import { type Parsed, Parser } from './parser.js';
import type { Jobs } from './parser-process.js';
import type { Sighting } from './requests.js';
import type { Source } from './syntax.js';

export interface MineOptions extends FetchOptions {
  /** How many links away from a given URL a page may be. */
  readonly depth?: number | undefined;
  readonly maxPages?: number | undefined;
  /** Scripts and source maps. */
  readonly maxFiles?: number | undefined;
}

/** A target wrote every string in this. */
export interface Mined {
  readonly endpoints: readonly Endpoint[];
  /** Hosts in a target's registrable domain that the ROE does not name. */
  readonly siblings: readonly string[];
  readonly read: readonly string[];
  readonly unread: readonly Unread[];
  /** The calls that send a request, and how many of them have a URL that was not worked out. */
  readonly sites: { readonly all: number; readonly unknown: number };
  /** False if anything that may hold endpoints was not read or searched, or too many sites are unknown. */
  readonly complete: boolean;
}

/** A `link` is a page that the user did not name. */
type Kind = 'page' | 'link' | 'script' | 'map';

const PAGE_PATH = /(?:\/[^./]*|\.(?:x?html?|php|aspx?|jsp|cfm))$/i;
/** Some sites act on a GET. Such a link is listed, and not followed. */
const ACTS = /(?<![a-z])(?:(?:log|sign)[-_]?(?:out|off)|delete|remove|destroy|unsubscribe|revoke)/i;

/** The statuses by which a server says that it has nothing to read there. */
const ABSENT: Record<Kind, number[]> = {
  page: [],
  script: [],
  link: [404, 410],
  map: [401, 403, 404, 410],
};

class Crawl {
  readonly parser = new Parser();
  readonly listing: Listing;
  readonly read: string[] = [];
  readonly unread: Unread[] = [];
  readonly sites = new Map<string, boolean>();
  readonly #fetcher: Fetcher;
  readonly #left: { pages: number; files: number };
  readonly #asked = new Set<string>();
  readonly #scripts = new Map<string, Source[]>();
  readonly #searched = new Set<string>();

  constructor(toolbox: Toolbox, hosts: string[], options: MineOptions) {
    this.listing = new Listing(toolbox.gate, hosts);
    this.#fetcher = new Fetcher(toolbox, options);
    this.#left = {
      pages: options.maxPages ?? LIMITS.pages,
      files: options.maxFiles ?? LIMITS.files,
    };
  }

  #skip(url: string, why: string, absent = false): null {
    this.unread.push({ url, why, absent });
    return null;
  }

  #result<Name extends keyof Jobs>(
    url: string,
    parsed: Parsed<Name>,
  ): ReturnType<Jobs[Name]> | null {
    return 'result' in parsed ? parsed.result : this.#skip(url, parsed.fault);
  }

  /** Lists it, and gives its URL if it may be fetched. */
  async #note(sighting: Sighting, base: string): Promise<string | null> {
    const place = attribute(sighting.text, base);
    if (!place) return null;
    await this.listing.add(place, sighting);
    const whole = place.url.startsWith('http') && !place.url.includes('{}');
    return whole && !this.listing.cause(place.url) ? place.url : null;
  }

  async #fetch(url: string, kind: Kind, hops = 0): Promise<Fetched | null> {
    if (hops === 0 && this.#asked.has(url)) return null;
    this.#asked.add(url);
    const limit = kind === 'page' || kind === 'link' ? 'pages' : 'files';
    if (hops === 0 && this.#left[limit]-- <= 0)
      return this.#skip(url, `over the limit on ${limit}. Raise --max-${limit}.`);
    const answer = await this.#fetcher.get(url);
    if ('why' in answer)
      this.unread.push({ ...answer, absent: ABSENT[kind].includes(answer.status ?? 0) });
    else if ('text' in answer) {
      this.read.push(url);
      return answer;
    } else {
      if (hops >= LIMITS.redirects) return this.#skip(url, 'too many redirects');
      const next = await this.#note(
        { text: answer.location, method: 'GET', via: 'redirect', source: url },
        url,
      );
      if (next && !ACTS.test(new URL(next).pathname)) return this.#fetch(next, kind, hops + 1);
      this.#skip(
        url,
        'it redirects to a URL that is not to be fetched',
        kind === 'link' || kind === 'map',
      );
    }
    return null;
  }

  /** The script, and the originals in its source map. */
  async #load(source: Source, header?: string): Promise<Source[]> {
    const parsed = await this.parser.load(source);
    const sources = 'result' in parsed ? [source] : [];
    const comment = this.#result(source.id, parsed);
    const named = header ?? comment;
    if (!named) return sources;
    let map: Pick<Fetched, 'url' | 'text'> | null;
    if (named.startsWith('data:')) {
      const data = named.slice(named.indexOf(',') + 1);
      const text = /^[^,]*;base64,/.test(named)
        ? Buffer.from(data, 'base64').toString()
        : unescaped(data);
      map = { url: source.id, text };
    } else {
      const url = await this.#note(
        { text: named, method: 'GET', via: 'map', source: source.id },
        source.url,
      );
      const file = url ? await this.#fetch(url, 'map') : null;
      // A single-page app answers every unknown path with its page.
      map = file?.text.trimStart().startsWith('<')
        ? this.#skip(file.url, 'not a source map', true)
        : file;
    }
    const originals = map && this.#result(map.url, await this.parser.ask('map', map.text, map.url));
    for (const original of originals ?? []) {
      const loaded = await this.parser.load(original);
      if ('result' in loaded) sources.push(original);
      else this.#skip(original.id, loaded.fault);
    }
    return sources;
  }

  async #script(url: string): Promise<Source[]> {
    const file = this.#scripts.has(url) ? null : await this.#fetch(url, 'script');
    if (file)
      this.#scripts.set(
        url,
        await this.#load({ id: url, url: file.url, text: file.text }, file.map),
      );
    return this.#scripts.get(url) ?? [];
  }

  /** Gathers every chunk first, since one may hold the base that another uses. */
  async #search(page: Page, sources: Source[], urls: string[]): Promise<void> {
    const key = JSON.stringify([
      new URL(page.url).origin,
      new URL('.', page.base),
      urls,
      sources.map(({ text }) => text),
    ]);
    if (this.#searched.size === this.#searched.add(key).size) return;
    const taken = new Set(urls);
    const fresh = async (found: readonly Sighting[] | null | undefined): Promise<string[]> => {
      const urls: string[] = [];
      for (const each of found ?? []) {
        const url = each.load && (await this.#note(each, page.base));
        if (url && taken.size < taken.add(url).size) urls.push(url);
      }
      return urls;
    };
    const ask = async <Name extends 'imports' | 'chunks' | 'search'>(
      name: Name,
      over = sources,
    ) => {
      const answer = await this.parser.over(name, page, over);
      return 'result' in answer
        ? answer.result
        : this.#skip(page.url, `its scripts were not searched: ${answer.fault}`);
    };
    let next = [...taken];
    do {
      const before = sources.length;
      for (const url of next) sources.push(...(await this.#script(url)));
      // Imports are read from the new scripts alone. Other ways to load a chunk need them all.
      next = await fresh(await ask('imports', sources.slice(before)));
      if (next.length === 0) next = await fresh(await ask('chunks'));
    } while (next.length > 0);
    const found = await ask('search');
    for (const each of found?.sightings ?? []) await this.#note(each, page.base);
    for (const [site, known] of found?.sites ?? [])
      this.sites.set(site, known || this.sites.get(site) === true);
    for (const { id, why } of found?.cut ?? []) this.#skip(id, why);
    if (found?.late) this.#skip(page.url, 'the search of its scripts ran out of time');
    // What is left are workers, which share no names with the page.
    for (const url of await fresh(found?.sightings)) await this.#search(page, [], [url]);
  }

  /** Gives the pages that it links to. */
  async page(given: string, kind: Kind): Promise<string[]> {
    const file = await this.#fetch(given, kind);
    if (!file) return [];
    const { url, text, type } = file;
    if (
      /(?:java|ecma)script/i.test(type) ||
      (!/html/i.test(type) && /\.m?js$/.test(new URL(url).pathname))
    ) {
      const root = new URL('/', url).href;
      await this.#search(
        { url: root, base: root, elements: [] },
        await this.#load({ id: url, url, text }, file.map),
        [],
      );
      return [];
    }
    if (type && !/html/i.test(type)) return [];
    const markup = this.#result(url, await this.parser.ask('markup', text, url));
    if (!markup) return [];
    const { base, elements } = markup;
    const found = { page: [] as string[], script: [] as string[] };
    for (const mention of markup.mentions) {
      const next = await this.#note({ ...mention, source: url }, base);
      if (next && mention.load) found[mention.load].push(next);
    }
    const inline: Source[] = [];
    for (const [at, script] of markup.scripts.entries())
      inline.push(
        ...(await this.#load({ id: `${url}#script-${at + 1}`, url: base, text: script })),
      );
    await this.#search({ url, base, elements }, inline, found.script);
    return found.page.filter((link) => {
      const { hostname, pathname, search } = new URL(link);
      return (
        hostname === new URL(url).hostname &&
        PAGE_PATH.test(pathname) &&
        !ACTS.test(pathname + search)
      );
    });
  }
}

function startOf(text: string): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text.replace(/#.*/s, ''));
  throw new InputError(
    `${quote(text)} is not an http or https URL. Write it as https://app.example.com/.`,
  );
}

/** Throws an `InputError` for a bad URL. Whatever else goes wrong is in `unread`. */
export async function mine(
  toolbox: Toolbox,
  urls: readonly string[],
  options: MineOptions = {},
): Promise<Mined> {
  const starts = urls.map(startOf);
  const crawl = new Crawl(
    toolbox,
    starts.map(({ hostname }) => hostname),
    options,
  );
  try {
    let level = starts.map(({ href }) => href);
    for (let depth = 0; level.length > 0 && depth <= (options.depth ?? LIMITS.depth); depth++) {
      const next = new Set<string>();
      for (const url of level)
        for (const link of await crawl.page(url, depth === 0 ? 'page' : 'link')) next.add(link);
      level = [...next];
    }
  } finally {
    crawl.parser.close();
  }
  const { listing, read, unread } = crawl;
  const { endpoints } = listing;
  if (listing.full)
    unread.push({ url: urls.join(' '), why: `more than ${LIMITS.endpoints} endpoints` });
  const siblings = endpoints.flatMap(
    ({ standing, host }) => (standing === 'sibling' && host) || [],
  );
  const sites = {
    all: crawl.sites.size,
    unknown: [...crawl.sites.values()].filter((known) => !known).length,
  };
  // Scripts without a single request most likely load the app's code in a way that was not seen.
  const blind = sites.all === 0 && endpoints.some(({ via }) => via === 'script');
  const few = sites.unknown <= sites.all * LIMITS.unknownShare;
  const complete = unread.every(({ absent }) => absent) && few && !blind;
  return { endpoints, siblings: [...new Set(siblings)], read, unread, sites, complete };
}
