import { useEffect } from 'preact/hooks';
import type { State } from '../watch.js';
import type { Action, Begin } from './action-dialog.js';
import { inWords, span } from './format.js';
import { Badge, HOLDS, type Tone } from './parts.js';
import type { Live } from './use-live-state.js';

const STOP: Action = {
  title: 'Stop all testing?',
  about:
    'This cuts every connection and ends sandboxed tools. Nothing is admitted until you resume.',
  verb: 'Stop now',
  path: 'stop',
  danger: true,
  otherwise: 'Testing may still be running. Run "remit stop" in a terminal.',
};

const PAUSE: Action = {
  title: 'Pause testing?',
  about: 'New traffic waits until you resume. Tools keep running.',
  verb: 'Pause',
  path: 'pause',
};

function resuming({ hold, status }: State): Action {
  const holds = [status.stopped ?? status.stopping ?? status.paused, ...status.other_stops];
  const lifted = holds.map((each) => `by ${each?.operator}: ${each?.reason}`).join('; and ');
  return {
    title: 'Resume testing?',
    about: `This checks the authorization again, and lifts the ${hold?.type === 'pause' ? 'pause' : 'stop'} ${lifted}`,
    verb: 'Resume',
    path: 'resume',
    body: { lifts: hold?.index },
  };
}

function headline({ state, failure }: Live): [Tone, string] {
  if (failure) return ['bad', 'Not connected'];
  if (!state) return ['plain', 'Connecting'];
  const reason = state.status.state;
  if (reason === 'closed') return ['plain', 'Closed'];
  if (state.hold) return HOLDS[state.hold.type];
  return reason === 'ok' ? ['good', 'Gate open'] : ['warn', `Closed: ${inWords(reason)}`];
}

export function TopBar({ live, begin }: { live: Live; begin: Begin }) {
  const [tone, words] = headline(live);
  const state = live.failure ? null : live.state;
  const name = live.state?.status.engagement_id ?? 'Remit';
  const left = state?.status.seconds_left;
  const hold = state?.hold;
  const waiting =
    state &&
    state.approvals.pending.length + state.hosts.filter(({ health }) => health === 'halted').length;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ''}${words} · ${name}`;
  }, [waiting, words, name]);
  return (
    <header class="top-bar">
      <div class="identity">
        <img src="/icon.svg" alt="" width="24" height="24" />
        <h1>{name}</h1>
        <span role="status">
          <Badge tone={tone}>{words}</Badge>
        </span>
        {waiting ? (
          <a class="badge warn wide-only" href="#top">
            {waiting} to decide
          </a>
        ) : null}
        {left ? <span class="quiet wide-only">{span(left * 1000)} left</span> : null}
      </div>
      <button
        type="button"
        disabled={!state || state.status.state === 'closed'}
        onClick={() => begin(state && hold ? resuming(state) : PAUSE)}
      >
        {hold ? 'Resume' : 'Pause'}
      </button>
      <button type="button" class="danger" onClick={() => begin(STOP)}>
        Stop
      </button>
    </header>
  );
}
