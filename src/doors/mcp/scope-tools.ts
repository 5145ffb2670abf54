// Tools about what may be done: status, check, and the stop.
import { z } from 'zod';
import { maskText } from '../../casework/evidence/secrets.js';
import { confirmStop } from '../../control/confirm-stop.js';
import { recordStop } from '../../control/stop.js';
import { REASONS } from '../../policy/scope/decide.js';
import { action, next, offset, pageOf, READS, RECORDS, target, tool } from './tool.js';

const ENTRIES_SHOWN = 200;
const MAX_REASON = 300;

const details = z.record(z.string(), z.unknown());

/** The part of `remit status --json` that a model can act on. */
const STANDING = z.object({
  folder: z.string(),
  engagement_id: z.string().nullable(),
  state: z.enum(REASONS).describe('ok, or the reason that everything is refused with.'),
  message: z.string(),
  time_window: details.nullable(),
  seconds_left: z.number().nullable(),
  blackout: details.nullable(),
  rate: details.nullable(),
  caps: details.nullable(),
  warnings: z.array(z.string()),
  supporting_hosts: z.array(z.object({ host: z.string() })),
  rules_not_enforced: z.array(z.string()).describe("The client's rules in prose. Keep to them."),
});

export const status = tool({
  name: 'status',
  title: 'Scope and status',
  description:
    'Call this first. Gives the signed scope, the rules of conduct, the rules in prose that you must keep to yourself, the time left, and whether the gate is open. An exclusion always wins.',
  annotations: READS,
  input: { offset },
  output: {
    ...STANDING.shape,
    in_scope_targets: z.array(z.unknown()),
    out_of_scope_targets: z.array(z.unknown()),
    rules_of_engagement: details.describe('Enforced. max_autonomy is L2 unless it is given.'),
    approvers: z.array(details).describe('Who may approve, and up to which impact.'),
    next,
  },
  async run({ offset }, client) {
    const { gate } = await client.toolbox();
    await gate.state.refresh();
    const roe = gate.state.snapshot.authorization?.roe;
    const included = pageOf(roe?.in_scope_targets ?? [], offset, ENTRIES_SHOWN);
    const excluded = pageOf(roe?.out_of_scope_targets ?? [], offset, ENTRIES_SHOWN);
    // The gate adds these itself, and their values may be secrets.
    const { required_headers: _, ...rules } = roe?.rules_of_engagement ?? {};
    return {
      outcome: 'ok',
      ...STANDING.parse(await client.options.status(gate)),
      in_scope_targets: included.page,
      out_of_scope_targets: excluded.page,
      rules_of_engagement: rules,
      approvers: (roe?.approvers ?? []).map(({ email, up_to = 'critical' }) => ({ email, up_to })),
      next: included.next ?? excluded.next,
    };
  },
});

export const check = tool({
  name: 'check',
  title: 'Check targets',
  description:
    'Asks whether targets may be tested, and sends nothing. Use it on every host that you discover: the answer is recorded, so the report accounts for that host. needs_approval means in scope, once a person agrees.',
  annotations: READS,
  input: {
    targets: z.array(target).min(1).max(100).describe('Hosts, host:port, addresses or URLs.'),
    action,
    tool: z.string().max(255).optional().describe('The program that you would use.'),
  },
  output: {
    results: z.array(
      z.object({
        target: z.string(),
        allowed: z.boolean(),
        reason: z.enum(REASONS),
        rule: z.string().nullable(),
        limits: z.array(z.string()),
        message: z.string(),
        scope_ref: z.string().nullable(),
      }),
    ),
  },
  async run({ targets, ...about }, client) {
    const toolbox = await client.toolbox();
    const results = targets.map(async (target) => {
      const answer = await toolbox.check(target, about);
      const { allowed, reason, rule, limits, message } = answer;
      const scope_ref = answer.allowed ? answer.scopeRef : null;
      return { target, allowed, reason, rule, limits: [...limits], message, scope_ref };
    });
    return { outcome: 'ok', results: await Promise.all(results) };
  },
});

export const stop = tool({
  name: 'stop',
  title: 'Stop the engagement',
  description:
    'The emergency stop: cuts all testing, by everyone, until a person resumes. Use it when a target seems harmed or already compromised, or something outside the scope was touched. Do not use it to finish your work.',
  // Not marked destructive, so that no client holds it back.
  annotations: RECORDS,
  input: { reason: z.string().default('no reason given') },
  output: {},
  async run({ reason }, { engagement }) {
    const why = (await maskText(reason.slice(0, 10 * MAX_REASON))).slice(0, MAX_REASON);
    const stopped = await recordStop(engagement, `by an agent: ${why.toWellFormed()}`);
    void confirmStop(engagement, stopped.stop.index).catch(() => {});
    return {
      outcome: 'ok',
      record: stopped.stop.index,
      message:
        'Stopped. Tell the operator now: the client must be called, and only a person can resume.',
    };
  },
});
