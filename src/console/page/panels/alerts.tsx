import { useState } from 'preact/hooks';
import { counted } from '../../../base/text.js';
import type { Alerts as All, ShownAlert } from '../../../casework/report/alerts.js';
import { ALERT_SEVERITIES, type AlertSeverity } from '../../../policy/scope/alert-kinds.js';
import type { Action, Begin } from '../action-dialog.js';
import { clock, inWords } from '../format.js';
import { Badge, Choice, Panel, SEVERITY_TONES } from '../parts.js';

const AT_FIRST = 3;

const CHOICES = [
  [null, 'All'] as const,
  ...ALERT_SEVERITIES.toReversed().map(
    (each) => [each, each.replace(/^./, (letter) => letter.toUpperCase())] as const,
  ),
];

const dismissing = ({ open, latest }: All): Action => ({
  title: `Dismiss ${counted(open, 'alert')}?`,
  about: 'The ledger will show that you have seen them. This lifts no pause, stop or halt.',
  verb: 'Dismiss',
  path: 'dismiss',
  body: { through: Math.max(...latest.map(({ record }) => record)) },
});

export function AlertBanner({ alerts, begin }: { alerts: All; begin: Begin }) {
  const [gravest] = alerts.latest;
  if (!gravest || alerts.open === 0) return null;
  const { severity, sentence } = gravest;
  return (
    <div class={`banner ${SEVERITY_TONES[severity]}`} role="alert">
      <div class="panel-head">
        <p>
          <strong>{counted(alerts.open, 'alert')}</strong> ({alerts.open > 1 && 'up to '}
          {severity}): {sentence}
        </p>
        <div class="inline">
          <button
            type="button"
            onClick={() => document.getElementById('alerts')?.focus({ preventScroll: false })}
          >
            Show
          </button>
          <button type="button" onClick={() => begin(dismissing(alerts))}>
            Dismiss
          </button>
        </div>
      </div>
    </div>
  );
}

function Row({ alert }: { alert: ShownAlert }) {
  const { severity, kind, time, record, about, dismissed } = alert;
  return (
    <li>
      <p>
        <Badge tone={dismissed ? 'plain' : SEVERITY_TONES[severity]}>{severity}</Badge>{' '}
        {alert.sentence} {!dismissed && <strong>{alert.next_step}</strong>}
      </p>
      <p class="quiet small">
        {clock(time)} · {inWords(kind)} · record {record}
        {about !== null && `, about record ${about}`}
        {dismissed && ' · dismissed'}
      </p>
    </li>
  );
}

export function Alerts({ alerts: { latest } }: { alerts: All }) {
  const [only, choose] = useState<AlertSeverity | null>(null);
  const [all, showAll] = useState(false);
  if (latest.length === 0) return null;
  const chosen = latest.filter(({ severity }) => only === null || severity === only);
  return (
    <Panel
      title="Alerts"
      tools={<Choice label="Severity" options={CHOICES} value={only} choose={choose} />}
    >
      <ol class="rows" id="alerts" tabIndex={-1}>
        {chosen.slice(0, all ? undefined : AT_FIRST).map((alert) => (
          <Row key={alert.record} alert={alert} />
        ))}
      </ol>
      {chosen.length === 0 && <p class="quiet">None of this severity.</p>}
      {chosen.length > AT_FIRST && (
        <div class="foot">
          <span>The gravest first, and dismissed ones last</span>
          <button type="button" onClick={() => showAll(!all)}>
            {all ? 'Show fewer' : `Show ${chosen.length - AT_FIRST} more`}
          </button>
        </div>
      )}
    </Panel>
  );
}
