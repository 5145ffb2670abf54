// An engagement's webhooks. Each is a folder in `.remit/webhooks/`, since its URL is a secret.

import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../ledger/replace-file.js';

export const TOPICS = ['alerts', 'approvals', 'distress', 'stops', 'caps', 'refusals'] as const;
export type Topic = (typeof TOPICS)[number];

export const FORMATS = ['json', 'slack'] as const;

export interface Settings {
  readonly url: string;
  readonly format: (typeof FORMATS)[number];
  readonly on: readonly Topic[];
}

export interface Webhook {
  readonly id: string;
  readonly folder: string;
  /** Null where its file is damaged. */
  readonly settings: Settings | null;
}

const SETTINGS = 'webhook.json';
const ID = /^[0-9a-f]{6}$/;

export function readJson<T>(path: string): T | null {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) as T;
  } catch {
    return null;
  }
}

/** A reader sees all of it or none. */
export function writeJson(path: string, value: unknown): void {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, JSON.stringify(value), { mode: 0o600 });
  replaceFile(draft, path);
}

export function settingsIn(folder: string): Settings | null {
  const read = readJson<Settings>(join(folder, SETTINGS));
  return read && URL.canParse(read.url) && Array.isArray(read.on) ? read : null;
}

export function webhooksOf(privateFolder: string): Webhook[] {
  const root = join(privateFolder, 'webhooks');
  const ids = existsSync(root) ? readdirSync(root).filter((name) => ID.test(name)) : [];
  return ids.map((id) => ({ id, folder: join(root, id), settings: settingsIn(join(root, id)) }));
}

/** Gives its ID. A URL that is there already takes the new settings. */
export function saveWebhook(privateFolder: string, settings: Settings): string {
  const same = webhooksOf(privateFolder).find((each) => each.settings?.url === settings.url);
  const id = same?.id ?? randomBytes(3).toString('hex');
  const folder = join(privateFolder, 'webhooks', id);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeJson(join(folder, SETTINGS), settings);
  return id;
}

export function removeWebhook({ folder }: Webhook): void {
  rmSync(join(folder, SETTINGS), { force: true });
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}
