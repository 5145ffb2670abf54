// SARIF 2.1.0, with one rule and one result for each finding, shaped for what GitHub code scanning
// and DefectDojo read of it.
import { hash } from 'node:crypto';
import { printableJson } from '../../../base/text.js';
import type { Severity } from '../../evidence/finding.js';
import { severityOf } from '../../evidence/finding-rating.js';
import type { Reported } from '../model/exhibits.js';
import type { Report } from '../model/report.js';

const SCHEMA =
  'https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json';

/** The level, and the score that stands in where no CVSS score gives that severity. */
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

/** GitHub's limit. */
const MAX_DESCRIPTION = 1000;

/** GitHub takes only a path in a repository, so `https://a.example:8443/x` is `a.example_8443/x`. */
function pathOf({ host, locations: [place = host] }: Reported): string {
  const url = /^https?:\/\//i.test(place) && URL.canParse(place) ? new URL(place) : null;
  const [site, path] = url ? [url.host, url.pathname] : [host || 'design', ''];
  const parts = path.split('/').filter(Boolean);
  return [site, ...parts].map((part) => part.replace(/[^\w.~-]/g, '_')).join('/');
}

/** All of a finding as one text, since neither receiver has a field for each part. */
function writeUp(finding: Reported): string {
  const { title, severity, status, cvss, locations, description, impact, steps, fix } = finding;
  const parts = {
    Finding: title,
    Severity: cvss ? `${severity} (${cvss.score.toFixed(1)}, ${cvss.vector})` : severity,
    Status: status,
    Where: locations.join('\n'),
    Description: description,
    Impact: impact,
    'Steps to reproduce': steps,
    'Recommended fix': fix,
  };
  return Object.entries(parts)
    .flatMap(([name, text]) => (text ? `${name}: ${text}` : []))
    .join('\n\n');
}

function ruleOf(finding: Reported): object {
  const { id, title, description, severity, status, cvss, cwe } = finding;
  const full = message(description ?? title);
  return {
    id,
    shortDescription: message(title),
    fullDescription: full.text.length > MAX_DESCRIPTION ? message(title) : full,
    help: message(writeUp(finding)),
    defaultConfiguration: { level: RANK[severity][0] },
    properties: {
      // An accepted risk is a tag: DefectDojo takes any suppression for a false positive.
      tags: [
        'security',
        cwe && `external/cwe/cwe-${cwe}`,
        status === 'accepted' && 'risk-accepted',
      ].filter(Boolean),
      // Both receivers take the severity from this number, and not from the level.
      'security-severity': (cvss && severityOf(cvss.score) === severity
        ? cvss.score
        : RANK[severity][1]
      ).toFixed(1),
    },
  };
}

/** What `remit finding import` reads back. */
const propertiesOf = ({
  proofs,
  kind,
  disclosure,
  created,
  updated,
  ...fields
}: Reported): object => ({
  ...fields,
  evidence: proofs.map(({ evidence: id, digest, scope_ref }) => ({ id, digest, scope_ref })),
});

function resultOf(finding: Reported, ruleIndex: number): object {
  const { id, title, host, severity, fix, created } = finding;
  const artifactLocation = { uri: pathOf(finding) };
  const start = { startLine: 1, startColumn: 1, endLine: 1, endColumn: 1 };
  const fingerprint = hash('sha256', `${host} ${id} ${created}`);
  // DefectDojo makes a finding of each location, and prints a snippet whole.
  const region = { ...start, snippet: { text: writeUp(finding) } };
  // Its mitigation comes from `fixes`, where the schema demands a change. This one is empty.
  const artifactChanges = [{ artifactLocation, replacements: [{ deletedRegion: start }] }];
  return {
    ruleId: id,
    ruleIndex,
    kind: 'fail',
    level: RANK[severity][0],
    message: message(title),
    locations: [{ physicalLocation: { artifactLocation, region } }],
    fixes: fix ? [{ description: message(fix), artifactChanges }] : undefined,
    // GitHub reads only the second.
    partialFingerprints: { 'remitFinding/v1': fingerprint, primaryLocationLineHash: fingerprint },
    properties: propertiesOf(finding),
  };
}

export function renderSarif({ findings, engagement }: Report): string {
  // A receiver closes what is no longer among the results.
  const present = findings.filter(({ status }) => status !== 'fixed');
  const run = {
    tool: { driver: { name: 'Remit', rules: present.map(ruleOf) } },
    results: present.map(resultOf),
    properties: {
      engagement_id: engagement?.id,
      roe: engagement?.authorizations.at(-1)?.roe,
      checkpoint: engagement?.checkpoint,
      fixed: findings.filter(({ status }) => status === 'fixed').map(propertiesOf),
    },
  };
  return `${printableJson({ $schema: SCHEMA, version: '2.1.0', runs: [run] }, 2)}\n`;
}
