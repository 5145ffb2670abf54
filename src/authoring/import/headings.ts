// Tells a heading from an entry, by its form alone.
import { COMMENT, type Heading } from './outline.js';
import { kindOfName } from './spelling/assets.js';
import { describes, hostsIn, type Names, namesOf, withoutHosts } from './words.js';

/** One name, address, range or URL, as most lines are. */
const ONE_PLACE =
  /^(?:https?:\/\/\S+|[\w*-]+(?:\.[\w-]+)*\.[a-z]{2,}(?::\d+)?|\d+(?:\.\d+){3}(?:[:/]\d+)?)$/i;

/** Whether the text has a host, a numbered machine such as dc01, or an app's name. */
export const namesEntry = (text: string): boolean =>
  ONE_PLACE.test(text) ||
  /^[a-z][\w-]*\d$|█/i.test(text) ||
  hostsIn(text).length > 0 ||
  kindOfName(text) !== null;

const bare = (text: string): string => text.replace(/^[\s#*_[=-]+|[\s#*_\]=:：-]+$/g, '');

/** A Markdown heading, a comment, or words that are bold, in brackets or end in a colon. */
export function headingIn(line: string, level: number, markdown: boolean): Heading | null {
  const hashes = /^#{1,6}(?= )/.exec(line)?.[0].length ?? 0;
  if (hashes > (markdown ? 0 : 1)) return { text: bare(line), level: hashes };
  const comment = /^(?:[#;]+|\/\/(?= )|<!--(?=.*-->$))(.*?)(?:-->)?$/.exec(line)?.[1];
  const colon = /[:：][*_]*$/.test(line);
  if (comment !== undefined) return { text: bare(comment), level: colon ? COMMENT - 1 : COMMENT };
  if (colon && /[\p{L}\p{So}]/u.test(withoutHosts(line))) return { text: bare(line), level };
  const wrapped = /^(?:\*\*.*\*\*|\[.*\]|[=-]{2,} .*)$/.test(line);
  return wrapped && !namesEntry(bare(line)) ? { text: bare(line), level } : null;
}

/** Unknown words before a line's first host. They may speak for the lines below it too. */
export function leadOf(text: string, names: Names): string | null {
  if (!/[\s:：]/.test(text) || ONE_PLACE.test(text)) return null;
  const [host] = hostsIn(text);
  const lead = host
    ? bare(text.slice(0, Math.max(text.indexOf(host), 0)).replace(/[(<"]$/, ''))
    : '';
  if (!/\p{L}/u.test(lead) || /^(?:x|(?:(?:all|any) )?sub-?domains? (?:of|under))$/i.test(lead))
    return null;
  return describes(lead, new Set([...names, ...namesOf(text)])) ? null : lead;
}
