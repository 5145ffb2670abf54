// What the finding form sends, and how that is filed.
import { z } from 'zod';
import type { Engagement } from '../base/engagement.js';
import { addFinding, editFinding } from '../casework/evidence/finding-add.js';
import { alertGrave } from '../doors/toolbox/finding-alerts.js';
import { withLedger } from '../ledger/open.js';

const text = z.string().optional();
const lines = text.transform((all) => all?.match(/\S(.*\S)?/g) ?? (all === undefined ? all : []));
const items = z.array(z.int().min(0)).default([]);

/** With `id` it is an edit, and a field that is left out stays as it is. */
export const FindingForm = z.object({
  id: text,
  title: text,
  severity: text,
  cvss: text,
  cwe: text,
  status: text,
  description: text,
  steps: text,
  impact: text,
  fix: text,
  retest_notes: text,
  targets: lines,
  marks: lines,
  design: z.boolean().optional(),
  evidence: items,
  removeEvidence: items,
  pictures: z
    .array(
      z.object({
        name: z.string(),
        bytes: z.base64().transform((base64) => Buffer.from(base64, 'base64')),
      }),
    )
    .default([]),
});

export const saveFinding = (
  engagement: Engagement,
  { id, ...form }: z.output<typeof FindingForm>,
): Promise<{ id: string; notes: readonly string[] }> =>
  withLedger(engagement, async (ledger) => {
    const saving =
      id === undefined
        ? addFinding(engagement, ledger, { ...form, target: form.targets })
        : editFinding(engagement, ledger, id, form);
    const { finding, notes } = await alertGrave(engagement, ledger, saving);
    return { id: finding.id, notes };
  });
