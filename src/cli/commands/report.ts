import { findEngagement } from '../../base/engagement.js';
import { counted } from '../../base/text.js';
import { embargo } from '../../casework/evidence/disclosure.js';
import { readFindings } from '../../casework/evidence/finding.js';
import { knownSecrets } from '../../casework/evidence/masker.js';
import { gatherReport, isCounted, type Report } from '../../casework/report/model/report.js';
import { ReportFiles } from '../../casework/report/model/written.js';
import { FORMATS, type Format, RENDERERS, writeReport } from '../../casework/report/write.js';
import type { Ledger } from '../../ledger/ledger.js';
import { withLedger } from '../../ledger/open.js';
import { type Common, oneOf } from '../options.js';
import { defaultOut } from '../out-flag.js';
import { EXIT, emit, print, printJson, tell } from '../output.js';
import { withProgress } from '../progress.js';

interface Flags extends Common {
  readonly format?: string;
  readonly public?: boolean;
}

export function report(flags: Flags): Promise<number> {
  const word = flags.format
    ?.toLowerCase()
    .replace(/^md$/, 'markdown')
    .replace(/^word$/, 'docx');
  const format = oneOf('--format', word, FORMATS) as Format | undefined;
  const engagement = findEngagement(flags.engagement);
  return withLedger(engagement, async (ledger) => {
    if (flags.public && !(await mayPublish(ledger))) return EXIT.no;
    await warnOfFiles(ledger, new ReportFiles(engagement, flags.public));
    if (flags.out === undefined && format !== 'docx' && (format || flags.json)) {
      const gathered = await withProgress('Reading', (progress) =>
        gatherReport(engagement, ledger, { public: flags.public, progress }),
      );
      emit(RENDERERS[format ?? 'json'](gathered), undefined);
      tellWithheld(gathered);
      return EXIT.yes;
    }
    const name = `${flags.public ? 'public-' : ''}report.${format ?? 'html'}`;
    const out = flags.out ?? defaultOut(engagement, name);
    const { path, sha256, report } = await withProgress('Reading', (progress) =>
      writeReport(engagement, ledger, { format, out, public: flags.public, progress }),
    );
    const findings = report.findings.length;
    if (flags.json) printJson({ file: path, sha256, findings });
    else print(`Wrote ${path}, with ${counted(findings, 'finding')}.`);
    tellWithheld(report);
    return EXIT.yes;
  });
}

async function mayPublish(ledger: Ledger): Promise<boolean> {
  const findings = (await readFindings(ledger)).filter(isCounted);
  const held = findings.flatMap((finding) => embargo(finding, Date.now()) ?? []);
  tell(...held);
  if (held.length < findings.length) return true;
  tell('No finding may be published yet, so nothing was written. See "remit disclosure".');
  return false;
}

async function warnOfFiles(ledger: Ledger, files: ReportFiles): Promise<void> {
  for (const [name, text] of Object.entries(files.texts())) {
    const kinds = text ? await knownSecrets(ledger, text) : [];
    if (kinds.length > 0)
      tell(`${name}.md holds a secret (${kinds.join(', ')}), and is printed as you wrote it.`);
  }
  const { unused } = files;
  if (unused.length === 0) return;
  tell(
    `Not used: ${unused.join(', ')}. A report takes summary.md, method.md, scope.md, firm.txt, logo.png or logo.jpg, and template.docx.`,
  );
}

function tellWithheld({ findings, engagement }: Report): void {
  const ids = [...findings, ...(engagement?.observations ?? [])]
    .flatMap(({ proofs }) => proofs)
    .flatMap(({ state, evidence }) => (state === 'withheld' ? evidence : []));
  if (ids.length === 0) return;
  tell(
    `Restricted, and so not printed: picture ${[...new Set(ids)].join(', ')}. If one is fit to show, say so: remit evidence classify ID redacted`,
  );
}
