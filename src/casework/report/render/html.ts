// One file with no script. Its policy admits its own style sheet, by hash, and the pictures in it.
import { hash } from 'node:crypto';
import { SEVERITIES, type Severity } from '../../evidence/finding.js';
import type { Part } from '../../evidence/finding-excerpt.js';
import type { Report } from '../model/report.js';
import type { Image } from '../model/written.js';
import type { Block, Cell, Span } from '../sections/blocks.js';
import { documentOf } from '../sections/document.js';
import { moment, SEVERITY } from '../sections/words.js';
import { escapeHtml as safe } from './escape.js';
import { graphHtml } from './graph-html.js';
import { dataUrl, foldedSize } from './proof.js';
import { styleSheet } from './style.js';
import { timelineSvg } from './timeline-svg.js';

/** What is no longer than this is not split, between lines or between pages. */
const SHORT = { text: 18, code: 30, rows: 8, lines: 25, finding: 2600 };

const shortIf = (short: boolean): string => (short ? ' class="short"' : '');

const badge = (severity: Severity): string =>
  `<span class="badge ${safe(severity)}">${SEVERITY[severity]}</span>`;

function span({ text, bold, italic, code }: Span): string {
  const tags = [code && 'code', italic && 'em', bold && 'strong'].filter(Boolean);
  return tags.reduce<string>((inner, tag) => `<${tag}>${inner}</${tag}>`, safe(text));
}

const image = (picture: Image, alt: string): string =>
  `<img src="${safe(dataUrl(picture))}" alt="${safe(alt)}">`;

function proofPart({ text, show }: Part): string {
  if (show === 'plain') return `<span>${safe(text)}</span>`;
  if (show === 'marked') return `<mark>${safe(text)}</mark>`;
  return `<details><summary>${foldedSize(text)}</summary>${safe(text)}</details>`;
}

function cell(value: Cell): string {
  if (typeof value === 'string') return safe(value);
  if (typeof value === 'number') return value.toLocaleString('en');
  if ('code' in value) return `<code>${safe(value.code)}</code>`;
  if ('spans' in value) return value.spans.map(span).join('');
  if ('time' in value) return safe(moment(value.time));
  if ('ref' in value) return `<a href="#${safe(value.ref)}">${safe(value.ref)}</a>`;
  return badge(value.severity);
}

function classOf(value: Cell | undefined): string {
  if (typeof value === 'number') return ' class="number"';
  const long =
    typeof value === 'string'
      ? value.length > SHORT.text
      : value && ('spans' in value || ('code' in value && value.code.length > SHORT.code));
  return long ? '' : ' class="tight"';
}

function table(head: readonly string[], rows: readonly Cell[][]): string {
  const heads = head.map((name, at) => `<th${classOf(rows[0]?.[at])}>${safe(name)}</th>`);
  const body = rows.map(
    (row) =>
      `<tr>${row.map((each, at) => `<td${classOf(each)} data-label="${safe(head[at] ?? '')}">${cell(each) && `<div>${cell(each)}</div>`}</td>`).join('')}</tr>`,
  );
  return `<table${shortIf(rows.length <= SHORT.rows)}><thead><tr>${heads.join('')}</tr></thead><tbody>\n${body.join('\n')}\n</tbody></table>`;
}

function block(each: Block): string {
  switch (each.kind) {
    case 'text':
      return `<p>${safe(each.text)}</p>`;
    case 'note':
      return `<p class="note">${safe(each.text)}</p>`;
    case 'caption':
      return `<p class="caption">${safe(each.text)}</p>`;
    case 'prose':
      return `<p>${each.spans.map(span).join('')}</p>`;
    case 'quote':
      return `<blockquote>${blocksHtml(each.blocks)}</blockquote>`;
    case 'proof':
      return `<div class="proof">${each.parts.map(proofPart).join('')}</div>`;
    case 'picture':
      return `<figure>${image(each.picture, each.text)}<figcaption>${safe(each.text)}</figcaption></figure>`;
    case 'heading':
      return `<h3>${safe(each.text)}</h3>`;
    case 'label':
      return `<h4>${safe(each.text)}</h4>`;
    case 'code':
      return `<pre${shortIf(each.text.split('\n').length <= SHORT.lines)}>${safe(each.text)}</pre>`;
    case 'list': {
      const items = each.items.map((item) => `<li>${blocksHtml(item)}</li>`).join('');
      return each.start === null ? `<ul>${items}</ul>` : `<ol start="${each.start}">${items}</ol>`;
    }
    case 'facts':
      return `<dl>${each.facts.map(([name, value]) => `<dt>${safe(name)}</dt><dd>${cell(value)}</dd>`).join('')}</dl>`;
    case 'table':
      return table(each.head, each.rows);
    case 'severities': {
      const tiles = SEVERITIES.map((level) => {
        const count = each.counts[level];
        return `<div class="${count ? level : 'none'}"><b>${cell(count)}</b>${SEVERITY[level]}</div>`;
      });
      return `<div class="tally">${tiles.join('')}</div>`;
    }
    case 'graph':
      return graphHtml(each.rows);
    case 'timeline':
      return timelineSvg(each.timeline, each.stops);
    case 'finding': {
      const body = blocksHtml(each.blocks);
      const title = `<span class="id">${safe(each.id)}</span><span class="title">${safe(each.title)}</span>`;
      return `<article id="${safe(each.id)}"${shortIf(body.length <= SHORT.finding)}><h3>${title}${badge(each.severity)}</h3>\n${body}</article>`;
    }
  }
}

export const blocksHtml = (all: readonly Block[]): string => all.map(block).join('\n');

/** Near the start of every HTML report. */
export const MADE_BY_REMIT = '<meta name="generator" content="Remit">';

export function renderHtml(report: Report): string {
  const { title, subject, marking, facts, sections, annex, firm } = documentOf(report);
  const all = [...sections, ...(annex ? [annex] : [])];
  const numberOf = (at: number): string => (at < sections.length ? String(at + 1) : 'A');
  const style = styleSheet(marking);
  const policy = `default-src 'none'; img-src data:; style-src 'sha256-${hash('sha256', style, 'base64')}'; base-uri 'none'; form-action 'none'`;
  const contents = all.map(
    (section, at) =>
      `<li><a href="#section-${at + 1}"><span>${numberOf(at)}</span>${safe(section.title)}</a></li>`,
  );
  const body = all.map(
    (section, at) =>
      `<section id="section-${at + 1}"${section === annex ? ' class="page annex"' : section.newPage ? ' class="page"' : ''}>
<h2><span>${numberOf(at)}</span>${safe(section.title)}</h2>
${blocksHtml(section.blocks)}
</section>`,
  );
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
${MADE_BY_REMIT}
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${safe(`${title}: ${subject}`)}</title>
<style>${style}</style>
</head>
<body>
<header>
<div class="firm">${firm.logo ? image(firm.logo, 'Logo') : ''}<b>${safe(firm.name ?? '')}</b><span class="marking">${marking}</span></div>
<h1>${safe(title)}</h1>
<p class="subject">${safe(subject)}</p>
${block(facts)}
<nav><h4>Contents</h4><ol>${contents.join('')}</ol></nav>
</header>
<main>
${body.join('\n')}
</main>
</body>
</html>
`;
}
