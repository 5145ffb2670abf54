// What the linter says of a key that is left blank, or that can have no effect.
import { describe, expect, test } from 'vitest';
import { Draft } from '../../src/policy/roe/draft.js';
import { roeWith } from '../support/engagement.js';

describe('an ROE', () => {
  const remarks = (fields) => new Draft('roe.yaml', JSON.stringify(roeWith(fields))).lint();
  const rules = (rules_of_engagement) => ({ rules_of_engagement });
  test.each([
    ['up_to', { approvers: [{ email: 'lead@acme.test', up_to: null }] }],
    ['cosigners', { cosigners: null }],
    ['permanent', { out_of_scope_targets: [{ host: 'pay.lab.test', permanent: null }] }],
    ['two_approvers_from', rules({ two_approvers_from: null })],
    ['approval_minutes', rules({ approval_minutes: null })],
    ['critical_targets', rules({ critical_targets: null })],
    ['require_reason', rules({ require_reason: null })],
    ['wait_after_blackout', rules({ wait_after_blackout: null })],
    ['compromise', rules({ on_alert: { compromise: null } })],
    ['bandwidth', rules({ rate: { bandwidth: ' ' } })],
    ['max_upload', rules({ rate: { max_upload: null } })],
    ['per_subnet', rules({ rate: { per_subnet: null } })],
    ['per_host', rules({ rate: { from_impact: { high: { per_host: null } } } })],
    ['requests', rules({ caps: { requests: null } })],
    ['checks', rules({ health: { checks: null } })],
  ])('with %s left blank is an error', (key, fields) => {
    expect(
      remarks(fields).map(({ severity, message }) => [
        severity,
        message.includes(`${key}" must be`),
      ]),
    ).toEqual([['error', true]]);
  });

  test('that pauses on what the screen sees is warned where nothing is screened', () => {
    const pausing = rules({ on_alert: { sensitive_data: 'pause', credentials: 'tell' } });
    const warned = (evidence_rules) =>
      remarks({ ...pausing, evidence_rules }).map(({ message }) => message);
    expect(warned({})).toEqual([]);
    expect(warned({ capture: false })).toEqual([expect.stringMatching(/no body .* can pause/)]);
    expect(warned({ max_body: 0 })).toEqual([expect.stringMatching(/no body .* can pause/)]);
  });
});
