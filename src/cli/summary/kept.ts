// The line that says, when a run ends, what evidence it left.

import { counted } from '../../base/text.js';
import type { GateState } from '../../gate/state.js';

export class Kept {
  #command: number | null = null;
  #exchanges = 0;
  #first = 0;
  #last = 0;

  constructor({ events }: Pick<GateState, 'events'>) {
    events.on('capture', async ({ about }, written) => {
      const id = await written;
      if (id === null) return;
      if (about.kind === 'command') this.#command = id;
      else {
        if (this.#exchanges++ === 0) this.#first = id;
        this.#last = id;
      }
    });
  }

  lines(): string[] {
    const many = `${counted(this.#exchanges, 'request')} from ${this.#first} to ${this.#last}`;
    const parts = [
      this.#exchanges > 0 && (this.#exchanges > 1 ? many : `the request is ${this.#first}`),
      this.#command !== null && `the command and its output are ${this.#command}`,
    ].filter(Boolean);
    return parts.length > 0 ? [`Evidence: ${parts.join('; ')}.`] : [];
  }
}
