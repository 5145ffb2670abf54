// How much of long bodies a sender may still have kept. A person, a browser or an agent does not use
// it up. A fuzzer soon does, and then only the start of each of its bodies is kept.

const MIB = 1024 * 1024;
const FULL = 64 * MIB;
const REGAINED_PER_MS = MIB / 30_000;
/** More than this share one allowance, so that a new User-Agent on each request gains nothing. */
const MAX_SENDERS = 4;
/** What a page loads. It may use half of the allowance, and the rest is left for pages. */
const ASSET =
  /\ncontent-type: *(?:image\/(?!svg)|font|video|audio|text\/css|\w+\/(?:x-)?javascript)/i;

interface Balance {
  left: number;
  at: number;
}

export class BodyAllowance {
  readonly #runs = new Map<number | undefined, Map<string, Balance>>();

  /** Takes `bytes` from what the sender of `requestHead` has left, if it has that much. */
  take(
    run: number | undefined,
    requestHead: string,
    responseHead: string,
    bytes: number,
    now: number,
  ): boolean {
    const senders = this.#runs.get(run) ?? new Map<string, Balance>();
    this.#runs.set(run, senders);
    // A browser's fetch metadata tells it from a tool that borrows its name.
    const name = /\nuser-agent:(.*)/i.exec(requestHead)?.[1] ?? '';
    const kind = /\nsec-fetch-mode:/i.test(requestHead) ? 'browser' : 'tool';
    const own = `${kind} ${name}`;
    const sender = senders.has(own) || senders.size < MAX_SENDERS ? own : kind;
    const { left, at } = senders.get(sender) ?? { left: FULL, at: now };
    const has = Math.min(FULL, left + (now - at) * REGAINED_PER_MS);
    const granted = has - bytes >= (ASSET.test(responseHead) ? FULL / 2 : 0);
    senders.set(sender, { left: granted ? has - bytes : has, at: now });
    return granted;
  }
}
