import { DOMParser, type Element } from '@xmldom/xmldom';
import { InputError, messageOf } from './errors.js';

const MAX_DEPTH = 32;
const MAX_ELEMENTS = 200_000;

/** Gives the root element. `fix` ends each refusal. */
export function parseXml(name: string, text: string, fix: string): Element {
  const refuse = (why: string): never => {
    throw new InputError(`${name} ${why}. ${fix}`);
  };
  if (/<!(?:DOCTYPE|ENTITY)/i.test(text)) refuse('declares a DOCTYPE or entity, which is not read');
  let [depth, count] = [0, 0];
  const tags =
    /<!--.*?(?:-->|$)|<!\[CDATA\[.*?(?:\]\]>|$)|<[^?!<](?:[^<>"']|"[^<"]*"|'[^<']*')*>?/gs;
  for (const [tag] of text.matchAll(tags)) {
    if (tag[1] === '/') depth--;
    else if (tag[1] !== '!' && !tag.endsWith('/>')) depth++;
    if (depth > MAX_DEPTH) refuse(`is nested more than ${MAX_DEPTH} deep`);
    if (tag[1] !== '/' && ++count > MAX_ELEMENTS) refuse(`has over ${MAX_ELEMENTS} elements`);
  }
  let fault: string | undefined;
  const onError = (_level: string, message: string): never => {
    fault ??= message;
    throw new Error(message);
  };
  try {
    const { documentElement } = new DOMParser({ onError }).parseFromString(
      text.trimStart(),
      'text/xml',
    );
    return documentElement as Element;
  } catch (error) {
    return refuse(`is not well-formed XML (${(fault ?? messageOf(error)).slice(0, 200)})`);
  }
}
