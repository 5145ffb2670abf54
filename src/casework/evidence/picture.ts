// Screenshots. Nothing can mask one, so it is shown only once a person has said that it is fit to be.
import { imageSize } from 'image-size';
import type { Content } from '../../records/content.js';

export interface Picture {
  readonly type: 'png' | 'jpg' | 'gif';
  readonly width: number;
  readonly height: number;
}

/** The kinds that browsers and Word all show, and that hold no script. */
const SIGNATURE = /^(?:89504e47|ffd8ff|47494638)/;

export function pictureIn(bytes: Buffer): Picture | null {
  if (!SIGNATURE.test(bytes.toString('hex', 0, 4))) return null;
  try {
    const { type, width, height } = imageSize(bytes);
    return width > 0 && height > 0 ? { type: type as Picture['type'], width, height } : null;
  } catch {
    return null;
  }
}

export const pictureOf = (content: Content | null): Picture | null =>
  content?.kind === 'file' ? pictureIn(content.body.kept) : null;

/** A picture in Markdown: its caption, and its path with or without angle brackets. */
const LINK =
  /!\[([^\]\n]{0,500})\]\((?:<([^>\n]{1,1000})>|([^()\n]{1,1000}?))(?: "[^"\n]{0,500}")?\)/;
/** A test input that is quoted as code is no link. */
const CODE_OR_LINK = new RegExp(
  `^ {0,3}(\`{3,}|~{3,})[^]*?(?:^ {0,3}\\1|(?![^]))|(\`{1,3})[^\\n]{1,2000}?\\2|${LINK.source}`,
  'gm',
);

/** Replaces each picture in Markdown for which `change` gives other text. */
export const replacePictures = (
  markdown: string,
  change: (caption: string, path: string) => string | undefined,
): string =>
  markdown.replace(CODE_OR_LINK, (all, _fence, _ticks, caption, bracketed, bare) =>
    caption === undefined ? all : (change(caption, bracketed ?? bare) ?? all),
  );
