// Gives jobs to the parsing process, one at a time, and starts another when it dies.
import { type ChildProcess, fork } from 'node:child_process';
import type { Page } from './elements.js';
import { LIMITS } from './limits.js';
import type { Jobs } from './parser-process.js';
import type { Source } from './syntax.js';

export type Parsed<Name extends keyof Jobs> =
  { readonly result: ReturnType<Jobs[Name]> } | { readonly fault: string };

export class Parser {
  #child: ChildProcess | undefined;
  /** The length of each script that the process holds. */
  readonly #loaded = new Map<string, number>();

  get #seconds(): number {
    const mebibytes = [...this.#loaded.values()].reduce((sum, each) => sum + each, 0) >> 20;
    return LIMITS.seconds + LIMITS.secondsPerMiB * mebibytes;
  }

  ask<Name extends keyof Jobs>(
    name: Name,
    ...given: Parameters<Jobs[Name]>
  ): Promise<Parsed<Name>> {
    this.#child ??= fork(new URL('./parser-process.js', import.meta.url), {
      execArgv: [`--max-old-space-size=${LIMITS.heapMiB}`, '--max-semi-space-size=64'],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      env: {},
    }).on('error', () => {});
    const child = this.#child;
    const seconds = this.#seconds;
    return new Promise((resolve) => {
      const finish = (answer: Parsed<Name>): void => {
        clearTimeout(timer);
        child.off('message', finish).off('exit', died);
        resolve(answer);
      };
      const fail = (fault: string): void => {
        finish({ fault });
        this.close();
      };
      const died = (): void => fail('nested too deeply, or too large, for the parser');
      const timer = setTimeout(fail, seconds * 1000, `not done in ${seconds} s`);
      child.once('message', finish).once('exit', died).send([name, given]);
    });
  }

  async load(source: Source): Promise<Parsed<'load'>> {
    // Counted first, so that a large script has the time that its size earns.
    this.#loaded.set(source.id, source.text.length);
    const answer = await this.ask('load', source);
    if ('fault' in answer) this.#loaded.delete(source.id);
    return answer;
  }

  /** The process is given again what it lost when it died. */
  async over<Name extends 'imports' | 'chunks' | 'search'>(
    name: Name,
    page: Page,
    sources: readonly Source[],
  ): Promise<Parsed<Name>> {
    for (const source of sources) {
      const loaded = this.#loaded.has(source.id) ? undefined : await this.load(source);
      if (loaded && 'fault' in loaded) return loaded;
    }
    // A search stops early enough to hand over what it has found.
    const until = Date.now() + this.#seconds * 800;
    return this.ask(
      name,
      ...([page, sources.map(({ id }) => id), until] as Parameters<Jobs[Name]>),
    );
  }

  close(): void {
    this.#child?.kill('SIGKILL');
    this.#child = undefined;
    this.#loaded.clear();
  }
}
