// A long engagement, and the speed and peak memory of a command that reads all of it.
import { Engagement, UNLIMITED } from '../test/support/engagement.js';
import { append, decision } from '../test/support/fill-ledger.js';
import { must, REMIT } from '../test/support/run.js';
import { whole } from './rounds.js';

export const PEAK =
  'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

/** Requests to 300 hosts in scope, but for each that `isRefused` picks: a new host outside it. */
export async function longEngagement(size, isRefused = () => false) {
  const engagement = await Engagement.authorized({
    ...UNLIMITED,
    in_scope_targets: ['*.lab.test'],
    out_of_scope_targets: ['*.lab.test/admin'],
  });
  const { roe_digest: roe } = await engagement.json('status');
  await append(engagement, size, (at, turn, { keys }) => {
    const same = { door: 'proxy', roe, path_digest: keys.digest(turn.next, '/') };
    if (isRefused(at)) {
      const host = `h${at}.elsewhere.test`;
      const refusal = { reason: 'out_of_scope', role: undefined, rule: null };
      return decision({ ...same, ...refusal, host, message: `${host} is not in scope.` });
    }
    const host = `h${at % 300}.lab.test`;
    const scope_ref = `${host}::probe::${turn.time}`;
    return decision({ ...same, host, address: '192.0.2.7', rule: '*.lab.test', scope_ref });
  });
  return engagement;
}

/** Records a second from start to exit, and peak memory in MiB. */
export async function measure(engagement, size, args) {
  const began = performance.now();
  const [node, main] = REMIT;
  const { stderr } = await must([node, '--import', PEAK, main, '-C', engagement.folder, ...args]);
  return [whole(size / ((performance.now() - began) / 1000)), whole(Number(stderr) / 1024)];
}
