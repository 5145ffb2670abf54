import type { Engagement } from '../base/engagement.js';
import { messageOf } from '../base/errors.js';
import { Fenced } from '../ledger/fence.js';
import { describeStore } from '../ledger/location.js';
import { fileFix } from '../ledger/messages.js';
import { stopFile } from './stop-file.js';

const held = (engagement: Engagement): string =>
  `${stopFile(engagement)} now stops every gate that uses this folder.`;

/** What a stop says when the store is slow or broken. */
export const stopSays = {
  waiting: (engagement: Engagement): string =>
    `NOT RECORDED YET: the store is locked or slow. ${held(engagement)} Still trying.`,
  waitingUnstopped: 'NOT STOPPED YET: the store is locked or slow. Still trying.',
  unrecorded: (folder: string, error: unknown): string =>
    error instanceof Fenced
      ? `NOT STOPPED. ${error.message}`
      : [
          `NOT STOPPED: the stop could not be recorded in ${describeStore(folder)} (${messageOf(error)}).`,
          ...(describeStore(folder) === folder
            ? [
                'Gates send nothing while they cannot write to it, but start again by themselves when they can.',
                'So end each running Remit now (Ctrl-C, or kill), and run "remit stop" again when this is put right.',
                fileFix(error),
              ]
            : [
                'Gates that cannot reach the database send nothing, but start again by themselves when it returns.',
                'Gates that can still reach it are still sending.',
                'Run "remit stop" on a machine that reaches the database, or end Remit on each machine and run it again when the database is back.',
              ]),
        ].join(' '),
  byFile: (engagement: Engagement, error: unknown): string => {
    if (error instanceof Fenced) return `NOT STOPPED. ${error.message} ${held(engagement)}`;
    const store = describeStore(engagement.private);
    const failed = `the stop could not be recorded in ${store} (${messageOf(error)}). ${held(engagement)}`;
    return store === engagement.private
      ? `STOPPED, BUT NOT RECORDED OR CONFIRMED: ${failed} It is recorded once the store works. ${fileFix(error)}`
      : `NOT STOPPED ON OTHER MACHINES: ${failed} Gates elsewhere that cannot reach the database send nothing, but start again by themselves when it returns, and those that can reach it are still sending. Run "remit stop" on each machine.`;
  },
};
