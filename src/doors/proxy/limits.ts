// Every limit of the proxy and of the connections that the sandbox hands to it.

export const MAX_REQUEST_HEAD = 64 * 1024;
export const MAX_RESPONSE_HEAD = 256 * 1024;
/** A chunk's size line, or one trailer. */
export const MAX_LINE = 8 * 1024;
export const MAX_TRAILERS = 100;
export const MAX_CLIENT_HELLO = 64 * 1024;
/** Reading from a socket pauses while this much is waiting to be relayed. */
export const READ_AHEAD = 64 * 1024;
/** With secrets, a body of up to this length is read whole, so that its new length can be stated. */
export const MAX_GATHERED = 1024 * 1024;
/** With secrets, a WebSocket message is read whole too. */
export const MAX_MESSAGE = 16 * 1024 * 1024;
/** Open connections, at the proxy or in one sandbox. */
export const MAX_CLIENTS = 8192;
/** Of those at the proxy, how many may have yet to log in. */
export const MAX_STRANGERS = 1024;

/** For a request head, TLS handshake or SOCKS greeting to finish once it has begun. */
export const HANDSHAKE_MS = 30_000;
/** For a connection with no request, a tunnel where nobody has spoken, or a body that is not read. */
export const IDLE_MS = 300_000;
/** A request holds a slot, so its body may fall only this far behind this pace. */
export const BODY_PACE = { bytesPerSecond: 500, behindMs: 30_000 } as const;
/** For a first line that could be HTTP to end, before the bytes are taken to be something else. */
export const FIRST_LINE_MS = 300;
/** Past the way there and back, for a target to say that it does not accept a client's certificate. */
export const VERDICT_MS = 100;
/** A tool that leaves after this long a wait for the request rate has given up. */
export const PATIENCE_MS = 1000;
/** For a client to read the last response before its connection is dropped. */
export const LINGER_MS = 2000;
/** A tool that closes its side this soon after a request still wants the answer. */
export const HALF_CLOSE_MS = 100;
/** For a target to say anything once the tool has closed its side, or has given up. */
export const LAST_WORD_MS = { halfClosed: 30_000, givenUp: 1000 } as const;

/** Streams open at once on an HTTP/2 connection, unless the target allows fewer. */
export const MAX_STREAMS = 256;
/** Fields in one HTTP/2 head or set of trailers. */
export const MAX_FIELDS = 2000;
/** How much of a body may wait to be relayed. Some servers fail on a body that exactly fills it. */
export const STREAM_WINDOW = 500_009;
export const CONNECTION_WINDOW = 16 * STREAM_WINDOW;
