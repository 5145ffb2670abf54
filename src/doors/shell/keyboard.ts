// Puts a question to the person at the real terminal. Nothing in the sandbox holds that terminal, so
// nothing there can type the answer. It can only have printed, before the question, what hides text
// or what makes the terminal send a report of its own.
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { printable } from '../../base/text.js';
import * as tty from '../sandbox/tty.js';

const POLL_MS = 10;
/** A key counts only after this much silence, so it was typed at the question and not ahead of it. */
const QUIET_MS = 300;
const [ESCAPE, CTRL_C] = [0x1b, 0x03];

/**
 * Ends an open control string, and puts back the plain character set, attributes, line wrapping,
 * painting and scrolling region. Then clears all below the cursor.
 */
const PLAIN = '\x18\x1b\\\x0f\x1b(B\x1b[0m\x1b[?7h\x1b[?2026l\x1b7\x1b[r\x1b8\x1b[J';
/** Black on yellow, by value, since a tool can change what the palette's colours look like. */
const marked = (text: string): string =>
  `\x1b[38;2;0;0;0m\x1b[48;2;255;215;0m${printable(text)}\x1b[0m`;

/**
 * A tool could ask a question of its own, and time this one to catch the answer. It never sees the
 * screen, so it cannot know which of these to ask for. None is a likely answer, or looks like another.
 */
const UNLIKELY_KEYS = 'bdfghjkmptuvwxz3456789';
export const unlikelyKey = (): string => UNLIKELY_KEYS.charAt(randomInt(UNLIKELY_KEYS.length));

export type Answer = 'yes' | 'no' | 'interrupt' | 'withdrawn';

/** The terminal must have been lent. `withdrawn` says when no answer is wanted any more. */
export async function askAtKeyboard(
  fd: number,
  lines: readonly string[],
  question: string,
  yes: string,
  withdrawn: () => boolean,
): Promise<Answer> {
  const show = (text: string): Promise<unknown> => tty.writeAll(fd, Buffer.from(text));
  while (tty.inBackground(fd) && !withdrawn()) await sleep(POLL_MS);
  const found = tty.modesOf(fd);
  if (!found || withdrawn()) return 'withdrawn';
  const modes = tty.withFlags(found, false, tty.ICANON, tty.ECHO, tty.ISIG);
  modes[tty.KEY.minimum] = 1;
  tty.setModes(fd, modes);
  await show(PLAIN + lines.map((line) => `${marked(line)}\n`).join(''));

  let answer: Answer | null = null;
  for (let [heard, asked] = [performance.now(), false]; !answer; await sleep(POLL_MS)) {
    const keys = tty.readWaiting(fd);
    const quiet = performance.now() - heard >= QUIET_MS;
    if (withdrawn() || !tty.modesOf(fd)) answer = 'withdrawn';
    else if (keys?.[0] === CTRL_C) answer = 'interrupt';
    // A terminal's report starts with an escape, and may end in any letter.
    else if (keys && (!quiet || !asked || keys[0] === ESCAPE)) heard = performance.now();
    else if (keys) answer = keys.toString().trimEnd().toLowerCase() === yes ? 'yes' : 'no';
    else if (quiet && !asked) {
      asked = true;
      await show(`${marked(`${question} Press ${yes}, or any other key for no.`)} `);
    }
  }
  await show(`${{ yes: 'Yes.', withdrawn: 'No longer asked.' }[answer as string] ?? 'No.'}\n`);
  tty.setModes(fd, found);
  return answer;
}
