// The part of the command that `check`, `hook` and `exec` need. They are run for every target or
// tool call, so each has a smaller build of its own.
import { assemble, type Program } from './assemble.js';
import { agentCommands } from './usage/agents.js';
import { scopeCommands } from './usage/scope.js';
import { trafficCommands } from './usage/traffic.js';

export { start } from './start.js';

export const buildProgram = (): Program =>
  assemble([scopeCommands, agentCommands, trafficCommands]);
