// Logs whose fields have names: W3C extended (IIS, CloudFront) and Zeek's conn.log. The names come
// from a `#Fields` line, or from the keys of a line of JSON.
import type { LogLine } from './line.js';
import { addressesIn, addressIn, hostIn, numberIn, pathIn, timeIn } from './values.js';

/** A line's values by their names in lower case. Fields that are empty or `-` are left out. */
export type Row = ReadonlyMap<string, string>;

const FORWARDED = ['x-forwarded-for', 'cs(x-forwarded-for)', 'x_forwarded_for'];
const FIELD = /"(?:[^"]|"")*"(?= |$)|[^ ]+/g;

function rowOf(names: readonly string[], values: readonly unknown[]): Row {
  const row = new Map<string, string>();
  names.forEach((name, at) => {
    const value = values[at];
    if (typeof value !== 'string' && typeof value !== 'number') return;
    const text = String(value).replace(/^"(.*)"$/, '$1');
    if (text !== '' && text !== '-') row.set(name, text);
  });
  return row;
}

/** A line with more or fewer values than names has no row, since any of them may be misplaced. */
export function tableRow(text: string, names: readonly string[]): Row | undefined {
  // IIS writes a sender's quotes as they came, so quotes count only where plain splitting fails.
  const plain = text.split(text.includes('\t') ? '\t' : / +/);
  const values = plain.length === names.length ? plain : text.match(FIELD);
  return values?.length === names.length ? rowOf(names, values) : undefined;
}

export function jsonRow(text: string): Row | undefined {
  try {
    const object = JSON.parse(text);
    const names = Object.keys(object).map((name) => name.toLowerCase());
    return rowOf(names, Object.values(object));
  } catch {
    return undefined;
  }
}

/** W3C times are in UTC, and say when the request ended. */
export function w3cLine(row: Row, number: number): LogLine | undefined {
  const time = timeIn(`${row.get('date')}T${row.get('time')}Z`);
  const client = addressIn(row.get('c-ip'));
  if (client === undefined || Number.isNaN(time)) return undefined;
  // CloudFront's cs(Host) is the distribution's own name, whichever name was asked for.
  const { host, port } = hostIn(
    row.get('x-host-header') ?? row.get('cs-host') ?? row.get('cs(host)'),
  );
  // IIS counts whole milliseconds. The standard and CloudFront count seconds, with a fraction.
  const taken = numberIn(row.get('time-taken'));
  const unit = row.has('x-edge-location') || row.get('time-taken')?.includes('.') ? 1000 : 1;
  return {
    number,
    time,
    kind: 'request',
    client,
    forwarded: addressesIn(FORWARDED.map((name) => row.get(name)).find(Boolean)),
    host,
    address: addressIn(row.get('s-ip')),
    port: numberIn(row.get('s-port')) ?? port,
    method: row.get('cs-method'),
    path: pathIn(row.get('cs-uri-stem') ?? row.get('cs-uri')),
    status: numberIn(row.get('sc-status')),
    ms: taken === undefined ? undefined : Math.round(taken * unit),
  };
}

/** Zeek writes seconds, milliseconds or ISO 8601, and says when the connection started. */
function zeekTime(text = ''): number {
  const count = numberIn(text);
  if (count === undefined) return timeIn(text);
  return count >= 1e13 ? Number.NaN : Math.floor(count < 1e11 ? count * 1000 : count);
}

export function zeekLine(row: Row, number: number): LogLine | undefined {
  const id = (name: string) => row.get(`id.${name}`) ?? row.get(`id_${name}`);
  const time = zeekTime(row.get('ts'));
  const [client, address] = [addressIn(id('orig_h')), addressIn(id('resp_h'))];
  const protocol = row.get('proto');
  // Zeek's other logs have the same addresses, and several lines for one connection.
  if (!row.has('conn_state') || !client || !address || Number.isNaN(time)) return undefined;
  if (protocol !== 'tcp' && protocol !== 'udp' && protocol !== 'icmp') return undefined;
  const history = row.get('history');
  const began = history ? history.includes('S') : row.get('conn_state') !== 'OTH';
  return {
    number,
    time,
    kind: 'connection',
    client,
    address,
    port: protocol === 'icmp' ? undefined : numberIn(id('resp_p')),
    protocol: protocol === 'tcp' ? undefined : protocol,
    clientPort: numberIn(id('orig_p')),
    unanswered: (protocol === 'tcp' && row.get('conn_state') === 'S0') || undefined,
    midstream: (protocol === 'tcp' && !began) || undefined,
  };
}
