// What the comparison with the client's logs found, in sentences.

import { counted } from '../../base/text.js';
import type { LogComparison, Unexplained } from './compare.js';
import { DRIFT_MS } from './skew.js';

const MAX_SHOWN = 20;

const whole = (count: number): string => count.toLocaleString('en');

export function logStatement(logs: LogComparison): string[] {
  const { lines, unexplained, unchecked, forwarded, unseen, files } = logs;
  const shown = logs.unexplained_at.slice(0, MAX_SHOWN);
  const unread = files.reduce((sum, file) => sum + file.unread - file.unread_from_tester, 0);
  const unreadable = files.filter((file) => file.unread_from_tester > 0);
  const more =
    unexplained -
    shown.reduce((sum, { count }) => sum + count, 0) -
    unreadable.reduce((sum, file) => sum + file.unread_from_tester, 0);
  const outcome =
    unexplained > 0
      ? `The ledger does not explain ${whole(unexplained)} of them:`
      : `The ledger explains ${unchecked > 0 ? whole(logs.explained) : 'all'} of them.`;
  return [
    `Your logs have ${counted(lines, 'line')} from the tester's addresses. ${outcome}`,
    ...shown.map(describe),
    ...(more > 0 ? [`  … and ${whole(more)} more. --json lists up to 1,000 such seconds.`] : []),
    ...unreadable.map(
      ({ name, unread_from_tester: count, unread_lines }) =>
        `  ${counted(count, 'line')} that could not be read (${placed(name, unread_lines, count)})`,
    ),
    shown.some((each) => !each.lines) &&
      'Lines so close together cannot be told apart. The count is exact, but the second is an estimate and no one line is accused.',
    unchecked > 0 &&
      `${counted(unchecked, 'line')} cannot be checked: at that time Remit carried an unopened connection, a flow or a lookup, and did not count what it held.`,
    forwarded > 0 &&
      `X-Forwarded-For alone names the tester on ${counted(forwarded, 'line')}. Anyone can write that header.`,
    unseen.length > 0 && `No line is from ${unseen.join(' or ')}. Check that for a mistake.`,
    unread > 0 && `${counted(unread, 'line')} of other senders could not be read.`,
    logs.ledger > 0 && confirmation(logs),
    logs.ledger > 0 &&
      logs.covered === 0 &&
      'If your logs know a host by another name or address than the ledger, say which it is with --host.',
    ...clocks(logs),
  ].filter((line) => line !== false);
}

const placed = (file: string, numbers: readonly number[], count: number): string =>
  `${file}, ${count === 1 ? 'line' : 'lines'} ${numbers.join(', ')}${count > numbers.length ? ', …' : ''}`;

function describe({ time, file, kind, host, method, count, among, lines }: Unexplained): string {
  const noun = kind === 'connection' ? kind : `${method ?? 'malformed'} request`;
  if (lines) return `  ${time}  ${counted(count, noun)} to ${host} (${placed(file, lines, count)})`;
  const part = among > count ? `${whole(count)} of ${counted(among, noun)}` : counted(count, noun);
  return `  ${time}  ${part} to ${host} (${file})`;
}

function confirmation({ confirmed, covered, ledger, kinds }: LogComparison): string {
  // Rounded down, so that only all of them make 100%.
  const percent = Math.floor((confirmed * 1000) / ledger) / 10;
  const rest = [
    ledger > covered && `${whole(ledger - covered)} went to other hosts or at other times`,
    covered > confirmed && `${whole(covered - confirmed)} should be in these logs and have no line`,
  ].filter(Boolean);
  const nouns = kinds.map((kind) => `${kind}s`).join(' and ');
  return `The logs confirm ${percent}% of the ledger's ${nouns} (${whole(confirmed)} of ${whole(ledger)}).${rest.length > 0 ? ` Of the rest, ${rest.join(', and ')}.` : ''}`;
}

function clocks({ files }: LogComparison): string[] {
  const measured = files.filter((file) => file.skew_seconds !== null);
  const skews = [...new Set(measured.map((file) => file.skew_seconds as number))];
  if (skews.length === 0)
    return ["Too few lines fit the ledger to measure the logs' clock, so it was taken as right."];
  return skews.map((skew) => {
    const [first, ...others] = measured.filter((file) => file.skew_seconds === skew);
    const rest = others.length > 0 ? ` and ${counted(others.length, 'other file')}` : '';
    const clock = skews.length === 1 ? "The logs' clock" : `The clock of ${first?.name}${rest}`;
    if (skew === 0) return `${clock} agrees with the ledger's.`;
    // Traffic at a steady rate fits any other at that rate.
    const doubt =
      Math.abs(skew) * 1000 > DRIFT_MS
        ? " Check that server's clock. If it was right, those lines were sent around Remit or the ledger's times are wrong."
        : '';
    return `${clock} is ${length(Math.abs(skew))} ${skew > 0 ? 'ahead of' : 'behind'} the ledger's, which was allowed for.${doubt}`;
  });
}

function length(seconds: number): string {
  if (seconds < 120) return counted(seconds, 'second');
  const parts = { hour: seconds / 3600, minute: (seconds / 60) % 60, second: seconds % 60 };
  return Object.entries(parts)
    .filter(([, count]) => count >= 1)
    .map(([unit, count]) => counted(Math.floor(count), unit))
    .join(' ');
}
