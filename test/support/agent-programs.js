// The real agents that `scripts/setup test` installs. Run them only in a lab, which has no route out.
import { fileURLToPath } from 'node:url';

/** The folder that holds `claude`, `codex` and `gemini`. */
export const AGENT_PROGRAMS = fileURLToPath(
  new URL('../../scripts/agent-programs/node_modules/.bin', import.meta.url),
);
