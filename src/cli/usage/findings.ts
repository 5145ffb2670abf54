import type { Command } from 'commander';
import { type Add, collect, json } from './flags.js';

const describing = (command: Command): Command =>
  json(command)
    .option('--title <text>', 'what is wrong, in a line')
    .option(
      '--target <target>',
      'the host, host:port or URL where it was seen (repeatable)',
      collect,
    )
    .option('--evidence <id>', 'an item of evidence (repeatable)', collect)
    .option('--picture <file>', 'a screenshot that is fit to show (repeatable)', collect)
    .option('--mark <text>', 'text to point out in the evidence (repeatable)', collect)
    .option('--design', 'a weakness of the design, which needs no traffic')
    .option('--cwe <id>', 'such as CWE-79')
    .option('--cvss <vector>', 'a CVSS 3.1 or 4.0 vector. Remit computes the score')
    .option('--severity <word>', "critical, high, medium, low or info; by default, the score's")
    .option('--description <text>', 'what it is')
    .option('--steps <text>', 'how to reproduce it')
    .option('--impact <text>', 'what it lets someone do')
    .option('--fix <text>', 'how to put it right')
    .option('--status <word>', 'open, confirmed, fixed, accepted or false_positive');

export function findingCommands(program: Command, add: Add): void {
  const read = () => import('../commands/finding-read.js');
  const write = () => import('../commands/finding-write.js');
  const finding = program.command('finding').description('record, import and export findings');
  describing(
    add(
      'add [file]',
      'record a finding from flags, Markdown or your editor',
      write,
      'add',
      finding,
    ),
  );
  json(add('list', 'list findings, and then observations', read, 'list', finding))
    .option('--severity <word>', 'only this severity')
    .option('--status <word>', 'only this status');
  json(add('show <id>', 'show one finding', read, 'show', finding));
  describing(
    add('edit <id> [file]', 'change it, or open it in your editor', write, 'edit', finding),
  ).option('--remove-evidence <id>', 'stop citing this item (repeatable)', collect);
  json(
    add(
      'import <file>',
      'read nmap, nuclei, ZAP, Burp, Nessus, testssl or SARIF',
      write,
      'importFile',
      finding,
    ),
  );
  json(add('export <id>', 'write a finding as Markdown, or as JSON', read, 'exportOne', finding))
    .option('--public', 'for publication: from the agreed date, with public evidence only')
    .option('--out <file>', 'write it here');

  const retest = () => import('../commands/retest.js');
  json(
    add(
      'retest <folder>',
      "carry an earlier engagement's findings into this one",
      retest,
      'retest',
    ),
  );

  const dates = () => import('../commands/disclosure.js');
  const disclosure = json(add('disclosure', 'show what is due to be published', dates, 'due'));
  json(
    add('set <id>', "record a finding's dates, or the vendor's response", dates, 'set', disclosure),
  )
    .option('--report-date <date>', 'when the vendor was told: 2026-06-02, or today')
    .option('--vendor-response <text>', 'what the vendor said')
    .option('--publication-date <date>', 'the agreed date')
    .option('--preset <days>', 'publication follows the report by 7, 45 or 90 days')
    .option('--reason <text>', 'why a date that was agreed is moved');
  json(add('extend <id>', 'put the agreed date back', dates, 'extend', disclosure))
    .option('--days <n>', 'by this many days')
    .option('--to <date>', 'or to this date')
    .option('--reason <text>', 'why. It is kept with the finding');
}
