// Keeps a client's read timeout from counting the wait for its turn. While its request is held, it
// is sent one interim response (RFC 9110 section 15.2), a byte at a time, which ends as the request
// goes out. A script that reads a raw socket would take that for the target's answer, so it goes
// only to libraries that are known to skip it, and whose timeout starts again with each byte.
import type { Socket } from 'node:net';
import type { RequestHead } from './request-head.js';

const BEAT_MS = 400;
const OPENING = 'HTTP/1.1 100 Continue\r\nRemit-Waiting: .';
/** Clients limit the length of a header. This is over half an hour. */
const MAX_BEATS = 5000;

const KNOWN = /^user-agent: *(?:python-(?:requests|urllib3?)\/|wget\/|ruby$|java\/)/i;

const skipsInterim = ({ version, expectsContinue, upgrade, lines }: RequestHead): boolean =>
  version === 'HTTP/1.1' &&
  !expectsContinue &&
  upgrade === null &&
  lines.some((line) => KNOWN.test(line));

export const keepWaiting = <T>(client: Socket, head: RequestHead, turn: Promise<T>): Promise<T> =>
  skipsInterim(head) ? beatUntil(client, turn) : turn;

async function beatUntil<T>(client: Socket, turn: Promise<T>): Promise<T> {
  let beats = 0;
  const timer = setInterval(() => {
    if (client.writable && beats < MAX_BEATS) client.write(beats++ ? '.' : OPENING);
    else clearInterval(timer);
  }, BEAT_MS);
  try {
    return await turn;
  } finally {
    clearInterval(timer);
    if (beats > 0 && client.writable) client.write('\r\n\r\n');
  }
}
