// The template that is used where the firm supplies none. It has the same placeholders as theirs.
import { Document, Footer, Packer, PageNumber, Paragraph, Tab, TextRun } from 'docx';
import { RULE, SOFT } from './word-blocks.js';

const NAVY = '17365D';

const heading = (size: number, before: number, outlineLevel: number, color = NAVY) => ({
  run: { size, bold: true, color },
  paragraph: { spacing: { before, after: 100 }, keepNext: true, outlineLevel },
});

export function defaultTemplate(): Promise<Buffer> {
  const line = (text: string, size: number, after: number): Paragraph =>
    new Paragraph({ children: [new TextRun({ text, size, color: SOFT })], spacing: { after } });
  const small = { size: 16, color: SOFT };
  const footer = new Paragraph({
    border: { top: { ...RULE, space: 6 } },
    tabStops: [{ type: 'right', position: 9026 }],
    children: [
      new TextRun({ ...small, text: '{{marking}}' }),
      new TextRun({ ...small, children: [new Tab(), 'Page ', PageNumber.CURRENT] }),
    ],
  });
  const cover = [
    new Paragraph('{{logo}}'),
    line('{{firm}}', 28, 2200),
    line('{{marking}}', 20, 120),
    new Paragraph({ heading: 'Title', text: '{{title}}' }),
    line('{{client}}', 36, 700),
    new Paragraph('{{details}}'),
    new Paragraph({
      children: [new TextRun({ text: 'Contents', bold: true, size: 32, color: NAVY })],
      pageBreakBefore: true,
    }),
    new Paragraph('{{contents}}'),
  ];
  const document = new Document({
    styles: {
      default: {
        document: {
          run: { font: 'Calibri', size: 21, color: '1B2430', language: { value: 'en-GB' } },
          paragraph: { spacing: { after: 120, line: 264, lineRule: 'auto' } },
        },
        title: { run: { size: 64, color: NAVY } },
        heading1: heading(32, 400, 0),
        heading2: heading(25, 300, 1),
        heading3: heading(21, 180, 2, SOFT),
      },
    },
    sections: [
      { children: cover },
      {
        footers: { default: new Footer({ children: [footer] }) },
        children: [new Paragraph('{{report}}')],
      },
    ],
  });
  return Packer.toBuffer(document);
}
