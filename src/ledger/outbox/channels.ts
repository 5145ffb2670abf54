// An engagement's webhooks and mail lists. Each is a folder in `.remit/channels/`, since its URL is a secret.

import { randomBytes } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { replaceFile } from '../../base/replace-file.js';
import type { AlertSeverity } from '../../policy/scope/alert-kinds.js';

export const DEFAULT_TOPICS = [
  'alerts',
  'approvals',
  'distress',
  'stops',
  'caps',
  'refusals',
] as const;
/** Checkpoints are for the client, so a channel gets them only if it asks. */
export const TOPICS = [...DEFAULT_TOPICS, 'checkpoints'] as const;
export type Topic = (typeof TOPICS)[number];

export const FORMATS = ['json', 'slack', 'teams', 'discord', 'pagerduty'] as const;

export interface Mail {
  readonly from: string;
  readonly to: readonly string[];
}

export interface Settings {
  readonly url: string;
  readonly format: (typeof FORMATS)[number] | 'email';
  readonly on: readonly Topic[];
  readonly min_severity: AlertSeverity;
  /** Certificates in PEM, which are trusted in place of the public CAs. */
  readonly ca?: string[] | undefined;
  /** For email alone. */
  readonly mail?: Mail;
}

export const isLoopback = ({ hostname }: URL): boolean =>
  /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(hostname);

export interface Channel {
  readonly id: string;
  readonly folder: string;
  /** Null where its file is damaged. */
  readonly settings: Settings | null;
}

const SETTINGS = 'channel.json';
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
  const sound = read && URL.canParse(read.url) && Array.isArray(read.on);
  return sound && (read.url.startsWith('http') ? !read.mail : Array.isArray(read.mail?.to))
    ? read
    : null;
}

export function channelsOf(privateFolder: string): Channel[] {
  const root = join(privateFolder, 'channels');
  const ids = existsSync(root) ? readdirSync(root).filter((name) => ID.test(name)) : [];
  return ids.map((id) => ({ id, folder: join(root, id), settings: settingsIn(join(root, id)) }));
}

/** A mail server's password may change, and one server may have several lists. */
export function identityOf({ url, mail }: Settings): string {
  const { protocol, username, host } = new URL(url);
  return mail ? [protocol, username, host, ...mail.to.toSorted()].join(' ') : url;
}

/** Gives its ID. A channel that is there already takes the new settings. */
export function saveChannel(privateFolder: string, settings: Settings): string {
  const same = channelsOf(privateFolder).find(
    (each) => each.settings && identityOf(each.settings) === identityOf(settings),
  );
  const id = same?.id ?? randomBytes(3).toString('hex');
  const folder = join(privateFolder, 'channels', id);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeJson(join(folder, SETTINGS), settings);
  return id;
}

/** It is renamed first, so that a sender that is still running can add no file to it. */
export function removeChannel({ folder }: Channel): void {
  const removed = `${folder}.removed`;
  if (existsSync(folder)) renameSync(folder, removed);
  rmSync(removed, { recursive: true, force: true, maxRetries: 3 });
}
