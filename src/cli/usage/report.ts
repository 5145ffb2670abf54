import type { Command } from 'commander';
import { type Add, json } from './flags.js';

export function reportCommands(_program: Command, add: Add): void {
  json(add('report', "write the client's report", () => import('../commands/report.js'), 'report'))
    .option('--format <format>', 'html, docx, markdown, json, sarif or csv')
    .option('--out <file>', 'write it here, in the format that the name says')
    .option('--public', 'only findings past their publication date, with public evidence');
  json(add('graph', 'draw the attack graph', () => import('../commands/graph.js'), 'graph'))
    .option('--state <state>', 'only the paths to hypotheses in this state')
    .option('--steps', 'also show each step of "remit run", with its reasoning');
}
