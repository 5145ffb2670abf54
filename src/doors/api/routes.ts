// Every route of the API. All act for an agent, and none approves, resumes or changes the scope.
import type { z } from 'zod';
import { addToDecision } from '../../casework/evidence/add-to-decision.js';
import { awaitAnswer } from '../../control/approvals/approvals.js';
import { withLedger } from '../../ledger/open.js';
import { wholeBody } from '../../records/content.js';
import { Adviser, checkResultOf } from '../toolbox/advice.js';
import type { Toolbox } from '../toolbox/toolbox.js';
import * as is from './schemas.js';
import { compare, send } from './send.js';

/** What the command supplies, since a door cannot import `report/`. */
export interface Services {
  readonly toolbox: Toolbox;
  readonly status: () => Promise<object>;
  readonly stop: (why: string) => Promise<object>;
}

export interface Call<Body> extends Services {
  readonly body: Body;
  /** From the path and the query, for a route that takes them. */
  readonly id: number;
  readonly wait: number;
  /** The caller has gone. */
  readonly signal: AbortSignal;
}

export interface Route<Input extends z.ZodType = z.ZodType> {
  readonly name: string;
  readonly method: 'get' | 'post';
  readonly path: string;
  readonly summary: string;
  readonly input?: Input;
  readonly waits?: true;
  /** A body that is missing or is not JSON counts as an empty one. */
  readonly lenient?: true;
  readonly output: z.ZodType;
  answer(call: Call<z.output<Input>>): Promise<object>;
}

const MAX_REASON = 1000;

const route = <Input extends z.ZodType>(each: Route<Input>): Route => each;

function atErrand(
  { toolbox, body }: Call<z.output<typeof is.AdviceRequest>>,
  work: (gate: Adviser) => Promise<object>,
): Promise<object> {
  const { target, expires_in: lifetime, ...about } = body;
  const asked = { ...about, targets: [target], lifetime } as const;
  return Adviser.during(toolbox.engagement, 'api', asked, work);
}

export const ROUTES: readonly Route[] = [
  route({
    name: 'getStatus',
    method: 'get',
    path: '/v1/status',
    summary: 'Whether the gate is open, and what is in force.',
    output: is.Status,
    answer: ({ status }) => status(),
  }),
  route({
    name: 'decide',
    method: 'post',
    path: '/v1/decisions',
    summary: 'An advisory decision, on record. It resolves nothing and spends nothing.',
    input: is.Question,
    output: is.Decision,
    answer: async ({ toolbox, body: { target, ...about } }) =>
      checkResultOf(target, await toolbox.check(target, about)),
  }),
  route({
    name: 'propose',
    method: 'post',
    path: '/v1/proposals',
    summary: 'Asks a person to approve what the caller will do by itself.',
    input: is.AdviceRequest,
    output: is.Proposed,
    answer: (call) =>
      atErrand(call, async (gate) => {
        const obstacle = await gate.obstacle();
        if (obstacle) return { ...obstacle, outcome: 'refused', proposal: null };
        if (!gate.needsApproval) return { outcome: 'not_needed' };
        return { outcome: 'proposed', proposal: await gate.propose() };
      }),
  }),
  route({
    name: 'getProposal',
    method: 'get',
    path: '/v1/proposals/{id}',
    summary: 'A proposal as it stands.',
    waits: true,
    output: is.Proposal,
    async answer({ toolbox, id, wait, signal }) {
      const late = new AbortController();
      const timer = setTimeout(() => late.abort(), wait * 1000);
      if (wait === 0) late.abort();
      const until = { signal: AbortSignal.any([signal, late.signal]) };
      return awaitAnswer(toolbox.engagement, id, until).finally(() => clearTimeout(timer));
    },
  }),
  route({
    name: 'useApproval',
    method: 'post',
    path: '/v1/proposals/{id}/use',
    summary: 'Spends an approval on one advisory decision. Takes the body that was proposed.',
    input: is.AdviceRequest,
    output: is.Decision,
    answer: (call) =>
      atErrand(
        call,
        async (gate) => (await gate.obstacle()) ?? ((await gate.decide(call.id))[0] as object),
      ),
  }),
  route({
    name: 'sendRequest',
    method: 'post',
    path: '/v1/requests',
    summary: 'Sends one HTTP request through the gate. Redirects are not followed.',
    input: is.HttpRequest,
    output: is.Sent,
    answer: ({ toolbox, body, signal }) => send(toolbox, body, signal),
  }),
  route({
    name: 'listIdentities',
    method: 'get',
    path: '/v1/identities',
    summary: 'The test accounts that a request can be sent as, with their placeholders.',
    output: is.Identities,
    answer: async ({ toolbox }) => ({ identities: await toolbox.identities() }),
  }),
  route({
    name: 'compareRequests',
    method: 'post',
    path: '/v1/comparisons',
    summary: 'Sends one HTTP request as each of several identities, and compares the answers.',
    input: is.Comparison,
    output: is.Compared,
    answer: ({ toolbox, body, signal }) => compare(toolbox, body, signal),
  }),
  route({
    name: 'addEvidence',
    method: 'post',
    path: '/v1/evidence',
    summary: 'Keeps evidence, tied to the decision that allowed it.',
    input: is.NewEvidence,
    output: is.Evidence,
    async answer({ toolbox, body: { record, name, note, content, content_base64 = '' } }) {
      const bytes = content ? Buffer.from(content) : Buffer.from(content_base64, 'base64');
      const { id, decision } = await withLedger(toolbox.engagement, (ledger) =>
        addToDecision(ledger, 'api', record, { kind: 'file', name, note, body: wholeBody(bytes) }),
      );
      const { host, scope_ref, advisory = false } = decision;
      return { id, class: 'restricted', host, record, scope_ref, advisory };
    },
  }),
  route({
    name: 'stop',
    method: 'post',
    path: '/v1/stop',
    summary: 'Stops every gate of the engagement. Only a person can resume it.',
    input: is.StopOrder,
    lenient: true,
    output: is.Stopped,
    answer: ({ stop, body: { reason } }) =>
      stop(`by the API: ${reason?.slice(0, MAX_REASON).toWellFormed() || 'no reason given'}`),
  }),
];
