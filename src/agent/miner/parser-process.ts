// The process that parses what a target wrote. A native parser that overflows its stack takes its
// whole process down, so this one holds nothing else.
import { messageOf } from '../../base/errors.js';
import { chunksIn, importsOf } from './chunks.js';
import { readMarkup, readSourceMap } from './documents.js';
import type { Page } from './elements.js';
import { Linked } from './linked.js';
import { sightingsIn } from './sightings.js';
import { parseUnit, type Source, type Unit } from './syntax.js';

const units = new Map<string, Unit>();
const linked = (page: Page, ids: string[]): Linked =>
  new Linked(
    page,
    ids.flatMap((id) => units.get(id) ?? []),
  );

const jobs = {
  markup: readMarkup,
  map: readSourceMap,
  /** Gives the URL of its source map, as written. */
  load(source: Source): string | null {
    const unit = parseUnit(source);
    units.set(source.id, unit);
    return unit.map;
  },
  imports: (page: Page, ids: string[]) => chunksIn(linked(page, ids), new Set(), importsOf),
  chunks: (page: Page, ids: string[]) => chunksIn(linked(page, ids)),
  search: (page: Page, ids: string[], until: number) => sightingsIn(linked(page, ids), until),
};
export type Jobs = typeof jobs;

process.on('message', ([name, given]: [keyof Jobs, never[]]) => {
  try {
    process.send?.({ result: (jobs[name] as (...given: never[]) => unknown)(...given) });
  } catch (error) {
    process.send?.({ fault: messageOf(error) });
  }
});
