import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Filters } from '../rows.js';
import type { Found, Step } from '../search.js';
import { ask, type Failure } from './client.js';

/** The search rests once it has found this many more. */
const ENOUGH = 25;
const TYPING_MS = 200;

interface Progress extends Step {
  readonly busy: boolean;
  readonly error: string | null;
}

export interface Search extends Progress {
  /** Starts again from the newest record, unless it is still at work. */
  refresh(): void;
  more(): void;
  cancel(): void;
}

const NOTHING: Progress = { found: [], next: null, captures: [], size: 0, busy: true, error: null };

/** Asks for one step after another, so that a search can be left, and taken up again, at any point. */
export function useSearch(filters: Filters): Search {
  const [progress, setProgress] = useState(NOTHING);
  const latest = useRef(0);
  const finished = useRef(0);

  async function run(earlier?: Progress): Promise<void> {
    const mine = ++latest.current;
    let found: readonly Found[] = earlier?.found ?? [];
    let from = earlier?.next ?? undefined;
    let captures = earlier?.captures;
    let size = earlier?.size;
    const goal = found.length + ENOUGH;
    try {
      for (let busy = true; busy; ) {
        const step = await ask<Step>('search', { ...filters, from, captures });
        if (mine !== latest.current) return;
        found = [...found, ...step.found];
        size ??= step.size;
        from = step.next ?? undefined;
        captures = step.captures;
        busy = step.next !== null && found.length < goal;
        setProgress({ ...step, found, size, busy, error: null });
      }
    } catch (error) {
      if (mine !== latest.current) return;
      setProgress((last) => ({ ...last, busy: false, error: (error as Failure).message }));
    }
    finished.current = mine;
  }

  useLayoutEffect(() => {
    latest.current++;
    setProgress(NOTHING);
    const typed = filters.text || filters.host || filters.status || filters.tool;
    const timer = setTimeout(() => run(), typed ? TYPING_MS : 0);
    return () => clearTimeout(timer);
  }, [JSON.stringify(filters)]);

  return {
    ...progress,
    refresh: () => void (finished.current === latest.current && run()),
    more: () => void run(progress),
    cancel() {
      finished.current = ++latest.current;
      setProgress((last) => ({ ...last, busy: false }));
    },
  };
}
