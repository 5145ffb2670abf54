// Sends what waits for one channel, and tries again where that may help.
import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Attempt } from '../../ledger/outbox/attempt.js';
import { readJson, type Settings, settingsIn } from '../../ledger/outbox/channels.js';
import type { Notice, Outbox } from '../../ledger/outbox/outbox.js';
import { post } from './webhook.js';

const BACKOFF_MS = [1000, 2000, 4000, 8000, 16_000, 32_000];
/** An older notice has one try at a channel that is up, so that a backlog holds up no new one for long. */
const RETRY_UNTIL_MS = 300_000;
/** How long a notice waits for a channel that is down. It is tried after the last backoff each time. */
const WAIT_FOR_CHANNEL_MS = 86_400_000;

export const tryOnce = async (settings: Settings, notice: Notice): Promise<Attempt> =>
  settings.mail
    ? (await import('./email.js')).mail(settings, settings.mail, notice)
    : post(settings, notice);

/** Sends all that waits, in order. It ends early if the channel is removed. */
export async function drain(outbox: Outbox, backoffMs = BACKOFF_MS): Promise<void> {
  for (let [path] = outbox.waiting(); path; [path] = outbox.waiting()) {
    const notice = readJson<Notice>(path);
    for (let tries = 1, faults = 0; notice; tries++) {
      const settings = settingsIn(outbox.folder);
      if (!settings) return;
      const { error, waitMs, down, to } = await tryOnce(settings, notice);
      const age = Date.now() - Date.parse(notice.subject.time);
      const backoff = down ? backoffMs[Math.min(tries, backoffMs.length) - 1] : backoffMs[faults++];
      if (
        waitMs === undefined ||
        backoff === undefined ||
        age > (down ? WAIT_FOR_CHANNEL_MS : RETRY_UNTIL_MS)
      ) {
        const told = error && tries > 1 ? `${error}, after ${tries} tries` : error;
        outbox.settle(settings, notice.subject, { error: told, to });
        break;
      }
      if (down) outbox.note({ down: error });
      await sleep(Math.max(backoff, waitMs));
    }
    rmSync(path, { force: true });
  }
}
