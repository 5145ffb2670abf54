// Reads a scanner's results, telling the format from the content.

import { InputError } from '../../base/errors.js';
import { readText } from '../../base/text-file.js';
import { nmapResults } from './nmap.js';
import { isNuclei, nucleiResult } from './nuclei.js';
import { type Result, valueAt } from './result.js';
import { sarifResults } from './sarif.js';

const MAX_BYTES = 64 * 1024 * 1024;
const MAX_RESULTS = 10_000;

function json(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const tooMany = (path: string): InputError =>
  new InputError(`${path} has more than the limit of ${MAX_RESULTS} results. Split it.`);

function resultsIn(path: string, text: string): Result[] {
  if (/^\s*</.test(text)) return nmapResults(path, text);
  const whole = json(text);
  if (valueAt(whole, 'runs') !== undefined) return sarifResults(path, whole);
  if (Array.isArray(whole) && (whole.length === 0 || whole.some(isNuclei))) {
    return whole.map((event, n) => nucleiResult(event, `item ${n + 1}`, JSON.stringify(event)));
  }
  if (isNuclei(whole)) return [nucleiResult(whole, 'line 1', text)];
  if (!text.trim()) return [];
  if (!/^\s*\{.*"template-id"/m.test(text.slice(0, 65_536))) {
    throw new InputError(
      `${path} is not nuclei JSON lines (-jsonl), nmap XML (-oX) or SARIF 2.1.0, or it is cut short.`,
    );
  }
  const lines = text.split('\n').flatMap((raw, n) => (raw.trim() ? { raw, n } : []));
  if (lines.length > MAX_RESULTS) throw tooMany(path);
  return lines.map(({ raw, n }) => nucleiResult(json(raw), `line ${n + 1}`, raw));
}

export function readResults(path: string): Result[] {
  try {
    const results = resultsIn(path, readText(path, MAX_BYTES));
    if (results.length > MAX_RESULTS) throw tooMany(path);
    return results;
  } catch (error) {
    throw error instanceof RangeError ? new InputError(`${path} is nested too deeply.`) : error;
  }
}
