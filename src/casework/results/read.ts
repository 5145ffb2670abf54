// Reads a scanner's results, telling the format from the content.

import { InputError } from '../../base/errors.js';
import { decodeText, readBytes } from '../../base/text-file.js';
import { burpResults } from './burp.js';
import { nessusResults } from './nessus.js';
import { nmapResults } from './nmap.js';
import { isNuclei, nucleiResult } from './nuclei.js';
import { findingsIn, isRemit, remitResults } from './remit.js';
import { type Result, valueAt } from './result.js';
import { sarifResults } from './sarif.js';
import { isTestssl, isTestsslCsv, testsslCsvResults, testsslResults } from './testssl.js';
import { readXml } from './xml.js';
import { isZap, zapResults, zapXmlResults } from './zap.js';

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

/** By the name of the root element. */
const XML = new Map([
  ['nmaprun', nmapResults],
  ['OWASPZAPReport', zapXmlResults],
  ['issues', burpResults],
  ['NessusClientData_v2', nessusResults],
]);

function resultsIn(path: string, text: string): Result[] | undefined {
  if (!text.trim()) return [];
  if (/^\s*</.test(text)) {
    const root = readXml(path, text);
    return XML.get(root.name)?.(root);
  }
  if (isTestsslCsv(text)) return testsslCsvResults(path, text);
  const whole = json(text);
  if (valueAt(whole, 'runs') !== undefined) return sarifResults(path, whole);
  if (isZap(whole)) return zapResults(whole);
  if (isTestssl(whole)) return testsslResults(whole);
  if (isRemit(whole)) return findingsIn(whole).flatMap(remitResults);
  if (Array.isArray(whole) && (whole.length === 0 || whole.some(isNuclei))) {
    return whole.map((event, n) => nucleiResult(event, `item ${n + 1}`, JSON.stringify(event)));
  }
  if (isNuclei(whole)) return [nucleiResult(whole, 'line 1', text)];
  if (!/^[ \t]*\{.*"(?:template-id|templateID|matched)"/m.test(text.slice(0, 65_536)))
    return undefined;
  const lines = text.split('\n').flatMap((raw, n) => (raw.trim() ? { raw, n } : []));
  if (lines.length > MAX_RESULTS) throw tooMany(path);
  return lines.map(({ raw, n }) => nucleiResult(json(raw), `line ${n + 1}`, raw));
}

export function readResults(path: string): Result[] {
  try {
    const bytes = readBytes(path, MAX_BYTES);
    // Unless it is told to use Base64, Burp copies each response's bytes, whatever they are.
    const text = bytes.includes('<issues burpVersion=')
      ? bytes.toString()
      : decodeText(bytes, path);
    const results = resultsIn(path, text);
    if (!results) {
      throw new InputError(
        `${path} is cut short, or in no format that Remit reads. Give nmap XML (-oX), nuclei JSON, ZAP XML or JSON, Burp's issues as XML, a .nessus file, testssl JSON or CSV, SARIF 2.1.0 or Remit's own JSON.`,
      );
    }
    if (results.filter(({ skipped }) => !skipped).length > MAX_RESULTS) throw tooMany(path);
    return results;
  } catch (error) {
    throw error instanceof RangeError ? new InputError(`${path} is nested too deeply.`) : error;
  }
}
