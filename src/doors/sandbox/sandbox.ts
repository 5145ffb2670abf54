// Runs one command with the gate as its only network.
import type { Socket as UdpSocket } from 'node:dgram';
import type { Server } from 'node:net';
import { InputError } from '../../base/errors.js';
import type { Gate } from '../../gate/gate.js';
import type { Network } from '../../gate/network/network.js';
import { Pins } from '../../gate/network/pins.js';
import type { Cuttable } from '../../gate/state.js';
import { refusals } from '../../policy/scope/refusals.js';
import type { Body } from '../../records/content.js';
import { Certificates } from '../proxy/certificates.js';
import type { Door } from '../proxy/door.js';
import { Advice } from './advice.js';
import { SandboxCallbacks } from './callbacks.js';
import { commandCapture } from './capture-output.js';
import { Connections } from './connections.js';
import type { KeeperLink } from './keeper-link.js';
import { type Job, planLaunch } from './launch.js';
import { NameServer } from './name-server.js';
import { PacketRelay } from './packet-relay.js';
import { batched, type PacketVerdict, SIGNALS, type Verdict } from './protocol.js';
import { ResolvConf } from './resolv-conf.js';

/** For what a tool sent just before it ended to reach the target. */
const GRACE_MS = 500;

/** What a shell, which runs many commands, can ask of its sandbox. */
export interface Launched {
  /** Lets targets connect in to these ports. Gives the way to close them. */
  listen(ports: readonly number[]): Promise<() => Promise<unknown>>;
  /** Says what there is to say of a command that is about to start. */
  starting(command: readonly string[]): void;
  /** Forgets the names that have been looked up. */
  forgetNames(): void;
  /** Says what was lost by the programs that have ended. */
  settle(): Promise<void>;
  /** Ends the whole sandbox. */
  end(why: string): void;
}

export interface SandboxOptions extends Job {
  readonly passthrough: boolean;
  /** For a shell, which acts on a stop and keeps its commands by itself. */
  readonly onLaunch?: ((sandbox: Launched) => void) | undefined;
  /** The ports on which targets may connect in. */
  readonly listen?: readonly number[] | undefined;
  /** Kills the command. */
  readonly signal?: AbortSignal | undefined;
  readonly onBug: (error: unknown) => void;
}

/** Recorded for a tool whose own status is not known. */
const NO_STATUS = 125;

export interface Outcome {
  readonly status: number;
  /** Empty where the ROE turns capture off, unless the keeper is detached. */
  readonly output: Body;
  /** The ID of the command's capture, or null where none is kept. */
  readonly evidence: number | null;
}

/** Throws where Remit could not start the command, or had to end it. It is captured even so. */
export async function runSandboxed(
  network: Network,
  keeper: KeeperLink,
  options: SandboxOptions,
): Promise<Outcome> {
  const { gate } = network;
  const certificates = await Certificates.open(gate.state.engagement);
  const pins = new Pins(gate.state);
  const pinned: Door['pinned'] = (name, address) => pins.answerFor(name, address);
  const connections = new Connections(
    { network, certificates, passthrough: options.passthrough, pinned },
    pins,
    options.onBug,
  );
  const names = new NameServer(network, pins, async (ends) => {
    const { sender } = await keeper.ask({ type: 'whose', ends });
    if (!sender) throw new Error('the sandbox has ended');
    return sender;
  });
  const callbacks = new SandboxCallbacks(network, keeper, pins, options.onBug);
  const relay = new PacketRelay(network, pins, keeper);
  const advice = new Advice(gate.state);

  let ended: string | null = null;
  const end = (why: string): void => {
    ended ??= why;
    keeper.tell({ type: 'signal', signal: 'SIGKILL' });
  };
  const tool: Cuttable = {
    kind: 'tool',
    cutIfRefused() {
      const { stopped, snapshot } = gate.state;
      const { closed } = snapshot.controlState;
      if (stopped !== undefined) end(refusals.stopped(stopped));
      if (closed) end(`The engagement was closed for good at ${closed.time}.`);
    },
  };
  keeper.on('exposed', (path) =>
    end(
      `${path} was replaced or created in a folder that the tool can see, and may be private. Check it, then run the command again, which hides it.`,
    ),
  );
  const { output, detached, terminal } = keeper;
  const forward = (signal: NodeJS.Signals): void => {
    if (!terminal?.signal(signal)) keeper.tell({ type: 'signal', signal });
  };
  const kill = (): void => forward('SIGKILL');
  const capturing = gate.state.snapshot.authorization?.terms.evidence.capture ?? false;
  const tapped = capturing || detached || options.onLaunch !== undefined;
  const resolvConf = new ResolvConf(gate.state.engagement, network.resolver);
  try {
    const launch = await planLaunch(
      gate.state.engagement,
      options,
      { authority: certificates.authority, resolvConf: resolvConf.path },
      keeper,
      tapped,
      gate.state.caller.actor === 'agent',
    );
    for (const [listener, socket] of keeper.sockets) {
      if (listener === 'tcp') connections.serve(socket as Server);
      else if (listener === 'dns-tcp') names.serveTcp(socket as Server);
      else names.serveUdp(socket as UdpSocket);
    }
    const release = batched<Verdict>((verdicts) => keeper.tell({ type: 'verdicts', verdicts }));
    keeper.on('packet', (packet) => {
      advice.about(packet.sender);
      void relay
        .take(packet)
        .catch(options.onBug)
        .then(() => release([packet.id, 'drop']));
    });
    advice.beforeStarting(options.command);
    keeper.on('attempt', (attempt) => {
      advice.about(attempt.sender);
      void connections
        .judge(attempt)
        .catch((error: unknown): PacketVerdict => {
          options.onBug(error);
          return 'refused';
        })
        .then((verdict) => release([attempt.id, verdict]));
    });
    if (options.listen?.length) await callbacks.listen(options.listen);
    if (!detached) for (const signal of SIGNALS) process.on(signal, forward);
    terminal?.start();
    keeper.tell(launch);
    options.signal?.addEventListener('abort', kill);
    if (options.signal?.aborted) kill();
    if (options.onLaunch)
      options.onLaunch({
        starting: (command) => advice.beforeStarting(command),
        forgetNames: () => pins.reset(),
        settle: () => relay.settle(),
        end,
        listen: (ports) => callbacks.listen(ports),
      });
    else {
      gate.state.cuttables.add(tool);
      tool.cutIfRefused();
    }
    const status = await keeper.finished.catch(() => NO_STATUS);
    gate.state.cuttables.delete(tool);
    void output.close();
    terminal?.end();
    const { body } = output;
    const kept = capturing && !options.onLaunch ? keep(gate, options, status, body) : null;
    await keeper.finished;
    if (ended !== null) throw new InputError(`The tool was ended. ${ended}`);
    connections.dropUnclaimed();
    await relay.finish();
    await network.close(GRACE_MS);
    return { status, output: body, evidence: await kept };
  } finally {
    for (const signal of SIGNALS) process.off(signal, forward);
    options.signal?.removeEventListener('abort', kill);
    connections.close();
    resolvConf.close();
    await callbacks.close();
  }
}

function keep(
  gate: Gate,
  { command, wholeAgent }: Job,
  status: number,
  output: Body,
): Promise<number | null> | null {
  if (gate.state.run === undefined) return null;
  return gate.capture(commandCapture(gate.state.run, command, status, output, wholeAgent));
}
