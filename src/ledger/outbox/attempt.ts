// What one try at a channel came to. No error holds any part of a URL, a login or a reply's text.

export const TIMEOUT_MS = 10_000;
export const NO_ANSWER = `no answer in ${TIMEOUT_MS / 1000} seconds`;
export const UNVERIFIED =
  "the server's certificate did not verify. If it has a private CA, add the channel again with --ca FILE";

export interface Attempt {
  /** Null where the other end took it. */
  readonly error: string | null;
  /** The least wait before another try. Absent where that would not help. */
  readonly waitMs?: number | undefined;
  /** The channel is out of reach or says that it is down, so no other notice would do better. */
  readonly down?: boolean | undefined;
  /** The addresses that a mail server accepted. */
  readonly to?: readonly string[] | undefined;
}
