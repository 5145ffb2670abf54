// Tells a host's name from the other things that have a dot in them.
import { parse } from 'tldts';
import { parseRange } from '../../../policy/scope/address.js';
import { parseIdentifier } from '../../../policy/scope/identifier.js';
import { splitProtocol } from '../../../policy/scope/ports.js';

const NOT_A_SUFFIX =
  /^(?:js|jsx|ts|json|xml|ya?ml|txt|html?|php|aspx?|jsp|cgi|css|exe|dll|msi|dmg|pkg|deb|rpm|apk|ipa|jar|war|sol|pdf|docx?|xlsx?|csv|png|jpe?g|gif|svg|log|conf|config|ini|env|bak|tar|gz|git|etc|axd)$/;
const PRIVATE_SUFFIX = /^(?:example|test|invalid|local|localhost|internal|lan|corp|intranet)$/;

export const isPublicSuffix = (name: string): boolean => {
  const { isIcann, publicSuffix } = parse(name, { extractHostname: false });
  return isIcann === true && publicSuffix === name;
};

export const hasKnownSuffix = (name: string): boolean => {
  const last = name.slice(name.lastIndexOf('.') + 1).toLowerCase();
  return PRIVATE_SUFFIX.test(last) || parse(`x.${last}`).isIcann === true;
};

/** A word as its scheme with `://`, its authority, and the rest. */
export function partsOf(word: string): [scheme: string, authority: string, rest: string] {
  const [, scheme = '', authority = '', rest = ''] =
    /^((?:[a-z][a-z0-9+.-]{0,20}:)?\/\/)?((?:#{2,}|[^/?#])*)(.*)$/is.exec(word) ?? [];
  return [scheme, authority, rest];
}

/** Whether a word seems meant as a place on a network, however badly it is spelt. */
export function seemsHost(word: string): boolean {
  const [scheme, authority] = partsOf(splitProtocol(word)?.[0] ?? word);
  if (scheme) return authority !== '';
  if (parseIdentifier(word) || /^(?:aws|azure|gcp|tenant|app):\S/i.test(word)) return true;
  if (/^\[[\da-f:.]{2,}\]|^localhost\b|^[a-z][\w-]*:\d{2,5}(?:$|\/)/i.test(word)) return true;
  if (/^[\da-f]{0,4}:[\da-f]{0,4}:/i.test(word))
    return parseRange(word) !== null || /::./.test(word);
  if (/^\d[\d,*-]*(?:\.[\dx,*-]+){3}|^\d+(?:\.\d+){0,2}\.\*|^\d+(?:\.\d+){1,2}\/\d/i.test(word)) {
    return true;
  }
  const name = authority.replace(/:[\d,*-]*$/, '').replace(/\.$/, '');
  const dot = name.lastIndexOf('.');
  if (dot < 1 || /^(?:asp|vb|ado)\.net$/i.test(name)) return false;
  const last = name.slice(dot + 1).toLowerCase();
  if (hasKnownSuffix(name) || /[*|]/.test(name) || /^[<{].*[>}]$/.test(last)) return true;
  return /^\p{L}[\p{L}\d-]+$/u.test(last) && !NOT_A_SUFFIX.test(last);
}
