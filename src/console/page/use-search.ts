import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Found, Query, Step } from '../search.js';
import { ask, type Failure } from './client.js';

/** The search rests once it has found this many more. */
const ENOUGH = 25;
const TYPING_MS = 200;

interface Progress extends Step {
  readonly busy: boolean;
  readonly error: string | null;
}

export interface Search extends Progress {
  restart(): void;
  more(): void;
  cancel(): void;
}

const NOTHING: Progress = { found: [], next: null, size: 0, busy: true, error: null };

/** Asks for one step after another, so that a search can be left, and taken up again, at any point. */
export function useSearch({ text, only, least }: Query): Search {
  const [progress, setProgress] = useState(NOTHING);
  const latest = useRef(0);

  async function run(earlier?: Progress): Promise<void> {
    const mine = ++latest.current;
    let found: readonly Found[] = earlier?.found ?? [];
    let from = earlier?.next ?? undefined;
    let size = earlier?.size;
    const goal = found.length + ENOUGH;
    try {
      for (let busy = true; busy; ) {
        const step = await ask<Step>('search', { text, only, least, from });
        if (mine !== latest.current) return;
        found = [...found, ...step.found];
        size ??= step.size;
        from = step.next ?? undefined;
        busy = step.next !== null && found.length < goal;
        setProgress({ found, next: step.next, size, busy, error: null });
      }
    } catch (error) {
      if (mine !== latest.current) return;
      setProgress((last) => ({ ...last, busy: false, error: (error as Failure).message }));
    }
  }

  useLayoutEffect(() => {
    latest.current++;
    setProgress(NOTHING);
    const timer = setTimeout(() => run(), text ? TYPING_MS : 0);
    return () => clearTimeout(timer);
  }, [text, only, least]);

  return {
    ...progress,
    restart: () => void run(),
    more: () => void run(progress),
    cancel() {
      latest.current++;
      setProgress((last) => ({ ...last, busy: false }));
    },
  };
}
