// What the testers supply for the report, as files with fixed names. An engagement's own are under
// `findings/`, which no tool can write. A firm's are in the user's settings, for every engagement.
import { existsSync, readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Engagement } from '../../../base/engagement.js';
import { InputError } from '../../../base/errors.js';
import { decodeText, readBytes } from '../../../base/text-file.js';
import { type Picture, pictureIn } from '../../evidence/picture.js';

export type Image = Picture & { readonly base64: string };

export interface Firm {
  readonly name: string | null;
  readonly logo: Image | null;
}

/** Markdown, as it was written. */
export type Texts = Readonly<Record<'summary' | 'method' | 'scope', string | null>>;

export interface SuppliedFile {
  readonly path: string;
  readonly bytes: Buffer;
}

const NAMES = {
  summary: /^summary\.(?:md|txt)$/i,
  method: /^method(?:ology)?\.(?:md|txt)$/i,
  scope: /^scope\.(?:md|txt)$/i,
  firm: /^firm\.(?:md|txt)$/i,
  logo: /^logo\.(?:png|jpe?g|gif)$/i,
  template: /^template\.do[ct]x$/i,
};
/** An editor's backups and locks, and a file manager's notes. */
const LITTER = /^[.~#]|~$|^(?:thumbs\.db|desktop\.ini)$/i;

export const reportFolder = ({ findings }: Engagement): string => join(findings, 'report');

export class ReportFiles {
  /** The engagement's come first. */
  readonly #files: { readonly path: string; readonly name: string }[];

  /** A public report takes nothing from the engagement, whose files may name the client. */
  constructor(engagement: Engagement, isPublic = false) {
    const firms = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'remit/report');
    this.#files = (isPublic ? [firms] : [reportFolder(engagement), firms])
      .filter((folder) => existsSync(folder) && statSync(folder).isDirectory())
      .flatMap((folder) => readdirSync(folder).map((name) => ({ name, path: join(folder, name) })));
  }

  /** Files whose names mean nothing, which are probably mistakes. */
  get unused(): string[] {
    const known = [LITTER, ...Object.values(NAMES)];
    return this.#files
      .filter(({ name }) => !known.some((each) => each.test(name)))
      .map(({ path }) => path);
  }

  read(kind: keyof typeof NAMES): SuppliedFile | null {
    const path = this.#files.find(({ name }) => NAMES[kind].test(name))?.path;
    return path ? { path, bytes: readBytes(path) } : null;
  }

  texts(): Texts {
    return {
      summary: this.#text('summary'),
      method: this.#text('method'),
      scope: this.#text('scope'),
    };
  }

  firm(): Firm {
    const logo = this.read('logo');
    return { name: this.#text('firm'), logo: logo && imageIn(logo) };
  }

  #text(kind: keyof typeof NAMES): string | null {
    const file = this.read(kind);
    return (file && decodeText(file.bytes, file.path).trim()) || null;
  }
}

function imageIn({ path, bytes }: SuppliedFile): Image {
  const picture = pictureIn(bytes);
  if (!picture) throw new InputError(`${path} is not a PNG, JPEG or GIF picture. Save it as one.`);
  return { ...picture, base64: bytes.toString('base64') };
}
