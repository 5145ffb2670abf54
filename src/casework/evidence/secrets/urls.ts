// Secrets in URLs: the user and password, values in the query and fragment, and tokens in the path.
import { isBlank, kindOfField, kindOfName, wordsOf } from '../../../base/secrets/names.js';
import {
  lastGroup,
  percentDecoded,
  type SecretKind,
  type Span,
  spanOf,
} from '../../../base/secrets/span.js';
import { isObjectId } from './proof.js';

const USERINFO = /:\\?\/\\?\/([^\s/"<>]+)(?=@)/g;
/** `user:password@host` without a scheme, as SMB and database tools take it. */
const LOGIN = /(?<![^\s"'=])(?!mailto:)[\w./\\-]{1,80}:(?!\/\/)([^\s"']{1,200})(?=@[\w[])/g;
/** A password with a "/" that nobody encoded. */
const RAW_USERINFO = /:\/\/([\w.%-]{1,80}:(?!\d{1,5}[/?#])[^\s"<>]{1,200})(?=@)/g;
const URL_LIKE = /(?:(?<=:)\/\/|(?<![^\s"'=(`])(?:[\w.:-]{1,260})?[/?])[^\s"<>`]*/g;
/** A link whose ID or code is all that is needed to act. */
const TELLING_PATH =
  /(?:^|[/_-])(?:reset|recover|invit(?:e|ation)s?|verify|confirm|activate|magic|unsubscribe|(?:web)?hooks?|shared?s?|callback|sso|sessions)(?![a-z])/i;
const NAMES_OBJECT = /(?:^| )(?:id|ref|no|number|sku|user|username|file|filename|v|version)$/;

/** Of a value whose name tells nothing: whether its path or its own shape speaks for a secret. */
function kindOfValue(name: string, value: string, telling: boolean): SecretKind | null {
  const opaque = /^[\w+=.~-][\w+/=.~-]{5,}$/.test(value);
  if (opaque && telling && name) return 'token';
  if (/^[kpt]$/.test(name) && !/^\d{0,3}$/.test(value)) return 'unknown value';
  if (/^[^qsv]$/.test(name) && /^(?!https?:)\w\S{5}/.test(value)) return 'unknown value';
  if (!opaque || (name && isObjectId(value))) return null;
  if (value.length < 20 && NAMES_OBJECT.test(wordsOf(name))) return null;
  if (value.split(/[+/]/).some(isToken)) return 'token';
  return /^(?=.*\d)(?=.*[a-z])[\w-]+$/i.test(value) && name ? 'unknown value' : null;
}

function* querySpans(query: string, at: number, path: string): Generator<Span> {
  const telling = TELLING_PATH.test(path);
  for (const { 0: pair, index } of query.matchAll(/[^?&#]+/g)) {
    const from = pair.search(/=[^=]/) + 1;
    const name = pair.slice(0, Math.max(0, from - 1)).slice(-80);
    const value = pair.slice(from).replace(/'[,;)]?$/, '');
    const plain = percentDecoded(value);
    const kind = kindOfField(name, plain) ?? kindOfValue(name, plain, telling);
    if (kind && !isBlank(value)) yield spanOf(at + index + from, value, kind);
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
  const acts = TELLING_PATH.test(path);
  let previous = '';
  for (const { 0: segment, index } of path.matchAll(/[^/;']+/g)) {
    const telling = TELLING_PATH.test(previous) || kindOfName(previous.slice(-80)) !== null;
    const follows =
      telling && segment.length >= 6 && !/^[a-z]{1,12}(?:[-_.][a-z]{1,12})?$/.test(segment);
    const word = percentDecoded(segment);
    const isId = previous.length > 2 && isObjectId(word) && !acts;
    const stays = isId || /[\s'"<>]|\.\.[/\\]|\.(?:js|css|woff2?)$/.test(word);
    if (follows || (!stays && isToken(word))) yield spanOf(at + index, segment, 'token');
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
    yield* querySpans(url.slice(queryAt), index + queryAt, url.slice(pathAt, queryAt));
  }
}
