// What the readers make of the client's own logs, whatever their format.

/** One request of an access log, or one connection of a connection log. */
export interface LogLine {
  /** Its line number in the file, from 1. */
  readonly number: number;
  /** Milliseconds since 1970, by the clock of whatever wrote the log, with its zone applied. */
  readonly time: number;
  readonly kind: 'request' | 'connection';
  /** The address that it came from, as the log spells it, without brackets or a port. */
  readonly client: string;
  /** The addresses of an X-Forwarded-For field, where the log has one. */
  readonly forwarded?: readonly string[] | undefined;
  /** The name that was asked for, in lower case and without a port. */
  readonly host?: string | undefined;
  /** The server's address. */
  readonly address?: string | undefined;
  /** The server's port. */
  readonly port?: number | undefined;
  /** For a connection: the port that it came from, and whether nothing answered its SYN. */
  readonly clientPort?: number | undefined;
  readonly unanswered?: true | undefined;
  /** The sensor saw no SYN, as when it logs a connection again after a long silence. */
  readonly midstream?: true | undefined;
  /** Absent for TCP. */
  readonly protocol?: 'udp' | 'icmp' | undefined;
  /** Absent for a connection, and where the server could not read a request line. */
  readonly method?: string | undefined;
  /** As it was logged, without the query. */
  readonly path?: string | undefined;
  readonly status?: number | undefined;
  /** How long the request took, where the log says so and `time` is when it ended. */
  readonly ms?: number | undefined;
}

/** Some lines of a log, in the file's order. */
export interface LogPage {
  readonly lines: readonly LogLine[];
  /** Lines that are neither entries nor comments. One may still hold the tester's address. */
  readonly unread: readonly { readonly number: number; readonly text: string }[];
}

/** A log, to be read once. A file in no known format throws an `InputError`. */
export interface Log {
  /** What to call it in a message. */
  readonly name: string;
  readonly pages: AsyncIterable<LogPage>;
}
