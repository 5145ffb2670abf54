// CVSS vectors and CWE numbers, as people and tools write them.
import calculator from 'ae-cvss-calculator';
import { InputError } from '../../base/errors.js';
import { quote } from '../../policy/scope/messages.js';
import type { Finding, Severity } from './finding.js';

/** The metrics that a vector must have, and then those that it may, with their values. */
const VERSIONS = {
  '3.1': {
    Vector: calculator.Cvss3P1,
    base: 'AV:N|A|L|P AC:L|H PR:N|L|H UI:N|R S:U|C C:H|L|N I:H|L|N A:H|L|N',
    optional:
      'E:H|F|P|U RL:U|W|T|O RC:C|R|U CR:H|M|L IR:H|M|L AR:H|M|L MAV:N|A|L|P MAC:L|H MPR:N|L|H MUI:N|R MS:U|C MC:H|L|N MI:H|L|N MA:H|L|N',
  },
  '4.0': {
    Vector: calculator.Cvss4P0,
    base: 'AV:N|A|L|P AC:L|H AT:N|P PR:N|L|H UI:N|P|A VC:H|L|N VI:H|L|N VA:H|L|N SC:H|L|N SI:H|L|N SA:H|L|N',
    optional:
      'E:A|P|U CR:H|M|L IR:H|M|L AR:H|M|L MAV:N|A|L|P MAC:L|H MAT:N|P MPR:N|L|H MUI:N|P|A MVC:H|L|N MVI:H|L|N MVA:H|L|N MSC:H|L|N MSI:S|H|L|N MSA:S|H|L|N S:N|P AU:N|Y R:A|U|I V:D|C RE:L|M|H U:Clear|Green|Amber|Red',
  },
} as const;

const metricsIn = (list: string, ...more: string[]): [string, string[]][] =>
  list.split(' ').map((metric) => {
    const [name = '', ...values] = metric.split(/[:|]/);
    return [name, [...values, ...more]];
  });

/** The score counts every metric that is given. The vector comes back in the standard's order. */
export function scoreCvss(text: string): NonNullable<Finding['cvss']> {
  const fault = (what: string): InputError =>
    new InputError(`The CVSS vector ${quote(text)} ${what}.`);
  const [prefix = '', ...parts] = text.toUpperCase().replace(/\s/g, '').split('/').filter(Boolean);
  if (prefix !== 'CVSS:3.1' && prefix !== 'CVSS:4.0') {
    throw fault('must start with CVSS:3.1/ or CVSS:4.0/. Remit computes the score from it');
  }
  const { Vector, base, optional } = VERSIONS[prefix === 'CVSS:3.1' ? '3.1' : '4.0'];
  const known = new Map([...metricsIn(base), ...metricsIn(optional, 'X')]);
  const given = new Map<string, string>();
  for (const part of parts) {
    const name = part.split(':', 1).join();
    const values = known.get(name);
    if (!values) throw fault(`has ${quote(name)}, which is no metric of ${prefix}`);
    if (given.has(name)) throw fault(`gives ${name} twice`);
    const value = values.find((each) => `${name}:${each.toUpperCase()}` === part);
    if (!value) throw fault(`has ${quote(part)}. ${name} is one of ${values.join(', ')}`);
    given.set(name, value);
  }
  const missing = metricsIn(base).flatMap(([name]) => (given.has(name) ? [] : name));
  if (missing.length > 0) throw fault(`lacks ${missing.join(', ')}. Give every base metric`);
  const set = [...known.keys()].filter((name) => (given.get(name) ?? 'X') !== 'X');
  const vector = [prefix, ...set.map((name) => `${name}:${given.get(name)}`)].join('/');
  return { vector, score: new Vector(vector).calculateScores().overall };
}

/** FIRST's qualitative scale, with `info` for its "none". */
export function severityOf(score: number): Severity {
  if (score >= 9) return 'critical';
  if (score >= 7) return 'high';
  if (score >= 4) return 'medium';
  return score > 0 ? 'low' : 'info';
}

export function parseCwe(given: string | number): number {
  const number = Number(/^\s*(?:cwe\s?[-‐-—:]?\s?)?(\d{1,5})\s*$/i.exec(String(given))?.[1]);
  if (number > 0) return number;
  throw new InputError(`${quote(String(given))} is not one CWE. Write it as CWE-79, or 79.`);
}
