import { codeBlock } from '../../evidence/code-fence.js';
import { SEVERITIES } from '../../evidence/finding.js';
import { graphLines } from '../graph-text.js';
import type { Report } from '../model/report.js';
import type { Block, Cell, Span } from '../sections/blocks.js';
import { documentOf } from '../sections/document.js';
import { moment, SEVERITY } from '../sections/words.js';
import { escapeMarkdown, linesOf } from './escape.js';
import { dataUrl, proofLines } from './proof.js';

const inline = (text: string): string => escapeMarkdown(linesOf(text).join(' '));

/** Renderers disagree on a pipe, backslash or backtick in a table's code, so those go as text. */
const span = (line: string): string =>
  /^[^`|\\<>]+$/.test(line) ? `\`${line}\`` : escapeMarkdown(line);

/** Each part keeps the spaces at its ends, outside its marks. */
function styled({ text, bold, italic, code }: Span, lineBreak: string): string {
  const mark = '*'.repeat((bold ? 2 : 0) + (italic ? 1 : 0));
  const marked = (words: string): string => mark + (code ? span : escapeMarkdown)(words) + mark;
  return linesOf(text)
    .map((line) => line.replace(/\S(?:.*\S)?/, marked))
    .join(lineBreak);
}

function cell(value: Cell): string {
  if (typeof value === 'string') return inline(value);
  if (typeof value === 'number') return value.toLocaleString('en');
  if ('code' in value) return linesOf(value.code).map(span).join(', ');
  if ('spans' in value) return value.spans.map((each) => styled(each, ' ')).join('');
  if ('severity' in value) return `**${SEVERITY[value.severity]}**`;
  return inline('time' in value ? moment(value.time) : value.ref);
}

function table(head: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const rule = head.map((_, column) => (typeof rows[0]?.[column] === 'number' ? '--:' : '---'));
  return [head.map(inline), rule, ...rows.map((row) => row.map(cell))]
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n');
}

const fenced = (text: string): string => codeBlock(linesOf(text).join('\n'));

export const blocksMarkdown = (all: readonly Block[]): string =>
  all.map(block).filter(Boolean).join('\n\n');

function block(each: Block): string {
  switch (each.kind) {
    case 'text':
      return linesOf(each.text).map(escapeMarkdown).join('  \n');
    case 'note':
      return `> ${inline(each.text)}`;
    case 'caption':
      return inline(each.text);
    case 'prose':
      return each.spans.map((part) => styled(part, '  \n')).join('');
    case 'quote':
      return blocksMarkdown(each.blocks).replace(/^/gm, '> ');
    case 'proof': {
      const lines = proofLines(each.parts);
      const gutter = lines.some(({ show }) => show === 'marked') ? '  ' : '';
      return fenced(
        lines.map(({ text, show }) => (show === 'marked' ? '» ' : gutter) + text).join('\n'),
      );
    }
    case 'picture':
      return `![](${dataUrl(each.picture)})\n\n${inline(each.text)}`;
    case 'heading':
      return `### ${inline(each.text)}`;
    case 'label':
      return `#### ${inline(each.text)}`;
    case 'code':
      return fenced(each.text);
    case 'list':
      return each.items
        .map((item, at) => {
          const mark = each.start === null ? '- ' : `${each.start + at}. `;
          return mark + blocksMarkdown(item).replace(/\n(?=.)/g, `\n${' '.repeat(mark.length)}`);
        })
        .join('\n');
    case 'facts':
      return each.facts.map(([name, value]) => `- **${inline(name)}:** ${cell(value)}`).join('\n');
    case 'table':
      return table(each.head, each.rows);
    case 'severities':
      return table(
        SEVERITIES.map((level) => SEVERITY[level]),
        [SEVERITIES.map((level) => each.counts[level])],
      );
    case 'graph':
      return fenced(graphLines(each.rows).join('\n'));
    case 'timeline':
      return '';
    case 'finding':
      return [
        `### ${inline(`${each.id}: ${each.title} (${SEVERITY[each.severity]})`)}`,
        ...each.blocks.map(block),
      ].join('\n\n');
  }
}

export function renderMarkdown(report: Report): string {
  const { title, subject, marking, facts, sections, annex } = documentOf(report);
  const body = sections.flatMap((section, at) => [
    `## ${at + 1}. ${inline(section.title)}`,
    ...section.blocks.map(block),
  ]);
  const top = [`# ${inline(`${title}: ${subject}`)}`, `**${marking}**`, block(facts)];
  return `${[...top, ...body, ...(annex ? [`## ${annex.title}`, blocksMarkdown(annex.blocks)] : [])].join('\n\n')}\n`;
}
