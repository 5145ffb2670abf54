// The operator's log: one row for each command, as Ghostwriter imports it. Its importer wants
// exactly these columns and both dates, reads the file as Latin-1, and takes `description` and
// `comments` as HTML. It updates a row whose `entry_identifier` it already has.
import { hash } from 'node:crypto';
import { asciiOnly, counted } from '../../base/text.js';
import type { Ledger } from '../../ledger/ledger.js';
import { type CommandContent, unpackContent } from '../../records/content.js';
import type { LedgerEvent, LedgerRecord } from '../../records/events.js';
import { maskedContent } from '../evidence/masker.js';
import { maskText } from '../evidence/secrets.js';
import { csvLine } from './csv.js';
import { type LogFilter, matches } from './log.js';
import { commandLine } from './proposal.js';
import { isTraffic } from './traffic-rows.js';

const COLUMNS = [
  'entry_identifier',
  'start_date',
  'end_date',
  'source_ip',
  'dest_ip',
  'tool',
  'user_context',
  'command',
  'description',
  'output',
  'comments',
  'operator_name',
  'tags',
] as const;
type Row = Record<(typeof COLUMNS)[number], string>;

/** Excel holds 32,767 characters in a cell, and Ghostwriter refuses a file with one over 128 KiB. */
const MAX_CELL = 30_000;
const MAX_HOSTS_NAMED = 50;

interface Command {
  readonly run: LedgerRecord<LedgerEvent & { type: 'run' }>;
  /** Whether the filter matches the run or any of its decisions. */
  wanted: boolean;
  /** The time of its latest record. */
  until: string;
  status?: number;
  /** The latest capture of its line and output. */
  evidence?: number;
  refusals: number;
  readonly hosts: Set<string>;
  readonly identities: Set<string>;
}

async function commandsIn(ledger: Ledger, filter: LogFilter): Promise<Command[]> {
  const commands = new Map<number | undefined, Command>();
  const take = (record: LedgerRecord): void => {
    if (record.type === 'run' && record.command_digest) {
      commands.set(record.index, {
        run: record,
        wanted: matches(record, filter),
        until: record.time,
        refusals: 0,
        hosts: new Set(),
        identities: new Set(),
      });
    }
    const captured = record.type === 'capture' && record.kind === 'command';
    const command = commands.get(captured ? record.of : 'run' in record ? record.run : undefined);
    if (!command) return;
    if (command.status === undefined) command.until = record.time;
    if (captured) command.evidence = record.index;
    if (record.type === 'run_end') command.status = record.status;
    if (record.type !== 'decision') return;
    command.wanted ||= matches(record, filter);
    if (record.reason !== 'ok') command.refusals++;
    if (!isTraffic(record)) return;
    if (record.host) command.hosts.add(record.host);
    if (record.identity) command.identities.add(record.identity);
  };
  for await (const rows of ledger.scan(0)) for (const { leaf } of rows) take(JSON.parse(leaf));
  return [...commands.values()].filter(({ wanted }) => wanted);
}

/** Masked, and as it was typed where a shell ran it. Null where the vault does not have it. */
async function lineOf(ledger: Ledger, { evidence }: Command): Promise<string | null> {
  const bytes = evidence === undefined ? null : await ledger.attachment(evidence);
  if (!bytes) return null;
  // The output is scanned too, as a secret in the line may be known only from there.
  const { command } = await maskedContent(ledger, unpackContent(bytes) as CommandContent);
  const [program = '', flag, script] = command;
  const typed = command.length === 3 && flag === '-c' && /^(?:bash|zsh|fish)$/.test(program);
  return typed ? (script as string) : commandLine(command);
}

function outcomeOf({ run, status, refusals, evidence }: Command, line: string | null): string {
  if (run.refused) return `Remit did not start it (${run.refused}).`;
  const sentences = [
    status === undefined ? 'No end is recorded.' : `Exit status ${status}.`,
    refusals > 0 && `${counted(refusals, 'refusal')}.`,
    run.via && `Sent via ${run.via}.`,
    line === null && evidence !== undefined && 'Its evidence is destroyed or locked.',
  ];
  return sentences.filter(Boolean).join(' ');
}

/** Quotes are left as they are, so that the cell reads well in a spreadsheet too. */
const asHtml = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

async function rowOf(ledger: Ledger, ledgerId: string, command: Command): Promise<Row> {
  const { run, hosts, evidence } = command;
  const line = await lineOf(ledger, command);
  const unnamed = hosts.size - MAX_HOSTS_NAMED;
  const named = [...hosts].slice(0, MAX_HOSTS_NAMED).join(', ');
  return {
    entry_identifier: `remit-${ledgerId}-${run.index}`,
    start_date: run.time,
    end_date: command.until,
    source_ip: run.machine,
    dest_ip: unnamed > 0 ? `${named} and ${unnamed} more` : named,
    tool: run.tool ?? '',
    user_context: [...command.identities].join(', '),
    command: line ?? '',
    description: asHtml(await maskText(run.why ?? '')),
    // Output is the client's data. It stays in the vault, where the retention dates reach it.
    output: line === null ? '' : `remit evidence show ${evidence}`,
    comments: asHtml(outcomeOf(command, line)),
    operator_name: run.operator,
    tags: ['remit', run.actor === 'agent' && 'agent', run.refused && 'refused']
      .filter(Boolean)
      .join(','),
  };
}

const clipped = (text: string): string =>
  text.length > MAX_CELL ? `${text.slice(0, MAX_CELL)} [cut short]` : text;

export async function oplogCsv(
  ledger: Ledger,
  filter: LogFilter,
): Promise<{ csv: string; rows: number }> {
  const ledgerId = hash('sha256', JSON.stringify(await ledger.recordAt(0))).slice(0, 8);
  const lines = [COLUMNS.join()];
  for (const command of await commandsIn(ledger, filter)) {
    const row = await rowOf(ledger, ledgerId, command);
    lines.push(csvLine(COLUMNS.map((name) => clipped(asciiOnly(row[name])))));
  }
  return { csv: `${lines.join('\r\n')}\r\n`, rows: lines.length - 1 };
}
