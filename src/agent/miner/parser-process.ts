// The process that parses what a target wrote. A native parser that overflows its stack takes its
// whole process down, so this one holds nothing else.
import { messageOf } from '../../base/errors.js';
import { readMarkup, readSourceMap } from './documents.js';
import { Linked, type Page } from './linked.js';
import { sightingsIn } from './sightings.js';
import { parseUnit, type Source, type Unit } from './syntax.js';

const units = new Map<string, Unit>();

const jobs = {
  markup: readMarkup,
  map: readSourceMap,
  /** Gives the URL of its source map, as written. */
  load(source: Source): string | null {
    const unit = parseUnit(source);
    units.set(source.id, unit);
    return unit.map;
  },
  search: (page: Page, ids: string[]) =>
    sightingsIn(
      new Linked(
        page,
        ids.flatMap((id) => units.get(id) ?? []),
      ),
    ),
};
export type Jobs = typeof jobs;

process.on('message', ([name, given]: [keyof Jobs, never[]]) => {
  try {
    process.send?.({ result: (jobs[name] as (...given: never[]) => unknown)(...given) });
  } catch (error) {
    process.send?.({ fault: messageOf(error) });
  }
});
