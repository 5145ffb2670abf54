// The common and combined formats of Apache, nginx and their kin:
//
//   [HOST[:PORT]] [FORWARDED,] CLIENT - USER [TIME] "REQUEST" STATUS BYTES ["REFERER" "AGENT" [FORWARDED]]
//
// The sender chooses the user name, request, referer and agent. Servers escape the quotes in them
// and nothing else can be relied on, so each field is found by a quote or from the line's start.
import type { LogLine } from './line.js';
import { addressesIn, addressIn, hostIn, numberIn, pathIn, timeIn } from './values.js';

const QUOTED = String.raw`[^"\\]*(?:\\.[^"\\]*)*`;
/** A few servers leave the quotes in a request as they came. */
const ENTRY = new RegExp(
  String.raw` \[([^[\]]{20,40})\] "(${QUOTED}|.{0,8192}?)" (\d{3}|-)(?= |$)(?: \S+ "${QUOTED}" "${QUOTED}" (.*))?`,
  's',
);
const REQUEST = /^([\w!#$%&'*+.^`|~-]+) +(\S+)/;
/** What Remit takes for HTTP. Anything else it relays as a stream, and records no method. */
const HTTP = /\sHTTP\/|^[A-Z]+\s+(?:\/|https?:\/\/)\S*\s*$/i;
/** Where X-Forwarded-For leads a line, a ` - ` in it makes the true sender look like the user name. */
const DISPLACED = /[,"] (.*)/;
const FORWARDED = /^(?:[\w-]+=)?(?:"(?:[^"\\]|\\.)*"|(?:\S+, )*\S+)/;
const REQUEST_TIME = /(?:^| )(?:rt|request_time)=(\S+)/;

/** The fields before the identity and the user name, which may hold spaces. */
function leadingFields(start: string): string[] {
  const end = `${start} `.indexOf(' - ');
  const fields = (end < 0 ? start : start.slice(0, end)).trim().split(/ +/);
  return end < 0 ? fields.slice(0, -2) : fields;
}

export function commonLine(text: string, number: number): LogLine | undefined {
  const entry = ENTRY.exec(text);
  if (!entry) return undefined;
  const [, stamp = '', request = '', status, extra = ''] = entry;
  const time = timeIn(stamp);
  const start = text.slice(0, entry.index);
  const fields = leadingFields(start);
  const peer = fields.pop();
  const client = peer === 'unix:' ? peer : addressIn(peer);
  if (client === undefined || Number.isNaN(time)) return undefined;

  const list = fields.findIndex((field) => field.startsWith('"') || field.endsWith(','));
  const before = list < 0 ? [] : fields.splice(list);
  const after = FORWARDED.exec(extra)?.[0].replace(/^[\w-]+=/, '') ?? '';
  const between = start.slice(start.indexOf(' - ') + 1, start.lastIndexOf(' - ') + 1);
  const displaced = DISPLACED.exec(between)?.[1] ?? '';
  const unparsed = Number(status) >= 400 && !HTTP.test(request);
  const [, method, target] = (!unparsed && REQUEST.exec(request)) || [];
  const seconds = numberIn(REQUEST_TIME.exec(extra.replace(/"[^"]*"/g, ''))?.[1]);
  return {
    number,
    time,
    kind: 'request',
    client,
    forwarded: addressesIn(`${before.join(' ')} ${displaced} ${after}`),
    ...hostIn(fields.at(-1)),
    method,
    path: pathIn(target),
    status: numberIn(status),
    ms: seconds === undefined ? undefined : Math.round(seconds * 1000),
  };
}
