// When the client's channels get a checkpoint. Gates only note that there was traffic. The channel's
// sender outlives them and keeps the time, and a meter in the store spaces out all machines' senders.

import type { Roe } from '../../policy/roe/schema.js';
import type { Ledger } from '../ledger.js';
import { type Channel, channelsOf, identityOf, type Settings } from './channels.js';
import type { CheckpointNews, Notice } from './outbox.js';

const MINUTE = 60_000;
/** One goes this often while traffic flows, and after it has been quiet, but never closer than `apart`. */
export const PACE = { every: 15 * MINUTE, quiet: MINUTE, apart: 5 * MINUTE };

/** When traffic that no checkpoint covers is due for one. */
export const dueAt = (lastSent: number, lastTraffic: number, pace = PACE): number =>
  Math.max(lastSent + pace.apart, Math.min(lastSent + pace.every, lastTraffic + pace.quiet));

export const checkpointChannels = (privateFolder: string): (Channel & { settings: Settings })[] =>
  channelsOf(privateFolder).flatMap(({ settings, ...channel }) =>
    settings?.on.includes('checkpoints') ? [{ ...channel, settings }] : [],
  );

/** The meter that holds when a recipient last got one. Its name gives away nothing of the URL. */
export const sentMeter = ({ keys }: Ledger, settings: Settings): string => {
  const recipient = settings.mail?.to.toSorted().join() ?? identityOf(settings);
  return `checkpoint sent ${keys.signer.derive(`channel ${recipient}`).toString('hex', 0, 12)}`;
};

export const engagementId = ({ control }: Ledger): string | null =>
  control.findLast((record) => record.type === 'authorization')?.engagement_id ?? null;

export async function checkpointNotice(
  ledger: Ledger,
  occasion: CheckpointNews['occasion'],
): Promise<Notice> {
  const note = await ledger.checkpoint();
  const [index, time] = [Number(note.split('\n')[1]) - 1, new Date().toISOString()];
  const subject = { type: 'checkpoint', index, time, occasion, note } as const;
  return { engagement: engagementId(ledger), subject };
}

function reaches({ url, mail }: Settings, recipient: string): boolean {
  if (mail) return mail.to.some((address) => address.toLowerCase() === recipient);
  const { protocol, host, hostname, origin } = new URL(url);
  return [hostname, host, origin, `${protocol}//${hostname}`].includes(
    recipient.replace(/\/$/, ''),
  );
}

/** Those in the ROE's `checkpoints_to` to whom no channel of this machine sends them. */
export function unreached(
  { checkpoints_to: recipients = [] }: Roe,
  privateFolder: string,
): string[] {
  const channels = recipients.length > 0 ? checkpointChannels(privateFolder) : [];
  return recipients.filter((each) => !channels.some(({ settings }) => reaches(settings, each)));
}
