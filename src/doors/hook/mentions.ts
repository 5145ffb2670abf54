// What the input of a tool that Remit does not know seems to point at.
import { unusable } from './call.js';

const MAX_TARGETS = 100;
const MAX_PATHS = 1000;
const MAX_PATH_LENGTH = 4096;

const TARGET_KEY = /(?:^|_)(?:ur[il]|href|endpoint|host|hostname|domain|target|ip)s?$/;
const CODE_KEY = /(?:^|_)(?:command|cmd|script|code|function|expression)s?$/;
/** A lookahead, so that a URL inside another is found too. */
const URLS = /(?<![a-z])(?=([a-z][a-z\d+]{0,20}:\/\/\S{1,8192}))/gi;
const OPENING = '"\'`“‘«<([>';
const CLOSING = '"\'`”’»>)]<';

/** A URL up to the mate of the quote or bracket that stands before it. */
function enclosed(url: string, before = ' '): string {
  const mate = CLOSING[OPENING.indexOf(before)];
  // An IPv6 address has brackets of its own, and all before an @ may be a login.
  const from = /^[^/]*\/\/(?:\[[\da-f:.]+\]|[^/?#"]*@)/i.exec(url)?.[0].length;
  const end = mate === undefined ? -1 : url.indexOf(mate, from);
  return end < 0 ? url : url.slice(0, end).replace(/\\$/, '');
}

/** A target that is given whole, without the quotes around it. */
const bareTarget = (text: string): string =>
  /^\s*["'`“‘«<](\S+)["'`”’»>]\s*$/.exec(text)?.[1] ?? text;

export interface Mentions {
  readonly targets: string[];
  readonly paths: string[];
  /** It carries a command or a program, which could go anywhere. */
  readonly runsCode: boolean;
}

export function mentionsIn(input: object): Mentions {
  const [targets, paths] = [new Set<string>(), new Set<string>()];
  let [urls, runsCode] = [0, false];
  const note = (target: string): void => {
    if (++urls > MAX_TARGETS) throw unusable(`it names over ${MAX_TARGETS} targets`);
    targets.add(target);
  };
  const noteUrls = (text: string): void => {
    for (const { 1: url = '', index } of text.matchAll(URLS))
      note(enclosed(url, text[index - 1]).replace(/["'`)>,.;]{1,8}$/, ''));
  };
  for (const pending: [string, unknown][] = [['', input]]; pending.length > 0; ) {
    const [key, value] = pending.pop() as [string, unknown];
    if (Array.isArray(value)) for (const each of value) pending.push([key, each]);
    else if (typeof value === 'object' && value !== null) {
      for (const [name, each] of Object.entries(value)) {
        noteUrls(name);
        pending.push([name.replace(/(?<=[a-z])(?=[A-Z])|-/g, '_').toLowerCase(), each]);
      }
    } else if (typeof value === 'string' && value !== '') {
      runsCode ||= CODE_KEY.test(key);
      if (TARGET_KEY.test(key)) note(bareTarget(value));
      else noteUrls(value);
      if (value.length <= MAX_PATH_LENGTH && !value.includes('\n')) paths.add(value);
      if (paths.size > MAX_PATHS) throw unusable(`it has over ${MAX_PATHS} values`);
    }
  }
  return { targets: [...targets], paths: [...paths], runsCode };
}
