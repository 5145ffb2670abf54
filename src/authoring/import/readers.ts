// The text formats that `remit import` detects, in the order they are tried. A file that none of
// them claims is a plain list.
import { readBurp } from './burp.js';
import { readPlatform } from './platforms.js';
import { readShortJson } from './short-json.js';
import type { Reader } from './source.js';
import { readTable } from './table.js';
import { readZap } from './zap.js';

export const READERS: readonly Reader[] = [
  readBurp,
  readZap,
  readPlatform,
  readShortJson,
  readTable,
];
