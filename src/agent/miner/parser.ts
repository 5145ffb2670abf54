// Gives jobs to the parsing process, one at a time, and starts another when it dies.
import { type ChildProcess, fork } from 'node:child_process';
import { LIMITS } from './limits.js';
import type { Page } from './linked.js';
import type { Jobs } from './parser-process.js';
import type { Source } from './syntax.js';

export type Parsed<Name extends keyof Jobs> =
  { readonly result: ReturnType<Jobs[Name]> } | { readonly fault: string };

export class Parser {
  #child: ChildProcess | undefined;
  readonly #loaded = new Set<string>();

  ask<Name extends keyof Jobs>(
    name: Name,
    ...given: Parameters<Jobs[Name]>
  ): Promise<Parsed<Name>> {
    this.#child ??= fork(new URL('./parser-process.js', import.meta.url), {
      execArgv: [`--max-old-space-size=${LIMITS.heapMiB}`],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      env: {},
    }).on('error', () => {});
    const child = this.#child;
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
      const timer = setTimeout(fail, LIMITS.parseMs, `not done in ${LIMITS.parseMs / 1000} s`);
      child.once('message', finish).once('exit', died).send([name, given]);
    });
  }

  async load(source: Source): Promise<Parsed<'load'>> {
    const answer = await this.ask('load', source);
    if ('result' in answer) this.#loaded.add(source.id);
    return answer;
  }

  async search(page: Page, sources: readonly Source[]): Promise<Parsed<'search'>> {
    for (const source of sources) if (!this.#loaded.has(source.id)) await this.load(source);
    return this.ask(
      'search',
      page,
      sources.map(({ id }) => id),
    );
  }

  close(): void {
    this.#child?.kill('SIGKILL');
    this.#child = undefined;
    this.#loaded.clear();
  }
}
