// The visits that are under way. This is no Set, since one that is always added to and deleted from
// keeps its former members alive through V8's young collections, which slows every request.
import type { Visit } from './visit.js';

export class Visits {
  readonly #places: (Visit | null)[] = [];
  readonly #free: number[] = [];

  /** Holds it until its capture is committed. */
  add(visit: Visit): void {
    const place = this.#free.pop() ?? this.#places.length;
    this.#places[place] = visit;
    void visit.captured.then(() => {
      this.#places[place] = null;
      this.#free.push(place);
    });
  }

  *[Symbol.iterator](): Generator<Visit> {
    for (const visit of this.#places) if (visit) yield visit;
  }
}
