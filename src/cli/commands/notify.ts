// No message here repeats an argument: a URL, which is a secret, may have been typed in any place.
import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { requireEngagement, withLedger } from '../../ledger/open.js';
import {
  type Channel,
  channelsOf,
  isLoopback,
  removeChannel,
  type Settings,
  saveChannel,
} from '../../ledger/outbox/channels.js';
import { engagementId } from '../../ledger/outbox/checkpoints.js';
import { deliveryOf, Outbox } from '../../ledger/outbox/outbox.js';
import { type ChannelFlags, channelSettings } from '../channel-settings.js';
import type { Common } from '../options.js';
import { EXIT, print, printJson, tell } from '../output.js';

const NONE = 'No channel is set. Add one with "remit notify add URL".';
const DAMAGED = 'its settings cannot be read. Remove it, and add it again';

function privateFolder(flags: Common): string {
  const engagement = findEngagement(flags.engagement);
  requireEngagement(engagement);
  return engagement.private;
}

function chosen(flags: Common, id: string | undefined): Channel[] {
  const all = channelsOf(privateFolder(flags));
  if (all.length === 0) throw new InputError(NONE);
  const found = all.filter(
    (each) => id === undefined || id === each.id || id === each.settings?.url,
  );
  if (found.length > 0) return found;
  throw new InputError(`No channel has that ID. There are: ${all.map(({ id }) => id).join(', ')}.`);
}

/** All of a channel's settings that are no secret. */
const shown = (settings: Settings | null) => ({
  format: settings?.format ?? null,
  on: settings?.on ?? [],
  min_severity: settings?.min_severity ?? null,
  to: settings?.mail?.to ?? null,
});

const audience = ({ on, min_severity: least, to }: ReturnType<typeof shown>): string =>
  `${on.join(',')}${least === 'low' ? '' : ` from ${least} up`}${to ? ` to ${to.join(', ')}` : ''}`;

function warnIfReadable(settings: Settings): void {
  const url = new URL(settings.url);
  if (isLoopback(url)) return;
  if (url.protocol === 'http:')
    tell('Over http://, the URL and each message can be read on the way. Prefer https://.');
  if (url.protocol === 'smtp:' && !url.username && !settings.ca)
    tell('With no login, smtp:// encrypts only if the server offers it. Prefer smtps://.');
}

export async function add(flags: Common & ChannelFlags, text: string): Promise<number> {
  const folder = privateFolder(flags);
  const settings = await channelSettings(flags, text);
  const id = saveChannel(folder, settings);
  warnIfReadable(settings);
  if (flags.json) printJson({ id, ...shown(settings) });
  else
    print(
      `Channel ${id} (${settings.format}) sends ${audience(shown(settings))}. Try it: remit notify test`,
    );
  return EXIT.yes;
}

export function list(flags: Common): number {
  const all = channelsOf(privateFolder(flags)).map(({ id, folder, settings }) => {
    const outbox = new Outbox(folder);
    const [waiting, unrecorded] = [outbox.waiting().length, outbox.unrecorded().length];
    if (settings && (waiting + unrecorded > 0 || outbox.lastTraffic !== null)) outbox.wake();
    return { id, ...shown(settings), waiting, unrecorded, ...outbox.outcomes };
  });
  if (flags.json) printJson(all);
  else if (all.length === 0) print(NONE);
  else {
    const width = Math.max(5, ...all.map(({ format }) => format?.length ?? 0));
    for (const each of all) {
      const { id, format, sent, waiting, unrecorded, failed, last_failure: last } = each;
      const counts = `${sent} sent, ${waiting} waiting, ${failed} failed`;
      print(
        format
          ? `${id}  ${format.padEnd(width)}  ${audience(each)}  ${counts}`
          : `${id}  ${DAMAGED}.`,
      );
      if (each.down) print(`  DOWN: ${each.down}. What waits is tried again for a day.`);
      if (last)
        print(`  FAILED ${last.time}: ${last.event} (record ${last.record}): ${last.error}`);
      if (unrecorded > 0) print(`  ${unrecorded} of these are not yet in the ledger.`);
    }
  }
  return EXIT.yes;
}

export function remove(flags: Common, id: string): number {
  for (const channel of chosen(flags, id)) {
    removeChannel(channel);
    print(`Removed channel ${channel.id}.`);
  }
  return EXIT.yes;
}

export async function test(flags: Common, id?: string): Promise<number> {
  const channels = chosen(flags, id);
  const { tryOnce } = await import('../../monitor/notify/delivery.js');
  const { recordDeliveries } = await import('../../monitor/notify/receipts.js');
  const subject = { type: 'test', index: null, time: new Date().toISOString() } as const;
  const results = await withLedger(findEngagement(flags.engagement), (ledger) => {
    const notice = { engagement: engagementId(ledger), subject };
    return Promise.all(
      channels.map(async ({ id, settings }) => {
        if (!settings) return { id, delivered: false, error: DAMAGED };
        const attempt = await tryOnce(settings, notice);
        await recordDeliveries(ledger, [deliveryOf(id, settings, null, attempt)]);
        return { id, delivered: !attempt.error, error: attempt.error };
      }),
    );
  });
  if (flags.json) printJson(results);
  else
    print(...results.map(({ id, error }) => `${id}  ${error ? `FAILED: ${error}` : 'delivered'}`));
  return results.every(({ delivered }) => delivered) ? EXIT.yes : EXIT.no;
}
