// Reads a Word file as XML, strictly, with nothing of the library that wrote it.
import { DOMParser, onWarningStopParsing } from '@xmldom/xmldom';
import { strFromU8, unzipSync } from 'fflate';

export function readWord(bytes) {
  const files = unzipSync(bytes);
  const xml = (name) => strFromU8(files[name]);
  const parts = Object.keys(files).filter((name) => /\.(?:xml|rels)$/.test(name));
  const parser = new DOMParser({ onError: onWarningStopParsing });
  const trees = new Map(parts.map((name) => [name, parser.parseFromString(xml(name), 'text/xml')]));
  const all = (tag, name = 'word/document.xml') => [...trees.get(name).getElementsByTagName(tag)];
  const textOf = (name) => all('w:p', name).map(({ textContent }) => textContent);
  const styled = (style) =>
    all('w:pStyle')
      .filter((each) => each.getAttribute('w:val') === style)
      .map(({ parentNode }) => parentNode.parentNode.textContent);
  return {
    files,
    all,
    styled,
    paragraphs: textOf(),
    text: parts.flatMap(textOf).join('\n'),
    xml: parts.map(xml).join('\n'),
  };
}
