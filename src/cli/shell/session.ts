// A tester's shell while it runs: makes a run of each command that the shell reports, says what came
// of it, and answers the prompt, the sandbox's `remit` and proposals.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Engagement } from '../../base/engagement.js';
import type { KeeperLink } from '../../doors/sandbox/keeper-link.js';
import { SYSTEM_PATH } from '../../doors/sandbox/protocol.js';
import type { Launched } from '../../doors/sandbox/sandbox.js';
import type { Terminal } from '../../doors/sandbox/terminal.js';
import type { Command } from '../../doors/shell/command.js';
import { Commands } from '../../doors/shell/commands.js';
import { ShellFolders } from '../../doors/shell/folders.js';
import { type Mark, Marks } from '../../doors/shell/marks.js';
import { ShellProcesses } from '../../doors/shell/processes.js';
import type { Startup } from '../../doors/shell/startup.js';
import { Stopper } from '../../doors/shell/stopper.js';
import type { Gate } from '../../gate/gate.js';
import { beginTypedRun, type RunPlan } from '../../gate/run.js';
import { toolName } from '../../policy/scope/tool-name.js';
import { howToAnswer } from '../ask-approval.js';
import { type Attendant, type Flags, planOf, toolOf } from '../commands/exec.js';
import type { OpenDoor } from '../open-door.js';
import { beforeTelling, reportBug, tell } from '../output.js';
import { Person } from './person.js';
import { pendingIn, promptOf } from './prompt.js';
import type { Word } from './request.js';
import { Screen } from './screen.js';
import { Summaries } from './summaries.js';

/** How often jobs in the background are looked at. */
const LOOK_MS = 500;
/** How long after a command its last requests, and what it gave up on, take to be known. */
const SETTLE_MS = 120;

export interface Setup {
  readonly startup: Startup;
  readonly flags: Flags & { readonly work: string };
  readonly door: OpenDoor;
  readonly keeper: KeeperLink;
}

export class Session implements Attendant {
  readonly engagement: Engagement;
  readonly gate: Gate;
  readonly work: string;
  readonly folders: ShellFolders;
  readonly commands: Commands;
  readonly person: Person;
  readonly screen: Screen;
  sandbox: Launched | undefined;
  stopper: Stopper | undefined;
  readonly #setup: Setup;
  readonly #terminal: Terminal;
  readonly #marks: Marks;
  readonly #summaries: Summaries;
  readonly #timer: NodeJS.Timeout;
  /** Commands begin and end one at a time. */
  #turn: Promise<unknown> = Promise.resolve();
  /** What is said at the next prompt, of jobs that have ended in the background. */
  #untold: string[] = [];
  #prompt = '';
  #closure: string | undefined;
  /** When the shell's line was last known to be empty. */
  #emptyAt = 0;
  #closed = false;
  readonly #endedRuns: number[] = [];

  constructor(setup: Setup) {
    const { startup, flags, door, keeper } = setup;
    const { state } = door.network.gate;
    this.#setup = setup;
    this.#terminal = keeper.terminal as Terminal;
    this.engagement = state.engagement;
    this.gate = door.network.gate;
    this.work = flags.work;
    this.folders = new ShellFolders(this.engagement, startup);
    this.#marks = new Marks(this.folders.shown);
    this.commands = new Commands(this.gate, [startup.name]);
    this.person = new Person(this.engagement, keeper, () => this.screen.newLine());
    this.screen = new Screen(this.#terminal, this.person);
    this.#summaries = new Summaries(state, this.commands);

    tell(
      `This shell is inside the gate, and each command is recorded. It works in ${this.work}.`,
      'Commands such as "remit status" work in here too. "exit" leaves it.',
    );
    beforeTelling(() => this.screen.newLine());
    keeper.output.divert((bytes) => {
      this.screen.follow(bytes);
      this.commands.print(bytes);
    });
    this.#marks.serve((mark) => this.#inTurn(() => this.#answer(mark))).catch(reportBug);
    state.events.on('change', () => this.#tellOfChange());
    state.events.on('proposal', (id) => void this.#askFor(id).catch(reportBug));
    this.#timer = setInterval(() => void this.#inTurn(() => this.#look()), LOOK_MS).unref();
  }

  get job(): Attendant['job'] {
    return {
      binds: this.folders.binds,
      onLaunch: (sandbox) => {
        this.sandbox = sandbox;
        this.stopper = new Stopper(this.gate.state, this.commands, sandbox.end);
      },
    };
  }

  /** The flags with which the shell looks names up. */
  get lookupFlags(): Word[] {
    const { resolver, hosts } = this.#setup.flags;
    const named = Object.entries({ '--resolver=': resolver, '--hosts=': hosts });
    return named.flatMap(([flag, text]) => (text === undefined ? [] : { flag, text }));
  }

  /** What is said of a command in `folder`, should it need approval. */
  planFor(flags: Flags, command: readonly string[], folder = this.work): RunPlan {
    const all = { ...this.#setup.flags, ...flags };
    const plan = planOf(this.engagement, all, command, folder);
    const setting = folder === this.work ? plan.setting : [...plan.setting, `in ${folder}`];
    return { ...plan, setting, passthrough: all.passthrough, byHost: true, wait: true };
  }

  /** A word that is no program may be a password, typed at the wrong prompt, and the ledger is for good. */
  toolOf(word: string, folder = this.work): string | undefined {
    const { processes } = this.commands;
    const folders = word.includes('/')
      ? ['/', folder]
      : `${process.env.PATH}:${SYSTEM_PATH}`.split(':');
    const known =
      word === 'remit' || folders.some((each) => word && processes?.has(join('/', each, word)));
    return known ? toolName(toolOf(word)) : undefined;
  }

  /** With `pid`, the command is all that this process starts. */
  async begin(command: Command, pid?: number): Promise<void> {
    await this.#setup.keeper.output.flush();
    // In the course of a day, an address may pass to a host that is not in scope.
    if (this.commands.all.size === 0) this.sandbox?.forgetNames();
    this.commands.begin(command, pid);
    this.sandbox?.starting(command.line.split(/\s+/));
  }

  end(command: Command, status: number, quiet = this.#setup.flags.quiet): Promise<void> {
    return this.#inTurn(() => this.#finish(command, status, quiet));
  }

  /** Puts a proposal to the person. False if they leave it open. */
  async approve(id: number, from: Command, gone?: AbortSignal): Promise<boolean> {
    const { state } = this.gate;
    await state.transact([], () => {});
    const withdrawn = (): boolean =>
      this.#closed || gone?.aborted || state.stopped !== undefined || !this.#pending.includes(id);
    const answered =
      (await this.person.approve(id, from, withdrawn)) || !this.#pending.includes(id);
    if (!answered && !this.#closed) tell(`Proposal ${id} is left open. ${howToAnswer(id)}`);
    return answered;
  }

  /** The shell has ended with this status. */
  async close(status: number): Promise<void> {
    this.#closed = true;
    clearInterval(this.#timer);
    this.#marks.close();
    await this.person.free;
    await this.#inTurn(async () => {
      for (const command of this.commands.all) command.status ??= status;
      await this.#record([...this.commands.all]);
      await this.commands.own.save(status);
      if (!this.#setup.flags.quiet) tell(...this.#untold);
    });
    this.folders.close();
  }

  #pendingAt: [snapshot: unknown, ids: number[]] = [null, []];

  get #pending(): number[] {
    const { state } = this.gate;
    if (this.#pendingAt[0] !== state.snapshot) this.#pendingAt = [state.snapshot, pendingIn(state)];
    return this.#pendingAt[1];
  }

  #inTurn<Result>(task: () => Promise<Result>): Promise<Result> {
    const result = this.#turn.then(task);
    this.#turn = result.catch(reportBug);
    return result;
  }

  async #answer({ kind, shell, status, line }: Mark): Promise<string> {
    const { commands, gate } = this;
    const { keeper, startup } = this.#setup;
    await keeper.output.flush();
    commands.processes ??= new ShellProcesses(keeper.pid, shell, this.#terminal.slave);
    // Keys that came while a command ran may be the start of the next line.
    if (kind === 'start' || !commands.current) this.#emptyAt = performance.now();
    await this.#finish(commands.current, status);
    if (kind === 'start' && line.trim() !== '') {
      const typed = line.trim();
      const folder = commands.processes.folder;
      const command = commands.create([startup.name, '-c', typed]);
      const tool = this.toolOf(typed.split(/\s/, 1).join(), folder) ?? startup.name;
      const fault = await beginTypedRun(
        gate,
        this.planFor({}, command.words, folder),
        command,
        tool,
      );
      if (fault) tell(fault);
      await this.begin(command);
    } else if (gate.state.outdated) await gate.state.transact([], () => {});
    this.#prompt = promptOf(gate.state, this.#endedRuns);
    return this.#prompt;
  }

  /** The shell, or `remit exec`, has moved on from a command. */
  async #finish(
    command: Command | undefined,
    status: number,
    quiet = this.#setup.flags.quiet,
  ): Promise<void> {
    const { door, keeper } = this.#setup;
    if (this.#closed) return;
    await keeper.output.flush();
    if (command) command.status = status;
    if (command?.tools.size) await Promise.all([this.sandbox?.settle(), sleep(SETTLE_MS)]);
    await this.#record(this.commands.collect(), command);
    const lines = [...this.#untold.splice(0), ...this.#summaries.take(this.commands.own)];
    await this.person.free;
    this.screen.newLine();
    tell(...(await door.incomplete()), ...(quiet ? [] : lines));
  }

  /** Keeps these commands, which have ended, and words their summaries. */
  async #record(ended: readonly Command[], inForeground?: Command): Promise<void> {
    for (const command of ended) {
      const { run, status = 0, line } = command;
      await command.save(status);
      if (run !== undefined) {
        this.#endedRuns.push(run);
        await this.gate.state.record({ type: 'run_end', run, status });
      }
      const lines = this.#summaries.take(command);
      if (command === inForeground) this.#untold.unshift(...lines);
      else if (lines.length > 0) this.#untold.push(`Ended in the background: ${line}`, ...lines);
    }
  }

  async #look(): Promise<void> {
    const { commands } = this;
    if (this.#closed) return;
    if ([...commands.all].some(({ status }) => status !== undefined)) {
      await this.#setup.keeper.output.flush();
      const ended = commands.collect();
      if (ended.length > 0) await this.sandbox?.settle();
      await this.#record(ended);
    }
    const outdated =
      this.#untold.length > 0 || this.#prompt !== promptOf(this.gate.state, this.#endedRuns);
    const idle = !commands.current && this.#terminal.lastInput < this.#emptyAt;
    if (outdated && idle && !this.#terminal.lent) {
      this.#emptyAt = 0;
      commands.processes?.signal([commands.processes.shell], this.#setup.startup.redraw);
    }
  }

  /** A connection waits for its proposal for as long as the person is being asked. */
  async #askFor(id: number): Promise<void> {
    const { all, own } = this.commands;
    const from = [...all].find(({ grants }) => grants?.asked.some((each) => each.id === id)) ?? own;
    if (!(await this.approve(id, from))) from.grants?.stopWaiting();
    this.gate.flush();
  }

  #tellOfChange(): void {
    const [reason, message] = this.gate.state.closure ?? [];
    if (reason === this.#closure || this.gate.state.snapshot.controlState.closed) return;
    this.#closure = reason;
    tell(message ?? 'The gate is open again.');
  }
}
