// The part of the command that `exec` needs. An agent runs it for every shell command.
import { assemble, type Program } from './assemble.js';
import { trafficCommands } from './usage/traffic.js';

export { start } from './start.js';

export const buildProgram = (): Program => assemble([trafficCommands]);
