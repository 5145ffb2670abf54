// The start line and headers of an HTTP message.

export interface Header {
  readonly name: string;
  readonly value: string;
}

export interface Head {
  /** The method, target and version; or the version, status and reason. */
  readonly start: readonly [string, string, string];
  readonly headers: readonly Header[];
}

/** It reads anything. A line with no name is the value of a header called `Unnamed`. */
export function parseHead(head: string): Head {
  const [first = '', ...lines] = head.replace(/\r?\n[ \t]+/g, ' ').split(/\r?\n/);
  const [one = '', two = '', ...rest] = first.split(' ');
  const headers = lines.filter(Boolean).map((line) => {
    const [, name = 'Unnamed', value = line] = /^([^\s:]+):(.*)$/s.exec(line) ?? [];
    return { name, value: value.trim() };
  });
  return { start: [one, two, rest.join(' ')], headers };
}

export const formatHead = ({ start, headers }: Head): string =>
  [start.join(' '), ...headers.map(({ name, value }) => `${name}: ${value}`), '', ''].join('\r\n');

export const headerValues = ({ headers }: Head, wanted: string): string[] =>
  headers.filter(({ name }) => name.toLowerCase() === wanted).map(({ value }) => value);

/** Of names and values in turn, as Node gives them. */
export const rawHead = (start: string, headers: readonly string[]): string =>
  `${start}\r\n${headers.map((part, at) => part + (at % 2 ? '\r\n' : ': ')).join('')}\r\n`;
/** The same, as pairs. */
export const headerPairs = (headers: readonly string[]): [string, string][] =>
  headers.flatMap((name, at) => (at % 2 ? [] : [[name, headers[at + 1] as string]]));
