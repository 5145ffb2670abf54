// Changes one top-level key of an ROE, and leaves the rest of the file as its author wrote it.
import { isMap, isNode, isScalar, stringify } from 'yaml';
import { canonicalJson } from '../../base/canonical-json.js';
import { RoeFile } from './roe-file.js';

const STYLE = { lineWidth: 0, flowCollectionPadding: false } as const;

/** The file's text with `key` set to `value`, or without `key` if the value is undefined. */
export function withKey(file: RoeFile, key: string, value: unknown): RoeFile {
  const wanted = { ...file.data, [key]: value };
  const attempts = [
    () => splice(file, key, value),
    () => (file.text.trimStart().startsWith('{') ? `${JSON.stringify(wanted, null, 2)}\n` : null),
    () => {
      const document = file.document.clone();
      if (value === undefined) document.delete(key);
      else document.set(key, value);
      return document.toString(STYLE);
    },
  ];
  for (const attempt of attempts) {
    const text = attempt();
    const edited = text === null ? null : new RoeFile(file.name, text);
    if (edited?.data && canonicalJson(edited.data) === canonicalJson(wanted)) return edited;
  }
  throw new Error(`"${key}" could not be written into ${file.name}`);
}

function splice({ document, text }: RoeFile, key: string, value: unknown): string | null {
  const root = document.contents;
  if (!isMap(root) || root.flow) return null;
  const block = value === undefined ? '' : stringify({ [key]: value }, STYLE);
  const pair = root.items.find((item) => isScalar(item.key) && item.key.value === key);
  if (!pair) return `${text}${text.endsWith('\n') ? '' : '\n'}${block}`;
  const start = isNode(pair.key) ? pair.key.range?.[0] : undefined;
  const end = isNode(pair.value) ? pair.value.range?.[1] : undefined;
  if (start === undefined || end === undefined) return null;
  const lineEnd = text[end - 1] === '\n' ? end : `${text}\n`.indexOf('\n', end) + 1;
  return text.slice(0, start) + block + text.slice(lineEnd);
}
