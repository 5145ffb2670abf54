// Every limit of the miner. docs/bounty.md states the main ones.
export const LIMITS = {
  depth: 2,
  pages: 50,
  files: 2000,
  fileBytes: 16 * 1024 * 1024,
  totalBytes: 128 * 1024 * 1024,
  redirects: 5,
  requestMs: 60_000,
  /** For one job of the parser, which gets more for each MiB of scripts that it holds. */
  seconds: 30,
  secondsPerMiB: 30,
  heapMiB: 4096,
  /** Levels of a script's syntax tree. */
  nesting: 2000,
  endpoints: 20_000,
  urlLength: 2048,
  /** For one expression: the values it may have, the steps to find them, and the callers above it. */
  alternatives: 32,
  steps: 4000,
  /** Fewer for what is asked of every name, callee and assignment. */
  stepsPerName: 400,
  callers: 8,
  /** For one of a script's regular expressions on one text. */
  patternMs: 250,
  /** Of a table that is read by an unknown key. */
  entries: 128,
  /** For one request: the callers that are read, and how many before IDs are no longer looked for. */
  readings: 50_000,
  longSearch: 2000,
  /** The share of request sites that may stay unknown in a whole result. Libraries have a few. */
  unknownShare: 1 / 4,
} as const;
