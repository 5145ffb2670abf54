// Shows the verifier's own sentences. What came from a file stays text, as on a terminal.
import type { ComponentChildren } from 'preact';
import { counted, printable } from '../base/text.js';
import type { Report, Verdict } from './worker.js';

export function Banner(props: { tone: string; title: string; children?: ComponentChildren }) {
  return (
    <div class={`banner ${props.tone}`}>
      <h2>{props.title}</h2>
      {props.children}
    </div>
  );
}

export function Lines({ lines }: { lines: readonly string[] }) {
  return (
    <div class="statement">
      {lines.map((line) => (
        <p key={line} class={line.startsWith(' ') ? 'indented' : ''}>
          {printable(line)}
        </p>
      ))}
    </div>
  );
}

export function Pending({ progress, error }: Report<unknown>) {
  return error ? (
    <Banner tone="warn" title="No verdict">
      <Lines lines={[error]} />
    </Banner>
  ) : (
    <Banner tone="plain" title="Checking…">
      <progress value={progress?.share ?? 0} aria-label="Progress" />
      <p class="quiet">{progress ? `Reading ${printable(progress.name)}` : 'Starting'}</p>
    </Banner>
  );
}

export function Outcome({ verdict, unused }: { verdict: Verdict; unused: number }) {
  const { ok, attested, statement, not_proved: limits } = verdict;
  const passed = attested
    ? ({ tone: 'warn', title: 'Verified, under rules that the client did not sign' } as const)
    : ({ tone: 'good', title: 'Verified' } as const);
  return (
    <>
      <Banner {...(ok ? passed : { tone: 'bad', title: 'Not verified' })}>
        {unused > 0 && (
          <p class="notice warn">
            <strong>This leaves out {counted(unused, 'file')}</strong>, marked "Not used" above.
          </p>
        )}
        <Lines lines={statement} />
      </Banner>
      {ok && (
        <div class="panel">
          <h2>This does not prove</h2>
          <ul>
            {limits.map((line) => (
              <li key={line}>{printable(line)}</li>
            ))}
          </ul>
          <p class="quiet">This page takes no flags. Drop your logs and checkpoints above.</p>
        </div>
      )}
    </>
  );
}
