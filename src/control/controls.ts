// What an operator can do to a running engagement. None of it needs an ROE that can be read,
// except adding a supporting host.

import type { Engagement } from '../base/engagement.js';
import { InputError } from '../base/errors.js';
import { PolicyLoader } from '../ledger/authority/policy-loader.js';
import { withLedger } from '../ledger/open.js';
import { parseRange } from '../policy/scope/address.js';
import { endedSince } from '../policy/scope/after-blackout.js';
import { isHostName } from '../policy/scope/domain.js';
import { coveringExclusion } from '../policy/scope/lint.js';
import { quote } from '../policy/scope/messages.js';
import { keyOf } from '../policy/scope/reach.js';
import { compileScope } from '../policy/scope/scope.js';
import { parseAuthority, parseTarget } from '../policy/scope/target.js';
import { parseAuthorizers } from '../policy/signatures/authorizers.js';
import { type ControlState, controlStateOf } from '../records/control-state.js';
import { confirm, type Hold } from './confirm-stop.js';
import { recordDueStop } from './due-stop.js';
import { RUNNING_METER, runningDoorsIn } from './running-doors.js';
import { readStopFile, stopFile } from './stop-file.js';

export const readControlState = (engagement: Engagement): Promise<ControlState> =>
  withLedger(engagement, async (ledger) => controlStateOf(ledger.control));

/** Holds new traffic at every gate. */
export const recordPause = (engagement: Engagement, why: string): Promise<Hold> =>
  withLedger(engagement, (ledger) =>
    ledger.write(
      (tx): Hold => {
        const index = tx.append({ type: 'pause', why });
        return { engagement, type: 'pause', index, runningDoors: runningDoorsIn(tx) };
      },
      { meters: [RUNNING_METER] },
    ),
  );

/** For a process that stays: gives the index of the record, and leaves it to be confirmed. */
export async function pause(engagement: Engagement, why: string): Promise<number> {
  const hold = await recordPause(engagement, why);
  if (hold.runningDoors.length > 0) void confirm(hold).catch(() => {});
  return hold.index;
}

/** Records a stop that is due, and says whether there is anything for a resume to lift. */
export function awaitsResume(engagement: Engagement): Promise<boolean> {
  return withLedger(engagement, async (ledger) => {
    await recordDueStop(engagement, ledger);
    if (readStopFile(engagement) !== undefined)
      throw new InputError(`Not resumed: ${stopFile(engagement)} cannot be removed. Delete it.`);
    const { stop, pause, stopping, resumed } = controlStateOf(ledger.control);
    if (stop || pause || stopping) return true;
    const loader = new PolicyLoader(engagement).follow(ledger);
    await loader.reload();
    const terms = loader.snapshot(ledger.control).authorization?.terms;
    if (!terms?.waitAfterBlackout || resumed === undefined) return false;
    const since = Math.max(resumed, terms.window.start);
    return endedSince(terms.blackouts, since, ledger.now) !== null;
  });
}

/** Lifts a host's halt, and gives the rate that it starts at. Or else lifts its slowing, and gives none. */
export function liftHalt(
  engagement: Engagement,
  text: string,
  why: string,
): Promise<{ host: string; rate: number | null }> {
  const target = parseTarget(text);
  const host = target.kind === 'malformed' ? text : target.host;
  return withLedger(engagement, async (ledger) => {
    const { closed } = ledger.retention;
    if (closed) throw new InputError(`This engagement was closed for good at ${closed.time}.`);
    const { distressed } = controlStateOf(ledger.control);
    const hosts = new Set([...distressed.values()].map((each) => each.host));
    if (!hosts.has(host)) {
      const others = [...hosts].join(', ');
      throw new InputError(
        `${quote(host)} is not halted or slowed. ${others ? `These are: ${others}.` : 'No host is.'}`,
      );
    }
    await ledger.record({ type: 'lift', host, why });
    const { state, rate = 0 } = distressed.get(host) ?? {};
    return { host, rate: state === 'halted' ? rate : null };
  });
}

export const revoke = (
  engagement: Engagement,
  revoked: readonly string[],
  why: string,
): Promise<number> =>
  withLedger(engagement, (ledger) => ledger.record({ type: 'revocation', revoked, why }));

/** The digest of the ROE in force, or of an earlier one that starts with `prefix`. */
export function roeToRevoke(controlState: ControlState, prefix?: string): string {
  const wanted = prefix?.toLowerCase().replace(/^sha256:/, '');
  if (wanted !== undefined && /^[0-9a-f]{64}$/.test(wanted)) return wanted;
  const digests = controlState.authorized.map(({ roe }) => roe);
  const found = digests.findLast(
    (digest) => wanted === undefined || (wanted.length >= 8 && digest.startsWith(wanted)),
  );
  if (found) return found;
  throw new InputError(
    prefix === undefined
      ? 'No ROE has been authorized here. To revoke one ahead of that, give its whole digest.'
      : `No authorized ROE has the digest ${quote(prefix)}. Give at least 8 digits; "remit status" shows it.`,
  );
}

/** A key's fingerprint; or a person's email, with every key that has been theirs here. */
export function signerToRevoke(controlState: ControlState, text: string): string[] {
  if (/^SHA256:[A-Za-z0-9+/]{43}$/.test(text)) return [text];
  const [entry] = parseAuthorizers('', text).entries;
  if (entry?.key) return [entry.key];
  const email = entry?.principals[0];
  if (!email) throw new InputError(`${quote(text)} is not an email or a key fingerprint.`);
  const listed = parseAuthorizers(
    '',
    controlState.lists.flatMap(({ lines }) => lines).join('\n'),
  ).entries;
  const keys = [
    ...listed.filter(({ principals }) => principals.includes(email)),
    ...controlState.authorized.filter(({ signer }) => signer === email),
  ].flatMap(({ key }) => key ?? []);
  return [...new Set([email, ...keys])];
}

/** Adds one exact host for ordinary web use, and gives it as it was recorded. */
export function addSupportingHost(
  engagement: Engagement,
  text: string,
  why: string,
  resolvesTo?: readonly string[],
): Promise<string> {
  const target = parseAuthority(text, null);
  if (
    target.kind === 'malformed' ||
    target.port === 0 ||
    !(target.address || isHostName(target.host))
  ) {
    throw new InputError(
      `${quote(text)} is not one exact host. Write login.idp.example, or host:port.`,
    );
  }
  for (const range of resolvesTo ?? []) {
    if (parseRange(range)?.hostBits ?? !parseRange(range)) {
      throw new InputError(`--resolves-to ${quote(range)} is not an address, CIDR or range.`);
    }
  }
  const host = target.port === null ? target.host : `${target.host}:${target.port}`;
  return withLedger(engagement, async (ledger) => {
    const loader = new PolicyLoader(engagement).follow(ledger);
    await loader.reload();
    const { authorization, terms } = loader.snapshot(ledger.control);
    if (!authorization || !('scope' in terms)) {
      throw new InputError('unauthorized' in terms ? terms.unauthorized : 'The window has closed.');
    }
    if (authorization.roe.operator_may_add_supporting_hosts === false) {
      throw new InputError(
        'The ROE does not let the operator add supporting hosts. Have an amendment signed.',
      );
    }
    const [rule] = compileScope({ supporting_hosts: [host] }).supporting.rules;
    if (!rule) throw new InputError(`${quote(text)} is not one exact host.`);
    const exclusion = coveringExclusion(terms.scope, rule);
    if (exclusion)
      throw new InputError(`${host} is excluded by ${quote(exclusion.text)}, and exclusions win.`);
    const [inclusion] = terms.scope.included.find(keyOf(target));
    if (inclusion) {
      throw new InputError(
        `${host} is a target, by ${quote(inclusion.text)}. Only a signed amendment can open more of it.`,
      );
    }
    await ledger.record({ type: 'support', host, resolves_to: resolvesTo, why });
    return host;
  });
}
