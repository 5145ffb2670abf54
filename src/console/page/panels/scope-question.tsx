import type { TargetedEvent } from 'preact';
import { useState } from 'preact/hooks';
import type { ScopeAnswer, ShownDecision } from '../../scope-question.js';
import { ask, type Failure } from '../client.js';
import { clock, inWords } from '../format.js';
import { Panel } from '../parts.js';

const Said = ({ verdict, when = '' }: { verdict: ShownDecision; when?: string }) => (
  <p class={`notice ${verdict.allowed ? 'good' : 'bad'}`}>
    <strong>
      {when}
      {verdict.allowed ? 'Allowed' : `Refused: ${inWords(verdict.reason)}`}
    </strong>
    <br />
    {verdict.message}
  </p>
);

export function ScopeQuestion() {
  const [answer, setAnswer] = useState<(ScopeAnswer & { time: number }) | null>(null);
  const [error, setError] = useState<string | null>(null);

  async function submit(event: TargetedEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    const question = Object.fromEntries(new FormData(event.currentTarget));
    setAnswer(null);
    setError(null);
    try {
      setAnswer({ ...(await ask<ScopeAnswer>('check', question)), time: Date.now() });
    } catch (failure) {
      setError((failure as Failure).message);
    }
  }

  return (
    <Panel title="Is this in scope?">
      <form class="inline" onSubmit={submit}>
        <input
          name="target"
          aria-label="Target"
          placeholder="Host, address or URL"
          autocomplete="off"
          spellcheck={false}
          required
        />
        <button type="submit">Check</button>
      </form>
      <div class="stack" aria-live="polite">
        {error && <p class="notice bad">{error}</p>}
        {answer && <Said verdict={answer} />}
        {answer?.afterResume && <Said verdict={answer.afterResume} when="After a resume · " />}
        <p class="quiet small">
          {answer ? `${answer.target}, as of ${clock(answer.time)}.` : 'Nothing is sent to it.'} The
          question is recorded.
        </p>
      </div>
    </Panel>
  );
}
