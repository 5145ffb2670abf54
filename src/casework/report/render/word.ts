// The report in Word: a template whose placeholders, such as {{report}}, are filled in.
import { DOMParser, type Document, XMLSerializer } from '@xmldom/xmldom';
import { type FileChild, type IPatch, patchDetector, patchDocument } from 'docx';
import { estimatePageNumbersWith } from 'docx/layout';
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate';
import { InputError } from '../../../base/errors.js';
import type { Report } from '../model/report.js';
import type { SuppliedFile } from '../model/written.js';
import { documentOf } from '../sections/document.js';
import { day } from '../sections/words.js';
import { BRACE, imageRun, runs, WIDTH, WordBlocks, wordLines } from './word-blocks.js';
import { defaultTemplate } from './word-template.js';

const BODY = 'word/document.xml';
/** Laying out more findings than this is slow, so Word then numbers the contents when it opens. */
const MAX_LAID_OUT = 100;
const PLACEHOLDERS = [
  ...(['report', 'contents', 'details', 'logo'] as const),
  ...(['title', 'client', 'engagement', 'date', 'marking', 'firm'] as const),
];

type Placeholder = (typeof PLACEHOLDERS)[number];

/** Puts the braces back, and makes a document of what began as a .dotx. */
function finished(zip: Uint8Array): Buffer {
  const parts = unzipSync(zip);
  for (const [name, bytes] of Object.entries(parts)) {
    if (!name.endsWith('.xml')) continue;
    const before = strFromU8(bytes);
    const after =
      name === '[Content_Types].xml'
        ? before.replace('.template.main+xml', '.document.main+xml')
        : before.replaceAll(BRACE, '{');
    if (after !== before) parts[name] = strToU8(after);
  }
  return Buffer.from(zipSync(parts));
}

/**
 * A placeholder for several paragraphs takes the place of its own. Word keeps a page or section
 * break in the paragraph where it was typed, so such breaks first get a paragraph of their own.
 */
function moveBreaksApart(tree: Document, path: string): void {
  for (const paragraph of [...tree.getElementsByTagName('w:p')]) {
    const all = (tag: string) => [...paragraph.getElementsByTagName(tag)];
    const text = all('w:t')
      .map(({ textContent }) => textContent)
      .join('')
      .trim();
    const [placeholder] = /\{\{\s*(?:report|contents|details)\s*\}\}/i.exec(text) ?? [];
    // One with paragraphs inside it holds a text box.
    if (!placeholder || all('w:p').length > 0) continue;
    if (placeholder !== text)
      throw new InputError(`In ${path}, ${placeholder} must be alone in its paragraph.`);
    const breaks = all('w:br').filter((each) => each.getAttribute('w:type') === 'page');
    const [firstText] = all('w:t');
    for (const each of [...all('w:sectPr'), ...breaks]) {
      const own = tree.createElementNS(paragraph.namespaceURI, 'w:p');
      const holder = each.tagName === 'w:br' ? 'w:r' : 'w:pPr';
      const isBefore =
        holder === 'w:r' && all('*').indexOf(each) < all('*').indexOf(firstText as typeof each);
      own.appendChild(tree.createElementNS(paragraph.namespaceURI, holder)).appendChild(each);
      paragraph.parentNode?.insertBefore(own, isBefore ? paragraph : paragraph.nextSibling);
    }
  }
}

/** Between the margins of the narrowest section, in twentieths of a point. */
function textWidth(tree: Document): number {
  const widths = [...tree.getElementsByTagName('w:sectPr')].map((section) => {
    const of = (tag: string, name: string): number =>
      Number(section.getElementsByTagName(tag)[0]?.getAttribute(name));
    return of('w:pgSz', 'w:w') - of('w:pgMar', 'w:left') - of('w:pgMar', 'w:right');
  });
  return Math.min(WIDTH, ...widths.filter((width) => width > 0));
}

/** Each placeholder as it was typed, with the name that it means. */
async function placeholdersIn({ path, bytes }: SuppliedFile): Promise<[string, Placeholder][]> {
  const typed = await patchDetector({ data: bytes }).catch(() => {
    throw new InputError(`${path} is not a Word document. Save it from Word as .docx.`);
  });
  const found = typed.map((each): [string, Placeholder] => {
    const name = PLACEHOLDERS.find((known) => known === each.trim().toLowerCase());
    if (name) return [each, name];
    const all = PLACEHOLDERS.map((known) => `{{${known}}}`).join(', ');
    throw new InputError(`${path} has {{${each}}}, which is not one of ${all}.`);
  });
  if (!found.some(([, name]) => name === 'report'))
    throw new InputError(`${path} needs a paragraph that says {{report}}, where the report goes.`);
  return found;
}

export async function renderWord(report: Report, supplied: SuppliedFile | null): Promise<Buffer> {
  const { title, subject, marking, facts, sections, annex, firm } = documentOf(report);
  const template = supplied ?? { path: 'The default template', bytes: await defaultTemplate() };
  const used = await placeholdersIn(template);
  const parts = unzipSync(template.bytes);
  const tree = new DOMParser().parseFromString(strFromU8(parts[BODY] as Uint8Array), 'text/xml');
  moveBreaksApart(tree, template.path);
  const word = new WordBlocks(textWidth(tree));
  const words = (text: string): IPatch => ({ type: 'paragraph', children: runs(text) });
  const whole = (children: FileChild[]): IPatch => ({ type: 'file', children });
  const patches: Record<Placeholder, IPatch> = {
    report: whole([...sections, ...(annex ? [annex] : [])].flatMap((each) => word.section(each))),
    contents: whole([word.contents()]),
    details: whole(word.blocks([facts])),
    title: words(title),
    client: words(subject),
    engagement: words(report.engagement?.id ?? ''),
    date: words(day(report.generated)),
    marking: words(marking),
    firm: words(firm.name ?? ''),
    logo: firm.logo
      ? { type: 'paragraph', children: [imageRun(firm.logo, [240, 64], 'Logo')] }
      : words(''),
  };
  // The body goes in last, so that it is not searched for the others.
  used.sort(([, a], [, b]) => Number(a === 'report') - Number(b === 'report'));
  const author = wordLines(firm.name ?? 'Remit').join(' ');
  return finished(
    await patchDocument({
      outputType: 'uint8array',
      data: zipSync({ ...parts, [BODY]: strToU8(new XMLSerializer().serializeToString(tree)) }),
      patches: Object.fromEntries(used.map(([typed, name]) => [typed, patches[name]])),
      numbering: { config: word.lists },
      ...(report.findings.length <= MAX_LAID_OUT && {
        pageNumbers: estimatePageNumbersWith({ guess: true }),
      }),
      properties: {
        title: wordLines(`${title}: ${subject}`).join(' '),
        creator: author,
        lastModifiedBy: author,
      },
    }),
  );
}
