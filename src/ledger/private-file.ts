import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Engagement } from '../base/engagement.js';
import { keepFirst } from './keys.js';

export { engagementAt, exists } from '../base/engagement.js';
export type { Engagement };

/** The path of a file in the engagement's private folder, which is made on first use. */
export async function privateFile(
  engagement: Engagement,
  name: string,
  make: () => Promise<string | Buffer>,
): Promise<string> {
  const path = join(engagement.private, name);
  if (!existsSync(path)) keepFirst(path, await make());
  return path;
}
