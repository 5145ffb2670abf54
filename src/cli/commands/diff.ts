import { changeLines, diffRoes } from '../../authoring/diff/roe-diff.js';
import { readScope } from '../any-scope.js';
import type { Common } from '../options.js';
import { EXIT, printJson, printMany, tell } from '../output.js';

/** What every import speaks of, even by leaving it empty. */
const IMPORTED = ['in_scope_targets', 'out_of_scope_targets', 'non_network_assets', 'rules'];

export async function diff(flags: Common, oldPath: string, newPath: string): Promise<number> {
  const before = await readScope(oldPath, 'compared');
  const after = await readScope(newPath, 'compared');
  let changes = diffRoes(before.draft, after.draft);
  const imported = before.imported ?? after.imported;
  if (imported && !(before.imported && after.imported)) {
    const keys = new Set([...IMPORTED, ...Object.keys(imported.roe)]);
    changes = changes.filter(({ key }) => keys.has(key.split('.')[0] as string));
    tell(`${before.imported ? oldPath : newPath} is no ROE, so only what it gives is compared.`);
  }
  if (flags.json) {
    const [widens, narrows] = ['widens', 'narrows'].map((wanted) =>
      changes.some(({ effect }) => effect === wanted),
    );
    printJson({ widens, narrows, changes });
  } else await printMany(changes.length > 0 ? changeLines(changes) : ['Nothing changed.']);
  return EXIT.yes;
}
