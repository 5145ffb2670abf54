// Secrets in the value of a header.
import { isBlank, kindOfHeader, kindOfName } from '../../../base/secrets/names.js';
import { lastGroup, type Span, shifted, spanOf } from '../../../base/secrets/span.js';
import { isPlain } from './proof.js';

const SCHEME = /^(?:basic|bearer|digest|negotiate|ntlm|token|oauth|apikey|aws4-hmac-sha256) +/i;
const ATTRIBUTE =
  /^\s*(?:(?:path|domain|expires|max-age|samesite|priority)=|(?:secure|httponly|partitioned)\s*$)/i;

function cookieSpans(value: string, setting: boolean): Span[] {
  const spans: Span[] = [];
  for (const { 0: pair, index } of value.matchAll(/[^;]+/g)) {
    if (setting && index > 0 && ATTRIBUTE.test(pair)) continue;
    // A bare base64 value has an "=" too, at its end.
    const from = /^ *(?! )(?:[^=]+=(?=[^=])|[\w.-]{1,12}=$)?/.exec(pair)?.[0].length ?? 0;
    const [name, held] = [pair.slice(0, from).trim().slice(0, -1), pair.slice(from)];
    if (!name || /^[kpt]$/.test(name) || kindOfName(name) || !isPlain(name, held))
      spans.push(spanOf(index + from, held, 'cookie'));
  }
  return spans;
}

export function headerSpans(name: string, value: string): Span[] {
  const kind = kindOfHeader(name);
  if (!kind || isBlank(value) || (kind === 'unknown value' && isPlain(name, value))) return [];
  if (kind === 'cookie' && /cookie/i.test(name)) return cookieSpans(value, /^set/i.test(name));
  const from = SCHEME.exec(value)?.[0].length ?? 0;
  return [spanOf(from, value.slice(from), kind)];
}

/** For `Name: value`, as a command line gives it. */
export function headerLineSpans(line: string): Span[] {
  const match = /^([\w-]{1,128}):[ \t]*(.*)$/s.exec(line);
  if (!match) return [spanOf(0, line, 'unknown value')];
  const [, name = '', value = ''] = match;
  return shifted(headerSpans(name, value), line.length - value.length);
}

const START_LINE = /^(?:[<>] )?(?:HTTP\/[\d.]+ \d{3}|[A-Z]{3,12} \S+ HTTP\/\d)/;

/** The headers of HTTP messages that a text quotes, as the output of `curl -v` does. */
export function* quotedHeaderSpans(text: string): Generator<Span> {
  if (!text.includes('HTTP/')) return;
  let inHead = false;
  for (const { 0: line, index } of text.matchAll(/[^\n]*\n?/g)) {
    const header = inHead && /^(?:[<>] | {2})?([\w-]{1,128}):[ \t]*([^\r\n]*)/.exec(line);
    if (header) {
      const { start } = lastGroup(header, 'unknown value');
      yield* shifted(headerSpans(header[1] as string, header[2] as string), index + start);
    } else inHead = START_LINE.test(line) || (inHead && /^[*{}] /.test(line));
  }
}
