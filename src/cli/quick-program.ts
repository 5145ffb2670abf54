// The part of the command that `check` and `hook` need. They are run for every target or tool
// call, so they have a smaller build of their own.
import { assemble, type Program } from './assemble.js';
import { agentCommands } from './usage/agents.js';
import { scopeCommands } from './usage/scope.js';

export { start } from './start.js';

export const buildProgram = (): Program => assemble([scopeCommands, agentCommands]);
