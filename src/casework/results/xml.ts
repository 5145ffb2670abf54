// A scanner's XML as a light tree. Such files are large, and begin with a DOCTYPE, which saxes
// passes over: it loads nothing, and expands no entity that the file declares.
import { SaxesParser } from 'saxes';
import { InputError } from '../../base/errors.js';

const MAX_DEPTH = 32;
const MAX_ELEMENTS = 2_000_000;

export interface XmlNode {
  readonly name: string;
  readonly attributes: Readonly<Record<string, string | undefined>>;
  readonly children: XmlNode[];
  /** `line 12`. */
  readonly at: string;
  text: string;
  /** The element as it is in the file. */
  raw: string;
}

export function readXml(path: string, whole: string): XmlNode {
  const refuse = (why: string): never => {
    throw new InputError(`${path} ${why}. Give the whole file, as the scanner wrote it.`);
  };
  const text = whole.trimStart();
  const parser = new SaxesParser();
  const roots: XmlNode[] = [];
  const open: { node: XmlNode; start: number }[] = [];
  let count = 0;
  const addText = (more: string): void => {
    const inner = open.at(-1);
    if (inner) inner.node.text += more;
  };
  parser.on('error', ({ message }) => refuse(`is not well-formed XML (${message.slice(0, 200)})`));
  parser.on('text', addText);
  parser.on('cdata', addText);
  parser.on('opentag', ({ name, attributes }) => {
    if (open.length === MAX_DEPTH) refuse(`is nested more than ${MAX_DEPTH} deep`);
    if (++count > MAX_ELEMENTS) refuse(`has over ${MAX_ELEMENTS} elements`);
    const node = { name, attributes, children: [], at: `line ${parser.line}`, text: '', raw: '' };
    (open.at(-1)?.node.children ?? roots).push(node);
    open.push({ node, start: text.lastIndexOf('<', parser.position - 1) });
  });
  parser.on('closetag', () => {
    const closed = open.pop();
    if (closed) closed.node.raw = text.slice(closed.start, parser.position);
  });
  // Burp copies a response's control bytes, which XML forbids, into its report.
  parser.write(text.replace(/[^\t\n\r -\ufffd]/g, '\ufffd')).close();
  return roots[0] as XmlNode;
}

/** The elements at this path below `parent`. */
export const below = (parent: XmlNode, ...path: string[]): XmlNode[] =>
  path.reduce(
    (nodes, step) => nodes.flatMap(({ children }) => children.filter(({ name }) => name === step)),
    [parent],
  );

export const textOf = (parent: XmlNode, name: string): string | undefined =>
  below(parent, name)[0]?.text.trim() || undefined;
