import type { Command } from 'commander';
import { type Add, acting, routing } from './flags.js';

export function mineCommands(_program: Command, add: Add): void {
  const about = "list the endpoints in a site's pages, scripts and source maps, each with its host";
  acting(routing(add('mine <url...>', about, () => import('../commands/mine.js'), 'mineSite')))
    .option('--depth <n>', 'follow links this far from a given URL (default 2)')
    .option('--max-pages <n>', 'fetch no more pages than this (default 50)')
    .option('--max-files <n>', 'fetch no more scripts and maps than this (default 2000)')
    .option('--wait', 'wait for each approval that a request needs')
    .option('--all', 'print a table of every endpoint, and not only the URLs in scope')
    .option('--json', 'print every endpoint as a line of JSON');
}
