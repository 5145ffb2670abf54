// Secrets in URLs: the user and password, values in the query and fragment, and tokens in the path.
import { isBlank, kindOfName } from '../../../base/secrets/names.js';
import { lastGroup, percentDecoded, type Span, spanOf } from '../../../base/secrets/span.js';

const USERINFO = /:\\?\/\\?\/([^\s/"<>]+)(?=@)/g;
/** `user:password@host` without a scheme, as SMB and database tools take it. */
const LOGIN = /(?<![^\s"'=])(?!mailto:)[\w./\\-]{1,80}:(?!\/\/)([^\s"']{1,200})(?=@[\w[])/g;
/** A password with a "/" that nobody encoded. */
const RAW_USERINFO = /:\/\/([\w.%-]{1,80}:(?!\d{1,5}[/?#])[^\s"<>]{1,200})(?=@)/g;
const URL_LIKE = /(?:(?<=:)\/\/|(?<![^\s"'=(`])(?:[\w.:-]{1,260})?[/?])[^\s"<>`]*/g;
const AFTER_TELLING =
  /^(?:reset|invite|invitation|verify|confirm|activate|magic|unsubscribe|webhooks?)$/i;

/** A small number, or the opening of markup, a traversal or a broken quote: the proof itself. */
const PLAIN_VALUE = /^(?:-?\d{1,5}'?$|\d{0,5}["'>]{0,3}<[a-z]+[ >/]|\.\.\/\.\.\/|\d{0,5}'\)?[ +])/i;

function* querySpans(query: string, at: number): Generator<Span> {
  for (const { 0: pair, index } of query.matchAll(/[^?&#]+/g)) {
    const from = pair.search(/=[^=]/) + 1;
    const name = pair.slice(0, Math.max(0, from - 1));
    const value = pair.slice(from).replace(/'[,;)]?$/, '');
    const kind = /^(?:code|p)$/.test(name) ? 'token' : kindOfName(name.slice(-80));
    const isFlag =
      from === 0 && (query[index - 1] === '#' ? !isToken(value) : /^[a-z_]{1,12}=?$/i.test(value));
    if (isFlag || isBlank(value) || (!kind && PLAIN_VALUE.test(percentDecoded(value)))) continue;
    yield spanOf(at + index + from, value, kind ?? 'unknown value');
  }
}

/** Whether a part of a path is other than words, numbers and versions. */
function isToken(segment: string): boolean {
  if (segment.length < 8) return false;
  if (/[\da-f]{8}-[\da-f]{4}-/i.test(segment)) return true;
  const coded = segment.length >= 12 && /[A-Z]{2}/.test(segment) && /\d/.test(segment);
  if (coded && !/^(?:CVE|GHSA|RHSA|USN|DSA)-/.test(segment)) return true;
  return segment.split(/[-_.~,]/).some((word) => {
    const changes = word.match(/\d(?=[a-z])|[a-z](?=\d)/gi)?.length ?? 0;
    const humps = word.match(/[a-z][A-Z]/g)?.length ?? 0;
    const long = word.length >= 24 || (word.length >= 12 && /\d/.test(word));
    return (
      long || (word.length >= 6 && changes >= 2) || (word.length >= 8 && humps * 4 > word.length)
    );
  });
}

function* pathSpans(path: string, at: number): Generator<Span> {
  let previous = '';
  for (const { 0: segment, index } of path.matchAll(/[^/;']+/g)) {
    const telling = AFTER_TELLING.test(previous) || kindOfName(previous.slice(-80)) !== null;
    const follows =
      telling && segment.length >= 6 && !/^[a-z]{1,12}(?:[-_.][a-z]{1,12})?$/.test(segment);
    if (follows || isToken(percentDecoded(segment))) yield spanOf(at + index, segment, 'token');
    previous = segment;
  }
}

export function* urlSpans(text: string): Generator<Span> {
  if (text.includes('@')) {
    for (const pattern of [USERINFO, RAW_USERINFO, LOGIN]) {
      for (const match of text.matchAll(pattern)) yield lastGroup(match, 'credential');
    }
  }
  for (const { 0: url, index } of text.matchAll(URL_LIKE)) {
    if (url.startsWith('CVSS:')) continue;
    const pathAt = /^(?:(?:[\w.:-]*:)?\/\/)?[^/?#]*/.exec(url)?.[0].length ?? 0;
    const queryAt = url.search(/[?#]|$/);
    yield* pathSpans(url.slice(pathAt, queryAt), index + pathAt);
    yield* querySpans(url.slice(queryAt), index + queryAt);
  }
}
