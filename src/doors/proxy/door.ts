// What the relay needs from the door that a tool came in by: the proxy, the sandbox or the toolbox.
import type { ActiveRequest } from '../../gate/network/active-request.js';
import type { Network } from '../../gate/network/network.js';
import type { Answer, Program, Stage } from '../../policy/scope/request.js';
import type { Target } from '../../policy/scope/target.js';
import type { Certificates } from './certificates.js';

export interface Door {
  readonly network: Network;
  readonly certificates: Certificates;
  readonly passthrough: boolean;
  /** Hears of each HTTP request that is admitted through this door. */
  readonly onRequest?: (active: ActiveRequest) => void;
  /** In the sandbox: how `name` led to this address, if the tool looked it up. */
  readonly pinned?: (name: string, address: Answer['address']) => Answer | undefined;
  /** In the sandbox: the /proc folder of the process that made this connection, where it is known. */
  readonly process?: string | undefined;
  /** At the proxy: that folder, and the process's lineage. No rule goes by these. */
  readonly sender?: () => { process: string; programs: readonly Program[] } | undefined;
  /** In the sandbox: a name that led to this connection's address, and whose port is excluded. */
  readonly excludedHere?: () => Target | undefined;
}

/** The stage at which a door asks for a tunnel. */
export const tunnelStage = (door: Door): Stage => (door.passthrough ? 'passthrough' : 'connect');
