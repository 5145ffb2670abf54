// The real terminal's screen, which a shell's sandbox and Remit both write on.
import type { Terminal } from '../../doors/sandbox/terminal.js';
import { writeAll } from '../../doors/sandbox/tty.js';
import type { Person } from './person.js';

const CONTROLS =
  /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])|[\0-\t\v-\x1f]/g;
const TAIL_BYTES = 512;

export class Screen {
  readonly #terminal: Terminal;
  readonly #person: Person;
  #midLine = false;

  constructor(terminal: Terminal, person: Person) {
    this.#terminal = terminal;
    this.#person = person;
  }

  /** Notes where output leaves the cursor. */
  follow(bytes: Buffer): void {
    const text = bytes.subarray(-TAIL_BYTES).toString('latin1').replace(CONTROLS, '');
    if (text) this.#midLine = !text.endsWith('\n');
  }

  /** Goes to the start of a line, for Remit's own words or a prompt. */
  newLine(): void {
    if (this.#midLine) process.stderr.write('\r\n');
    this.#midLine = false;
  }

  /** It waits for any question to be over, unless the terminal is `lent` to the one who writes. */
  async write(bytes: Buffer, lent: boolean): Promise<void> {
    if (!lent) await this.#person.free;
    this.follow(bytes);
    const text = bytes.toString('latin1').replaceAll('\n', '\r\n');
    await writeAll(this.#terminal.outer, Buffer.from(text, 'latin1'));
    // The terminal itself echoes the Enter that answers a question.
    if (lent) this.#midLine = false;
  }
}
