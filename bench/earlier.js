// Another build of Remit to compare with: `EARLIER=../remit-0.1.0 npm run bench -- start`.
import { resolve } from 'node:path';
import { Engagement } from '../test/support/engagement.js';
import { REMIT } from '../test/support/run.js';

/** An engagement that the build in the folder `EARLIER` has authorized and runs, or null. */
export async function earlierEngagement(fields, options) {
  if (!process.env.EARLIER) return null;
  const engagement = new Engagement(fields, options);
  const main = resolve(process.env.EARLIER, 'dist/cli/main.cjs');
  engagement.command = engagement.command.map((word) => (word === REMIT[1] ? main : word));
  engagement.sign();
  await engagement.must('authorize', ...engagement.dns);
  return engagement;
}
