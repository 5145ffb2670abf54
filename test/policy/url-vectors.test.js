import { expect } from 'vitest';
import { registrableDomain } from '../../dist/policy/scope/domain.js';
import { parseTarget } from '../../dist/policy/scope/target.js';
import { testWithShared } from '../support/shared.js';

const PORTS = { 'http:': 80, 'https:': 443, 'ws:': 80, 'wss:': 443, 'ftp:': 21 };

/** A target has no base URL, so only vectors that do not lean on theirs apply. */
function standsAlone({ input, base }) {
  if (/^[\0- ]*[a-z][a-z0-9+.-]*:\/\//i.test(input)) return true;
  if (/^\/\/[^/]/.test(input)) return base?.startsWith('http') ?? false;
  return base === null && input.includes(':');
}

/** The reason that docs/scope.md gives for refusing this valid URL, worked out from the vector. */
function listedReason({ input, hostname }) {
  const authority = input.replace(/^[\0- ]*(?:[^:/]*:)?\/*/, '').split(/[/?#]/)[0];
  if (/[\0- \\\x7f]/.test(authority)) return 'ambiguous_text';
  if (hostname === '.') return 'no_host';
  const written = authority.replace(/^.*@|:\d*$/g, '').normalize('NFKC');
  const plain = written.replaceAll('。', '.').replace(/\.$/, '');
  return /^\d+(?:\.\d+){3}$/.test(hostname) && plain !== hostname ? 'ambiguous_address' : null;
}

/** WHATWG leaves the host of an unknown scheme as written. Remit gives the name that is dialled. */
function dialled(hostname) {
  const url = `http://${hostname}/`;
  return (URL.canParse(url) ? new URL(url).hostname : hostname.toLowerCase()).replace(/\.$/, '');
}

testWithShared('the web-platform URL vectors', 'vectors/urltestdata.json', (text) => {
  const vectors = JSON.parse(text).filter((each) => each.input !== undefined && standsAlone(each));
  expect(vectors.length).toBeGreaterThan(600);
  for (const vector of vectors) {
    const target = parseTarget(vector.input);
    const said = JSON.stringify(vector.input);
    if (vector.failure || !vector.hostname) expect.soft(target.kind, said).toBe('malformed');
    else if (listedReason(vector)) expect.soft(target.flaw, said).toBe(listedReason(vector));
    else {
      expect.soft(target.host, said).toBe(dialled(vector.hostname));
      const port = vector.port || PORTS[vector.input.startsWith('//') ? 'https:' : vector.protocol];
      if (port) expect.soft(target.port, said).toBe(Number(port));
    }
  }
});

testWithShared('the public-suffix vectors', 'vectors/public-suffix.txt', (text) => {
  const rows = text.split('\n').filter((line) => /^(?!\/\/|null )\S/.test(line));
  expect(rows.length).toBeGreaterThan(70);
  for (const [name, domain] of rows.map((row) => row.trim().split(/\s+/))) {
    const expected = domain === 'null' ? null : new URL(`http://${domain}`).hostname;
    expect.soft(registrableDomain(parseTarget(name).host), name).toBe(expected);
  }
});
