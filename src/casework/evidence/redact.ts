// Redacted copies. What cannot be scanned is left out of them, and is never taken as clean.

import { decodeBody } from '../../base/decode.js';
import { InputError } from '../../base/errors.js';
import { formatHead, type Head, parseHead } from '../../base/http-head.js';
import { type Body, type Content, type Message, wholeBody } from '../../records/content.js';
import { cutNote, unreadableNote } from './content-text.js';
import { headerSpans } from './secrets/headers.js';
import {
  commandPassages,
  type MaskOptions,
  maskTogether,
  type Passage,
  type Secret,
} from './secrets.js';
import type { Evidence } from './vault.js';

export { contentText } from './content-text.js';

/** A mask can change how the text beside it reads, so a copy is scanned again. */
const MAX_ROUNDS = 4;
const CODING = /^(?:content|transfer)-encoding$/i;

/** Gives a part of the copy, once the texts are masked. */
type Later<Part> = () => Part;

/** Takes an item apart into passages, and puts it together again from their masked texts. */
class Parts {
  readonly passages: Passage[] = [];
  readonly unscanned = new Set<string>();
  masked: readonly string[] = [];

  #text(passage: Passage): Later<string> {
    const at = this.passages.push(passage) - 1;
    return () => this.masked[at] as string;
  }

  #body(body: Body, head?: Head): Later<Body> {
    const decoded = decodeBody(body, head);
    if (decoded.text === null) {
      this.unscanned.add(`a body that is ${decoded.why}`);
      return () => wholeBody(Buffer.from(unreadableNote(body, decoded.why)));
    }
    if (decoded.cut) this.unscanned.add('a body that is cut off');
    // The last word before a cut may be the start of a secret that no longer has its shape.
    const tail = decoded.cut ? /[\w.@%+/-]*(?:[ -]\d*)*$/.exec(decoded.text.slice(-256)) : null;
    const text = this.#text({
      text: decoded.text.slice(0, decoded.text.length - (tail?.[0].length ?? 0)),
    });
    // The original's digest is not carried over: a short secret could be guessed from it.
    return () => wholeBody(Buffer.from(text() + (decoded.cut ? cutNote(body) : '')));
  }

  #message(message: Message, isRequest: boolean): Later<Message> {
    const head = parseHead(message.head);
    const [first, second, third] = head.start;
    const open = this.#text({ text: isRequest ? second : third });
    const body = this.#body(message.body, head);
    const headers = head.headers
      .filter(({ name }) => !CODING.test(name))
      .map(({ name, value }) => ({
        name,
        value: this.#text({ text: value, known: (text) => headerSpans(name, text) }),
      }));
    return () => {
      const copy = body();
      const sized = (name: string): boolean => copy.length > 0 && /^content-length$/i.test(name);
      const text = formatHead({
        start: isRequest ? [first, open(), third] : [first, second, open()],
        headers: headers.map(({ name, value }) => ({
          name,
          value: sized(name) ? String(copy.length) : value(),
        })),
      });
      return { head: text, body: copy };
    };
  }

  of(content: Content): Later<Content> {
    if (content.kind === 'command') {
      const words = commandPassages(content.command).map((word) => this.#text(word));
      const output = this.#body(content.output);
      return () => ({ ...content, command: words.map((word) => word()), output: output() });
    }
    if (content.kind === 'file') {
      const name = this.#text({ text: content.name });
      const note = content.note === undefined ? undefined : this.#text({ text: content.note });
      const body = this.#body(content.body);
      return () => ({ ...content, name: name(), note: note?.(), body: body() });
    }
    const url = this.#text({ text: content.url });
    const request = this.#message(content.request, true);
    const response = content.response && this.#message(content.response, false);
    return () => ({ ...content, url: url(), request: request(), response: response?.() ?? null });
  }
}

async function scan(content: Content, options: MaskOptions = {}) {
  const parts = new Parts();
  const build = parts.of(content);
  const host =
    content.kind === 'http' ? /^\w+:\/\/(?:[^/]*@)?([^/?#]*)/.exec(content.url)?.[1] : '';
  const { texts, secrets } = await maskTogether(parts.passages, { ...options, host });
  parts.masked = texts;
  const kinds = secrets.map(({ kind }) => (kind === 'unreadable' ? 'too much to scan' : kind));
  return { copy: build(), secrets, holds: [...new Set([...kinds, ...parts.unscanned])] };
}

/** What keeps an item restricted, in words that hold no secret. Empty if nothing does. */
export const sensitiveParts = async (content: Content): Promise<string[]> =>
  (await scan(content)).holds;

export const secretsOf = async (content: Content): Promise<Secret[]> =>
  (await scan(content)).secrets;

/** Decoded and masked. People and models read items through `masker.ts`, which adds labels. */
export async function redactContent<Kind extends Content>(
  content: Kind,
  options: MaskOptions = {},
): Promise<Kind> {
  let { copy, holds } = await scan(content, options);
  for (let round = 1; round < MAX_ROUNDS && holds.length > 0; round++)
    ({ copy, holds } = await scan(copy, { label: options.label, own: options.own }));
  return copy as Kind;
}

export function contentOf({ id, content, locked }: Evidence): Content {
  if (content) return content;
  throw new InputError(
    locked
      ? `Evidence ${id} is past its date, and locked. "remit status" shows the dates.`
      : `Evidence ${id} is destroyed. Only its record is left.`,
  );
}
