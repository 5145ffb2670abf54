// The token shapes of vendors, from secretlint's rules. They are run without its engine, which keeps
// a profile of every scan in memory, and obeys a "secretlint-disable" comment in a target's text.
import type { Span } from '../../../base/secrets/span.js';

interface Rule {
  readonly meta: { readonly id: string };
  create(context: object, options: object): { file?(source: object): unknown };
}

/** The first is no detector. The others are found by position, which leaves the host readable. */
const LEFT_OUT = /filter-comments|basicauth|database-connection-string|privatekey/;
const WINDOW = 65_536;
const OVERLAP = 2048;

export type Detector = (text: string) => Span[];

export async function vendorDetector(): Promise<Detector> {
  const { rules } = await import('@secretlint/secretlint-rule-preset-recommend');
  let spans: Span[] = [];
  let at = 0;
  const context = {
    createTranslator: () => () => ({}),
    report: ({ range: [start, end] }: { range: [number, number] }) =>
      spans.push({ start: at + start, end: at + end, kind: 'token' }),
  };
  const scanners = (rules as unknown as Rule[])
    .filter((rule) => !LEFT_OUT.test(rule.meta.id))
    .map((rule) => rule.create(context, {}));
  return (text) => {
    spans = [];
    for (at = 0; at < text.length; at += WINDOW) {
      const source = { content: text.slice(at, at + WINDOW + OVERLAP), filePath: '', ext: '' };
      for (const scanner of scanners) scanner.file?.(source);
    }
    return spans;
  };
}
