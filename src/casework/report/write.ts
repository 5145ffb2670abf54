import { hash } from 'node:crypto';
import { existsSync, readFileSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { extname, join, resolve, sep } from 'node:path';
import type { Engagement } from '../../base/engagement.js';
import { causeOf, InputError } from '../../base/errors.js';
import { printableJson } from '../../base/text.js';
import type { Ledger } from '../../ledger/ledger.js';
import { type GatherOptions, gatherReport, type Report } from './model/report.js';
import { ReportFiles, reportFolder } from './model/written.js';
import { renderCsv } from './render/csv.js';
import { renderHtml } from './render/html.js';
import { renderMarkdown } from './render/markdown.js';
import { renderSarif } from './render/sarif.js';

export const RENDERERS = {
  html: renderHtml,
  markdown: renderMarkdown,
  json: (report: Report): string => `${printableJson(report, 2)}\n`,
  sarif: renderSarif,
  csv: renderCsv,
} as const;

export type Format = keyof typeof RENDERERS | 'docx';

export const FORMATS = [...Object.keys(RENDERERS), 'docx'] as Format[];

export function formatOf(out: string): Format {
  const ending = extname(out.toLowerCase().replace(/\.sarif\.json$/, '.sarif')).slice(1);
  const name = ending === 'md' ? 'markdown' : ending === 'htm' ? 'html' : ending;
  const format = FORMATS.find((each) => each === name);
  if (format) return format;
  throw new InputError(
    ending === 'pdf'
      ? 'For a PDF, write the report as .html, and print it from a browser.'
      : `The name ${out} does not say which format is meant. End it in .html, .docx, .md, .json, .sarif or .csv.`,
  );
}

export interface WriteOptions extends GatherOptions {
  /** By default, what the file's name says. */
  readonly format?: Format | undefined;
  readonly out: string;
}

export interface Written {
  readonly path: string;
  readonly sha256: string;
  readonly report: Report;
}

/** A report replaces an earlier one, but never the one submitted, or a file of the engagement's. */
function requireReplaceable(engagement: Engagement, ledger: Ledger, path: string): void {
  const real = (each: string): string => (existsSync(each) ? realpathSync(each) : each);
  const own = [engagement.roe, ...engagement.authorizers].map(real);
  const within = (folder: string): boolean => real(path).startsWith(real(folder) + sep);
  // A shell has its commands write there, and then hands the file over.
  const forShell = within(join(engagement.private, 'sandbox')) && !existsSync(path);
  if (
    own.includes(real(path)) ||
    within(reportFolder(engagement)) ||
    (within(engagement.private) && !forShell)
  ) {
    throw new InputError(`${path} belongs to the engagement. Choose another name with --out.`);
  }
  const close = ledger.control.find((record) => record.type === 'close');
  if (!close || !statSync(path, { throwIfNoEntry: false })?.isFile()) return;
  if (hash('sha256', readFileSync(path)) === close.report) {
    throw new InputError(`${path} is the report that was submitted. Choose another with --out.`);
  }
}

async function inWord(report: Report, files: ReportFiles): Promise<Buffer> {
  const { renderWord } = await import('./render/word.js');
  return renderWord(report, files.read('template'));
}

export async function writeReport(
  engagement: Engagement,
  ledger: Ledger,
  options: WriteOptions,
): Promise<Written> {
  const path = resolve(options.out);
  const format = options.format ?? formatOf(options.out);
  requireReplaceable(engagement, ledger, path);
  const report = await gatherReport(engagement, ledger, options);
  const content =
    format === 'docx'
      ? await inWord(report, new ReportFiles(engagement, options.public))
      : RENDERERS[format](report);
  try {
    writeFileSync(path, content, { mode: options.public ? 0o644 : 0o600 });
  } catch (error) {
    throw new InputError(
      `Cannot write ${path}: ${causeOf(error)}. Choose another name with --out.`,
    );
  }
  return { path, sha256: hash('sha256', content), report };
}
