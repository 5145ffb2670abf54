// Burp's "Report issues" as XML, by the DTD at the head of each such file.
import { type DefaultTreeAdapterTypes, parseFragment } from 'parse5';
import { MAX_PROSE } from '../evidence/finding-input.js';
import { cweAmong, paragraphs, type Result, titled } from './result.js';
import { below, textOf, type XmlNode } from './xml.js';

const BREAKS: Record<string, string> = {
  p: '\n\n',
  br: '\n',
  li: '\n- ',
  ul: '\n',
  tr: '\n',
  td: ' ',
};

function wordsOf(node: DefaultTreeAdapterTypes.Node): string {
  if ('value' in node) return node.value.replace(/\s+/g, ' ');
  const inner = 'childNodes' in node ? node.childNodes.map(wordsOf).join('') : '';
  return (Object.hasOwn(BREAKS, node.nodeName) ? BREAKS[node.nodeName] : '') + inner;
}

/** Burp's prose is HTML. */
function prose(issue: XmlNode, name: string): string {
  const html = textOf(issue, name) ?? '';
  const words = html.length > MAX_PROSE ? html : wordsOf(parseFragment(html));
  return words
    .replace(/ ?\n ?/g, '\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}

export const burpResults = (root: XmlNode): Result[] =>
  below(root, 'issue').map((issue) => {
    const { at, raw } = issue;
    const severity = textOf(issue, 'severity')?.toLowerCase();
    if (severity === 'false positive')
      return { at, raw, skipped: 'It is marked as a false positive.' };
    const title = titled(textOf(issue, 'name') ?? '');
    const path = textOf(issue, 'path') ?? '';
    const where = textOf(issue, 'location') ?? path;
    const confidence = textOf(issue, 'confidence');
    return {
      at,
      raw,
      tool: 'burp',
      // All that extensions report has one type.
      source: `burp:${textOf(issue, 'type')}:${title}`,
      target: `${textOf(issue, 'host') ?? ''}${path.startsWith('/') ? path : ''}`,
      title,
      severity: severity === 'information' ? 'info' : severity,
      cwe: cweAmong([textOf(issue, 'vulnerabilityClassifications')]),
      // The detail quotes the target, and differs at each place, so it stays in the evidence.
      description: prose(issue, 'issueBackground') || prose(issue, 'issueDetail'),
      steps:
        where === path && confidence === 'Certain'
          ? undefined
          : `${where} (Burp's confidence: ${confidence})`,
      fix: paragraphs(prose(issue, 'remediationDetail'), prose(issue, 'remediationBackground')),
    };
  });
