// Tools that reach targets, and the approvals that they may need.
import { z } from 'zod';
import { InputError } from '../../base/errors.js';
import { awaitAnswer, type Proposal } from '../../control/approvals/approvals.js';
import { STANDING_OFFER, standingText } from '../../control/wording.js';
import { parseTarget } from '../../policy/scope/target.js';
import type { HttpCall } from '../toolbox/http-call.js';
import { ACCOUNT, LIKENESS, MAX_COMPARED } from '../toolbox/identities.js';
import type { CallFailure, CallRefusal } from '../toolbox/outcomes.js';
import type { Answered, Toolbox } from '../toolbox/toolbox.js';
import { showOutput, showResponse, showText } from './target-text.js';
import { action, COMMON, type Common, id, READS, RECORDS, SENDS, target, tool } from './tool.js';

const REQUEST = {
  url: z.string().max(16_384),
  method: z.string().max(32).optional().describe('GET by default.'),
  headers: z.record(z.string().max(256), z.string().max(16_384)).optional(),
  body: z.string().max(1_000_000).optional(),
};
const COMMAND = {
  command: z
    .array(z.string().max(100_000))
    .min(1)
    .max(1000)
    .describe('The program, then its arguments. For a shell: ["bash", "-c", "…"].'),
  targets: z
    .array(target)
    .max(100)
    .optional()
    .describe('What an approval is to cover. None asks for the whole scope.'),
};
const identity = z.string().max(32);
const PURPOSE = {
  action,
  as: identity.optional().describe('The test account to send it as, from list_identities.'),
  evidence_plan: z
    .string()
    .max(10_000)
    .optional()
    .describe('For whoever approves: what will be kept as evidence, and what left alone.'),
};
const SHOWN = {
  content: z.string().describe('Masked, inside <untrusted>.'),
  left_out: z.number().describe('Characters not shown. read_evidence pages through what was kept.'),
  evidence: z.number().nullable().describe('The ID to cite in a finding.'),
};
const ANSWER = {
  state: z.string().describe('pending, approved, rejected, used, expired, or not_needed.'),
  expires_at: z.string(),
};

/** The defaults are below the minute after which many clients give up. */
const timeout = (seconds: number) => z.number().min(0.1).max(3600).default(seconds);

async function within<Result>(
  seconds: number,
  cancelled: AbortSignal,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), seconds * 1000);
  try {
    return await work(AbortSignal.any([cancelled, late.signal]));
  } finally {
    clearTimeout(timer);
  }
}

/** A failure can quote the target, as from its certificate. */
const setback = async (from: string, result: CallRefusal | CallFailure): Promise<Common> =>
  result.outcome === 'refused'
    ? result
    : { ...result, message: await showText(from, result.message) };

const INCOMPLETE = z.string().optional().describe('Why the result may be incomplete.');

const showIncomplete = async (from: string, lines: readonly string[] = []) =>
  lines.length > 0 ? { incomplete: await showText(from, lines.join('\n')) } : {};

const RESPONSE = {
  status: z.number(),
  ...SHOWN,
  bytes: z.number().describe('How much of the body was read, as it was sent.'),
  whole: z.boolean().describe('False where the body was cut off, or is over 1 MiB.'),
  scope_ref: z.string(),
  incomplete: INCOMPLETE,
};

async function showAnswer(
  toolbox: Toolbox,
  call: HttpCall,
  answer: Answered | CallRefusal | CallFailure,
) {
  const place = parseTarget(call.url);
  const from = place.kind === 'malformed' ? 'unknown' : place.host;
  if (answer.outcome !== 'answered') return setback(from, answer);
  const { status, whole, scope_ref, record } = answer;
  const facts = {
    status,
    bytes: answer.body.length,
    whole,
    scope_ref,
    record,
    evidence: answer.evidence,
  };
  const shown = await showResponse(toolbox, from, call, answer);
  return {
    outcome: 'ok' as const,
    ...facts,
    ...shown,
    ...(await showIncomplete(from, answer.incomplete)),
  };
}

export const httpRequest = tool({
  name: 'http_request',
  title: 'Send an HTTP request',
  description:
    'Sends one request through the gate and keeps it as evidence. Redirects are not followed, and cookies are kept only for the identity in "as". If it is refused with needs_approval, give the proposal to await_approval, then repeat the very same call.',
  annotations: SENDS,
  input: { ...REQUEST, ...PURPOSE, timeout_seconds: timeout(30) },
  output: RESPONSE,
  async run({ timeout_seconds, evidence_plan: evidence, ...call }, client, cancelled) {
    const toolbox = await client.toolbox();
    const answer = await within(timeout_seconds, cancelled, (signal) =>
      toolbox.request({ ...call, evidence, signal }),
    );
    return showAnswer(toolbox, call, answer);
  },
});

export const listIdentities = tool({
  name: 'list_identities',
  title: 'List the test accounts',
  description:
    'The test accounts that a request can be sent "as". To log one in, send the login form as that identity, with its placeholder where the password goes. Remit fills that in, keeps the cookies or token of the answer, and sends them from then on. A placeholder works only in a request that is sent as its own identity.',
  annotations: READS,
  input: {},
  output: { identities: z.array(ACCOUNT) },
  run: async (_, client) => ({
    outcome: 'ok',
    identities: await (await client.toolbox()).identities(),
  }),
});

export const compareRequests = tool({
  name: 'compare_requests',
  title: 'Send one request as several identities',
  description:
    "Sends the same request as each identity in turn, and says whose answers are alike. Each is kept as evidence, and is approved as for http_request. Content that is the same as an earlier answer's is left out.",
  annotations: SENDS,
  input: {
    ...REQUEST,
    ...PURPOSE,
    as: z.array(identity).min(2).max(MAX_COMPARED).describe('"nobody" is no account.'),
    timeout_seconds: timeout(50),
  },
  output: {
    answers: z.array(
      z.object({ as: z.string(), ...LIKENESS, ...COMMON, ...z.object(RESPONSE).partial().shape }),
    ),
  },
  async run({ timeout_seconds, evidence_plan: evidence, as: names, ...call }, client, cancelled) {
    const toolbox = await client.toolbox();
    const compared = await within(timeout_seconds, cancelled, (signal) =>
      toolbox.compare({ ...call, evidence, signal }, names),
    );
    const answers = compared.map(async ({ result, ...likeness }) => ({
      ...likeness,
      ...(await showAnswer(toolbox, call, result)),
      ...(likeness.same_as !== null && { content: undefined, left_out: undefined }),
    }));
    return { outcome: 'ok', answers: await Promise.all(answers) };
  },
});

export const runCommand = tool({
  name: 'run_command',
  title: 'Run a command in the sandbox',
  description:
    'Runs an installed program with the gate as its only network (TCP and DNS), and keeps its output as evidence. It has no input, and files in its work folder last between calls. Approval works as for http_request.',
  annotations: SENDS,
  input: { ...COMMAND, ...PURPOSE, timeout_seconds: timeout(50) },
  output: {
    status: z.number().describe('Its exit status.'),
    timed_out: z.boolean(),
    ...SHOWN,
    connections: z.string().describe('Hosts reached, and hosts refused with why, in <untrusted>.'),
    refusals: z.array(z.string()).describe('The reasons for which the gate refused it anything.'),
    incomplete: INCOMPLETE,
  },
  async run({ timeout_seconds, evidence_plan: evidence, ...call }, client, cancelled) {
    const toolbox = await client.toolbox();
    const ran = await within(timeout_seconds, cancelled, (signal) =>
      toolbox.command({ ...call, evidence, signal }),
    );
    if (ran.outcome !== 'ran') return setback('command', ran);
    const from = (ran.reached.length === 1 && ran.reached[0]) || 'command';
    const shown = await showOutput(toolbox, from, call, ran);
    const hosts = [
      ...ran.reached.map((host) => `reached ${host}`),
      ...ran.refusals.map(
        ({ host, reason, proposal }) =>
          `refused ${host ?? '(no host)'}: ${reason}${proposal ? ` (proposal ${proposal})` : ''}`,
      ),
    ];
    return {
      outcome: 'ok',
      status: ran.status,
      timed_out: ran.cancelled,
      evidence: ran.evidence,
      ...shown,
      connections: await showText(from, hosts.join('\n')),
      refusals: [...new Set(ran.refusals.map(({ reason }) => reason))],
      ...(await showIncomplete(from, ran.incomplete)),
    };
  },
});

function answerOf(asked: Proposal) {
  const { id: proposal, state, expires_at, answer, until } = asked;
  const advice: Record<string, string> = {
    pending: `It waits for a person, who answers with "remit approve ${proposal} --reason …" or in the console.${asked.routine && asked.hosts.length > 0 ? ` ${STANDING_OFFER}` : ''}`,
    approved: until
      ? `Make the call now. The approval covers ${standingText(asked)}, until ${until}.`
      : 'Make the very same call now. It goes through once.',
    rejected: 'Do not try it in another form.',
  };
  const message = [
    answer && `${answer.who} answered: ${answer.why}`,
    advice[state] ?? 'It no longer allows anything. Propose it again if it is still needed.',
  ];
  const facts = { proposal, state, expires_at, message: message.filter(Boolean).join('\n') };
  return { outcome: 'ok', ...facts } as const;
}

export const propose = tool({
  name: 'propose',
  title: 'Ask a person for approval',
  description:
    'Asks a person to approve one request or command, and never runs it. Give the arguments of http_request (url, …) or of run_command (command, …) exactly as you will later. No approval widens the scope.',
  annotations: { ...RECORDS, idempotentHint: true },
  input: { ...z.object({ ...REQUEST, ...COMMAND }).partial().shape, ...PURPOSE },
  output: ANSWER,
  async run({ url, command, evidence_plan: evidence, ...rest }, client) {
    const call = url === undefined ? command && { command } : !command && { url };
    if (!call) throw new InputError('Give either url or command.');
    const proposal = await (await client.toolbox()).propose({ ...rest, ...call, evidence });
    if (!proposal)
      return {
        outcome: 'ok',
        state: 'not_needed',
        message: 'It needs no approval. Make the call.',
      };
    return 'outcome' in proposal ? proposal : answerOf(proposal);
  },
});

export const awaitApproval = tool({
  name: 'await_approval',
  title: 'Wait for the answer to a proposal',
  description:
    'Waits until a person approves or rejects a proposal. If it is still pending after the timeout, tell the operator, or do other work and ask again.',
  annotations: READS,
  input: { proposal: id, timeout_seconds: timeout(45) },
  output: ANSWER,
  async run({ proposal, timeout_seconds }, client, cancelled) {
    const answer = await within(timeout_seconds, cancelled, (signal) =>
      awaitAnswer(client.engagement, proposal, { signal }),
    );
    const { gate } = await client.toolbox();
    await gate.state.refresh();
    const { stop, closed } = gate.state.snapshot.controlState;
    const [reason, message] = ((stop ?? closed) && gate.state.closure) || [];
    return reason ? { outcome: 'refused', reason, message, proposal } : answerOf(answer);
  },
});
