// Reads what `notify add` was given. No message here repeats an argument: a URL, which is a
// secret, may have been typed in any place.

import { X509Certificate } from 'node:crypto';
import { InputError } from '../base/errors.js';
import { decodeText, readBytes } from '../base/text-file.js';
import {
  DEFAULT_TOPICS,
  FORMATS,
  type Mail,
  type Settings,
  TOPICS,
} from '../ledger/outbox/channels.js';
import { ALERT_SEVERITIES } from '../policy/scope/alert-kinds.js';
import { inputLines } from './input-lines.js';
import { readPassphrases } from './passphrase.js';

const MAX_URL = 4096;
const MAX_RECIPIENTS = 50;
/** One bare mailbox, with nothing that could begin another or end a header. */
const ADDRESS = /^(?=.{3,254}$)[\w!#$%&'*+/=?^`{|}~.-]+@[a-z\d](?:[a-z\d.-]*[a-z\d])?$/i;

/** The format that a webhook's host and path call for. Discord also takes Slack's, at `/slack`. */
const SERVICE_URLS = [
  ['slack', /^hooks\.slack(?:-gov)?\.com\/|^(?:\w+\.)?discord(?:app)?\.com\/.*\/slack$/],
  ['discord', /^(?:\w+\.)?discord(?:app)?\.com\//],
  ['teams', /^[^/]+\.(?:webhook\.office\.com|logic\.azure\.(?:com|us)|api\.powerplatform\.com)\//],
  ['pagerduty', /^events\.(?:eu\.)?pagerduty\.com\//],
] as const;

export interface ChannelFlags {
  readonly ca?: string;
  readonly format?: string;
  readonly on?: string[];
  readonly minSeverity?: string;
  readonly to?: string[];
  readonly from?: string;
}

const wordsOf = (lists: readonly string[]): string[] =>
  lists.flatMap((list) => list.split(',')).map((word) => word.trim());

function oneOf<Word extends string>(flag: string, words: readonly Word[], given: string): Word {
  const word = words.find((each) => each === given);
  if (word) return word;
  throw new InputError(`${flag} is one of: ${words.join(', ')}.`);
}

function hasReadableLogin({ username, password }: URL): boolean {
  try {
    return [username, password].every((part) => !decodeURIComponent(part).includes('\0'));
  } catch {
    return false;
  }
}

async function readUrl(given: string): Promise<URL> {
  let text = given;
  if (given === '-') {
    for await (const [line] of inputLines()) {
      text = line ?? text;
      if (line) break;
    }
  }
  const sound = text.length <= MAX_URL && /^(?:http|smtp)s?:\/\/\S+$/i.test(text);
  if (sound && URL.canParse(text) && hasReadableLogin(new URL(text))) return new URL(text);
  throw new InputError(
    `That is not a channel's URL. Give one that starts with https://, http://, smtps:// or smtp://, of up to ${MAX_URL} characters.`,
  );
}

function mailOf({ to: lists = [], from: given }: ChannelFlags, url: URL): Mail {
  // The domain is folded as the mailer folds it, so that the server's answer names the same text.
  const folded = wordsOf(lists).map((each) => each.replace(/@.*/, (at) => at.toLowerCase()));
  const to = [...new Set(folded)];
  if (to.length === 0 || to.length > MAX_RECIPIENTS || !to.every((each) => ADDRESS.test(each))) {
    throw new InputError(
      `Email needs --to, with 1 to ${MAX_RECIPIENTS} bare addresses such as lead@acme.example, and commas between.`,
    );
  }
  const from = given ?? decodeURIComponent(url.username);
  if (ADDRESS.test(from)) return { from, to };
  throw new InputError('Email needs --from, with one bare address such as remit@acme.example.');
}

async function withPassword(url: URL, typed: boolean): Promise<string> {
  if (!url.hostname || url.pathname.length > 1 || url.search || url.hash)
    throw new InputError("A mail server's URL is smtps://USER@HOST:PORT, with nothing after it.");
  if (url.password && (typed || !url.username)) {
    throw new InputError(
      'Give the user and leave the password out of the URL, since others can read arguments. Remit asks for it.',
    );
  }
  if (url.username && !url.password) {
    if (!typed) throw new InputError('A URL on standard input needs its password in it.');
    const [password = ''] = await readPassphrases(["The mail server's password"]);
    url.password = encodeURIComponent(password);
  }
  url.pathname = '';
  return url.href;
}

/** PagerDuty gives its key alone, or inside an integration's URL. It is kept as the URL's query. */
async function withRoutingKey(url: URL, typed: boolean): Promise<string> {
  const given =
    url.searchParams.get('routing_key') ?? /^\/integration\/([^/]+)/.exec(url.pathname)?.[1];
  const [key = ''] =
    given === undefined && typed ? await readPassphrases(["PagerDuty's integration key"]) : [given];
  if (!/^\w{32}$/.test(key.trim())) {
    throw new InputError(
      'PagerDuty needs the key of an Events API v2 integration, which has 32 characters. Type it when asked, or end the URL with ?routing_key=KEY.',
    );
  }
  return new URL(`/v2/enqueue?routing_key=${key.trim()}`, url).href;
}

/** The certificates are kept, since any of Remit's processes may be the one that sends. */
function readCa(path: string): string[] {
  try {
    const bytes = readBytes(path);
    const pem = /-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----/gs;
    const isDer = bytes[0] === 0x30 && bytes[1] === 0x82;
    const blocks = (!isDer && decodeText(bytes, path).match(pem)) || [bytes];
    return blocks.map((block) => new X509Certificate(block).toString());
  } catch {
    throw new InputError("--ca needs a readable file with the CA's certificate, in PEM or DER.");
  }
}

export async function channelSettings(flags: ChannelFlags, text: string): Promise<Settings> {
  const url = await readUrl(text);
  const words: readonly string[] = flags.on ? wordsOf(flags.on) : DEFAULT_TOPICS;
  const on = TOPICS.filter((topic) => words.includes(topic));
  if (new Set(words).size > on.length)
    throw new InputError(`--on takes these, with commas between: ${TOPICS.join(', ')}.`);
  const min_severity = oneOf('--min-severity', ALERT_SEVERITIES, flags.minSeverity ?? 'low');
  if (flags.ca && url.protocol === 'http:') throw new InputError('--ca needs https://.');
  const common = { on, min_severity, ca: flags.ca === undefined ? undefined : readCa(flags.ca) };
  if (url.protocol.startsWith('smtp')) {
    if (flags.format) throw new InputError('--format is for webhooks. Email is plain text.');
    const mail = mailOf(flags, url);
    return { url: await withPassword(url, text !== '-'), format: 'email', ...common, mail };
  }
  if (flags.to || flags.from)
    throw new InputError('--to and --from go with a URL that starts with smtps:// or smtp://.');
  const known = SERVICE_URLS.find(([, pattern]) => pattern.test(url.hostname + url.pathname));
  const format = oneOf('--format', FORMATS, flags.format ?? known?.[0] ?? 'json');
  if (format === 'pagerduty' && on.includes('checkpoints'))
    throw new InputError(
      'PagerDuty would page someone for each checkpoint. Send them by email or another webhook.',
    );
  const href = format === 'pagerduty' ? await withRoutingKey(url, text !== '-') : url.href;
  return { url: href, format, ...common };
}
