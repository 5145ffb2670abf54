// The `remit` command. Each file of usage/ declares one group of commands and their flags.
import { assemble, type Program } from './assemble.js';
import { agentCommands } from './usage/agents.js';
import { apiCommands } from './usage/api.js';
import { approvalCommands } from './usage/approvals.js';
import { authorityCommands } from './usage/authority.js';
import { completionCommands } from './usage/completion.js';
import { controlCommands } from './usage/control.js';
import { evidenceCommands } from './usage/evidence.js';
import { exportCommands } from './usage/export.js';
import { findingCommands } from './usage/findings.js';
import { formatCommands } from './usage/formats.js';
import { identityCommands } from './usage/identities.js';
import { mcpCommands } from './usage/mcp.js';
import { mineCommands } from './usage/mine.js';
import { notifyCommands } from './usage/notify.js';
import { pipelineCommands } from './usage/pipeline.js';
import { proofCommands } from './usage/proof.js';
import { reportCommands } from './usage/report.js';
import { retentionCommands } from './usage/retention.js';
import { reviewCommands } from './usage/review.js';
import { runCommands } from './usage/run.js';
import { scopeCommands } from './usage/scope.js';
import { shellCommands } from './usage/shell.js';
import { storeCommands } from './usage/store.js';
import { trafficCommands } from './usage/traffic.js';
import { transferCommands } from './usage/transfer.js';

export { start } from './start.js';

const GROUPS = [
  authorityCommands,
  scopeCommands,
  formatCommands,
  exportCommands,
  pipelineCommands,
  trafficCommands,
  shellCommands,
  identityCommands,
  runCommands,
  apiCommands,
  agentCommands,
  mcpCommands,
  mineCommands,
  controlCommands,
  approvalCommands,
  notifyCommands,
  findingCommands,
  reviewCommands,
  reportCommands,
  proofCommands,
  storeCommands,
  transferCommands,
  retentionCommands,
  evidenceCommands,
  completionCommands,
];

export const buildProgram = (): Program => assemble(GROUPS);
