// The person at the real terminal, as a shell reaches them: one question at a time, while the
// sandbox can neither print nor read keys.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import type { Engagement } from '../../base/engagement.js';
import { readCircumstances } from '../../casework/report/circumstances.js';
import { proposalLines } from '../../casework/report/proposal.js';
import { readApprovers, readProposal } from '../../control/approvals/approvals.js';
import type { KeeperLink } from '../../doors/sandbox/keeper-link.js';
import type { Terminal } from '../../doors/sandbox/terminal.js';
import type { Command } from '../../doors/shell/command.js';
import { askAtKeyboard, unlikelyKey } from '../../doors/shell/keyboard.js';
import { howToAnswer } from '../ask-approval.js';
import { tell, withoutTelling } from '../output.js';

/** The arguments with which Node runs this very Remit. */
export const remitArguments = ({ folder }: Engagement, words: readonly string[]): string[] => [
  fileURLToPath(new URL('../main.cjs', import.meta.url)),
  ...['-C', folder, ...words],
];

export interface Question {
  /** The command that has caused it. */
  readonly from: Command;
  /** The person has just typed what is asked about, and so expects the question. */
  readonly typed: boolean;
  readonly lines: readonly string[];
  readonly question: string;
  readonly withdrawn: () => boolean;
}

export class Person {
  readonly #engagement: Engagement;
  readonly #keeper: KeeperLink;
  readonly #terminal: Terminal;
  readonly #newLine: () => void;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(engagement: Engagement, keeper: KeeperLink, newLine: () => void) {
    this.#newLine = newLine;
    this.#engagement = engagement;
    this.#keeper = keeper;
    this.#terminal = keeper.terminal as Terminal;
  }

  /** Resolves when nothing is being asked. */
  get free(): Promise<unknown> {
    return this.#turn;
  }

  /** After a yes, `then` runs while the terminal is still the person's. */
  confirm({ from, typed, lines, question, withdrawn }: Question, then?: () => Promise<unknown>) {
    const terminal = this.#terminal;
    const turn = this.#turn.then(async (): Promise<boolean> => {
      if (from.declined || withdrawn()) return false;
      const release = await this.#keeper.output.hold();
      this.#newLine();
      return withoutTelling(() =>
        terminal.lend(async () => {
          const shown = lines.map((line) => `remit: ${line}`);
          const answer = await askAtKeyboard(
            terminal.outer,
            shown,
            `remit: ${question}`,
            typed ? 'y' : unlikelyKey(),
            withdrawn,
          );
          from.declined = answer === 'no' || answer === 'interrupt';
          if (answer === 'interrupt') terminal.signal('SIGINT');
          if (answer === 'yes') await then?.();
          return answer === 'yes';
        }),
      ).finally(release);
    });
    this.#turn = turn.catch(() => {});
    return turn;
  }

  /** False if they leave it unanswered. Where the ROE names its approvers, they are told how to. */
  async approve(id: number, from: Command, withdrawn: () => boolean): Promise<boolean> {
    const engagement = this.#engagement;
    const proposal = await readProposal(engagement, id);
    const lines = proposalLines(proposal, await readCircumstances(engagement));
    if ((await readApprovers(engagement)).approvers.length > 0) {
      await this.#turn;
      tell('This needs approval.', ...lines, howToAnswer(id));
      tell('It waits for the answer. To give one here, press Ctrl-Z, and afterwards type "fg".');
      return true;
    }
    let approved = false;
    await this.confirm(
      { from, typed: from.isCallOf('exec'), lines, question: `Approve proposal ${id}?`, withdrawn },
      async () => {
        const words = ['approve', `${id}`, '--yes', '--reason', 'confirmed in "remit shell"'];
        // It may ask for the passphrase of the approver's key.
        const child = spawn(process.execPath, remitArguments(engagement, words), {
          stdio: ['inherit', 'ignore', 'inherit'],
        });
        approved = (await once(child, 'exit'))[0] === 0;
      },
    );
    return approved;
  }
}
