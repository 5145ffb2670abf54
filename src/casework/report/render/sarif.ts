// SARIF 2.1.0, with one rule and one result for each finding.
import { hash } from 'node:crypto';
import { printableJson } from '../../../base/text.js';
import type { Severity } from '../../evidence/finding.js';
import type { Reported } from '../model/exhibits.js';
import type { Report } from '../model/report.js';

const SCHEMA =
  'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';

/** The level, and the score that stands in where there is no CVSS vector. */
const RANK: Record<Severity, readonly [level: string, score: number]> = {
  critical: ['error', 9.5],
  high: ['error', 8],
  medium: ['warning', 5.5],
  low: ['note', 2],
  info: ['note', 0],
};

/** In a message, braces are placeholders (section 3.11.5) and brackets are links (3.11.6). */
const message = (text: string): { text: string } => ({
  text: text.replace(/[\\[\]]/g, '\\$&').replace(/[{}]/g, '$&$&'),
});

/** A web address as RFC 3986 has it. Anything else is a logical location, and never a link. */
function locationOf(place: string): object {
  const url = URL.canParse(place) ? new URL(place) : null;
  if (!url || !/^https?:$/.test(url.protocol)) {
    return { logicalLocations: [{ name: place, kind: 'resource' }] };
  }
  const encoded = (part: string): string =>
    part.replace(/%(?![0-9a-f]{2})|[^\w%.~!$&'()*+,;=:@/?-]/gi, (each) => encodeURIComponent(each));
  const uri = `${url.protocol}//${url.host.startsWith('[') ? url.host : encoded(url.host)}`;
  return {
    physicalLocation: { artifactLocation: { uri: uri + encoded(url.pathname + url.search) } },
  };
}

const ruleOf = ({ id, title, description, fix, severity, cvss, cwe }: Reported): object => ({
  id,
  shortDescription: message(title),
  fullDescription: message(description || title),
  help: fix ? message(fix) : undefined,
  defaultConfiguration: { level: RANK[severity][0] },
  properties: {
    tags: ['security', ...(cwe ? [`external/cwe/cwe-${cwe}`] : [])],
    'security-severity': (cvss?.score ?? RANK[severity][1]).toFixed(1),
  },
});

function resultOf(finding: Reported, ruleIndex: number): object {
  const { id, title, host, locations, severity, status, cvss, impact, steps, proofs } = finding;
  const fixed = status === 'fixed';
  return {
    ruleId: id,
    ruleIndex,
    kind: fixed ? 'pass' : 'fail',
    level: fixed ? 'none' : RANK[severity][0],
    message: message(title),
    locations: (locations.length > 0 ? locations : [host]).map(locationOf),
    partialFingerprints: { 'remitFinding/v1': hash('sha256', `${host} ${id} ${finding.created}`) },
    suppressions: status === 'accepted' ? [{ kind: 'external' }] : [],
    properties: {
      ...{ host, severity, status, cvss, impact, steps },
      evidence: proofs.map(({ evidence: id, digest, scope_ref }) => ({ id, digest, scope_ref })),
    },
  };
}

export function renderSarif({ findings, engagement }: Report): string {
  const run = {
    tool: { driver: { name: 'Remit', rules: findings.map(ruleOf) } },
    results: findings.map(resultOf),
    properties: engagement
      ? {
          engagement_id: engagement.id,
          roe: engagement.authorizations.at(-1)?.roe,
          checkpoint: engagement.checkpoint,
        }
      : undefined,
  };
  return `${printableJson({ $schema: SCHEMA, version: '2.1.0', runs: [run] }, 2)}\n`;
}
