import type { Limits } from '../../agent/allowance.js';
import { type Order, steer } from '../../agent/journal.js';
import { type Model, openModel } from '../../agent/models.js';
import { giveOrder, orderOf } from '../../agent/orders.js';
import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { workFolder } from '../../doors/sandbox/workspace.js';
import { Toolbox } from '../../doors/toolbox/toolbox.js';
import type { Ledger } from '../../ledger/ledger.js';
import { requireEngagement, withLedger } from '../../ledger/open.js';
import type { EndCause } from '../../records/agent-events.js';
import { type Common, type GateFlags, numberFlag } from '../options.js';
import { EXIT, print } from '../output.js';
import { endingLines, progressLines } from '../run-progress.js';
import { tellOfAlerts } from '../tell-of-alerts.js';

interface Flags extends Common, Pick<GateFlags, 'resolver' | 'hosts' | 'via'> {
  readonly model?: string;
  readonly baseUrl?: string;
  readonly reader: boolean;
  readonly readerModel?: string;
  readonly readerBaseUrl?: string;
  readonly proposeOnly?: boolean;
  readonly maxSteps?: string;
  readonly maxTokens?: string;
  readonly maxFindings?: string;
  readonly maxRepeats?: string;
  readonly approvalTimeout?: string;
  readonly commandTimeout?: string;
  readonly modelTimeout?: string;
  readonly work?: string;
  readonly steer?: string;
  readonly first?: string;
  readonly last?: string;
  readonly drop?: string;
}

const ORDERS = ['drop', 'last', 'first'] as const;
const AS_PLANNED: readonly EndCause[] = ['exhausted', 'findings', 'steps', 'tokens'];

function positive(flag: string, text: string, most: number): number {
  const number = numberFlag(flag, text, most);
  if (number === 0) throw new InputError(`${flag} must be at least 1.`);
  return number;
}

const milliseconds = (flag: string, text: string | undefined): number | undefined =>
  text === undefined ? undefined : 1000 * positive(flag, text, 86_400);

function limitsOf({ maxSteps, maxTokens, maxFindings, maxRepeats }: Flags): Partial<Limits> {
  const given = { steps: maxSteps, tokens: maxTokens, findings: maxFindings, repeats: maxRepeats };
  return Object.fromEntries(
    Object.entries(given).flatMap(([name, text]) =>
      text === undefined ? [] : [[name, positive(`--max-${name}`, text, 1e9)]],
    ),
  );
}

async function modelsOf(flags: Flags): Promise<{ actor: Model; reader: Model | null }> {
  const { model, baseUrl, readerModel = model, readerBaseUrl } = flags;
  if (!model || !readerModel)
    throw new InputError('Name a model with --model anthropic:NAME, openai:NAME or local:NAME.');
  if (!flags.reader && (flags.readerModel ?? readerBaseUrl))
    throw new InputError('--no-reader leaves no use for a reader. Give one or the other.');
  const actor = await openModel(model, baseUrl);
  // One provider's key must not go to another's address.
  const shared = readerModel.split(':')[0] === model.split(':')[0] ? baseUrl : undefined;
  if (
    flags.reader &&
    readerModel.startsWith('local:') &&
    !(readerBaseUrl ?? shared ?? process.env.REMIT_MODEL_URL)
  )
    throw new InputError('Say where the reader is served, with --reader-base-url.');
  const reader = flags.reader ? await openModel(readerModel, readerBaseUrl ?? shared) : null;
  return { actor, reader };
}

/** Records what the operator has to say to the agent, whether or not one is running. */
async function redirect(
  ledger: Ledger,
  flags: Flags,
  show: (event: object, lines: string[]) => void,
): Promise<void> {
  const orders: Order[] = [];
  for (const kind of ORDERS) {
    const what = flags[kind];
    if (what !== undefined) orders.push(await orderOf(ledger, kind, what));
  }
  if (flags.steer !== undefined) {
    const { index, words } = await steer(ledger, flags.steer);
    show({ event: 'steer', record: index, words }, [
      `Recorded as ${index}. The agent reads this before its next step: ${words}`,
    ]);
  }
  for (const order of orders) {
    const [index, { kind, what }] = [await giveOrder(ledger, order), order];
    show({ event: 'steer', record: index, kind, what }, [
      `Recorded as ${index}. ${what} ${kind === 'drop' ? 'is dropped' : `goes ${kind}, from the agent's next step`}.`,
    ]);
  }
}

export async function run(flags: Flags, goal?: string): Promise<number> {
  const engagement = findEngagement(flags.engagement);
  requireEngagement(engagement);
  const show = (event: object, lines: string[]): void =>
    print(...(flags.json ? [JSON.stringify(event)] : lines));
  const steering = (['steer', ...ORDERS] as const).find((name) => flags[name] !== undefined);
  if (steering) {
    if (goal !== undefined || flags.model)
      throw new InputError(`--${steering} starts no run. Give it with no goal or --model.`);
    await withLedger(engagement, (ledger) => redirect(ledger, flags, show));
    return EXIT.yes;
  }
  const settings = {
    limits: limitsOf(flags),
    approvalMs: milliseconds('--approval-timeout', flags.approvalTimeout),
    commandMs: milliseconds('--command-timeout', flags.commandTimeout),
    modelMs: milliseconds('--model-timeout', flags.modelTimeout),
    ...(await modelsOf(flags)),
  };
  const { resolver, hosts, via, work, proposeOnly } = flags;
  if (work !== undefined) workFolder(engagement, work);
  // The SDK would print its warnings amid the progress.
  Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });
  const { runAgent } = await import('../../agent/loop.js');
  const interrupt = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => interrupt.abort());
  const caller = { door: 'run', actor: 'agent' } as const;
  const toolbox = await Toolbox.open(engagement, { ...caller, resolver, hosts, via, work });
  try {
    toolbox.monitor.start();
    tellOfAlerts(toolbox.monitor);
    const { actor, reader } = settings;
    const level = toolbox.gate.state.snapshot.authorization?.terms.conduct.level ?? null;
    const place = ({ name, origin }: Model): string => `${name} at ${origin}`;
    show({ event: 'start', model: actor.name, reader: reader?.name ?? null, level }, [
      `Model: ${place(actor)}. Reader: ${reader ? place(reader) : 'none'}. Level: ${level ?? 'none'}${proposeOnly ? ', proposing only' : ''}.`,
    ]);
    const ending = await runAgent({
      ...settings,
      ...{ toolbox, goal, proposeOnly, signal: interrupt.signal },
      onProgress: (progress) => show(progress, progressLines(progress)),
    });
    show({ event: 'end', ...ending }, endingLines(ending));
    return AS_PLANNED.includes(ending.cause) ? EXIT.yes : EXIT.no;
  } finally {
    await toolbox.close();
  }
}
