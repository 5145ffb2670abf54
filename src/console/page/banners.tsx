// What must be read before anything else on the page.
import type { State } from '../watch.js';
import type { Failure } from './client.js';
import { clock, inWords } from './format.js';

export function LostBanner({ failure, state }: { failure: Failure; state: State | null }) {
  const title = { 0: 'This page has lost the console', 401: 'This page has no valid token' };
  return (
    <div class="banner bad" role="alert">
      <h2>{title[failure.status as 0 | 401] ?? 'The console has a fault'}</h2>
      <p>
        {failure.message} {state && `What you see is from ${clock(state.now)}.`} The page keeps
        trying. Each start of <code>remit console</code> prints a new link.
      </p>
      <p>
        <strong>Testing may still be running.</strong> To stop it, run <code>remit stop</code> in a
        terminal.
      </p>
    </div>
  );
}

export function StateBanner({ state: { status } }: { state: State }) {
  const { stopped, stopping, paused, state, message, warnings } = status;
  const exhausted = status.caps_reached.map((cap) => `The cap on ${cap} has been reached.`);
  return (
    <>
      {paused && !stopped && !stopping && state !== 'closed' && (
        <div class="banner warn" role="alert">
          <h2>Testing is paused</h2>
          <p>
            At {clock(paused.time)}, by {paused.operator}: {paused.reason}
          </p>
          <p>New traffic waits, and tools keep running.</p>
        </div>
      )}
      {state !== 'ok' && state !== 'stopped' && (
        <div class={`banner ${state === 'closed' ? 'plain' : 'warn'}`} role="alert">
          <h2>
            {state === 'closed'
              ? 'The engagement is closed'
              : `The gate is closed: ${inWords(state)}`}
          </h2>
          <p>{message}</p>
        </div>
      )}
      {[...exhausted, ...warnings].map((warning) => (
        <p key={warning} class="banner warn">
          {warning}
        </p>
      ))}
    </>
  );
}
