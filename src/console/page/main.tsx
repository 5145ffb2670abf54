import { render } from 'preact';
import { useState } from 'preact/hooks';
import { type Action, ActionDialog } from './action-dialog.js';
import { LostBanner, StateBanner } from './banners.js';
import { Casework } from './casework.js';
import { takeToken } from './client.js';
import { LOCAL_ZONE, showTimesIn } from './format.js';
import { AlertBanner, Alerts } from './panels/alerts.js';
import { Approvals } from './panels/approvals.js';
import { Authorization } from './panels/authorization.js';
import { Graph } from './panels/graph.js';
import { Hosts } from './panels/hosts.js';
import { Running } from './panels/running.js';
import { ScopeQuestion } from './panels/scope-question.js';
import { Traffic } from './panels/traffic.js';
import { StopBanner } from './stop-banner.js';
import { TopBar } from './top-bar.js';
import { useLiveState } from './use-live-state.js';

function Console() {
  const live = useLiveState();
  const { state, failure } = live;
  const [action, begin] = useState<Action | null>(null);
  const [zone, setZone] = useState(LOCAL_ZONE);
  const chooseZone = (next: string): void => {
    showTimesIn(next);
    setZone(next);
  };
  const closed = (): void => {
    if (action?.path === 'stop') scrollTo(0, 0);
    begin(null);
    live.refresh();
  };
  return (
    <>
      <TopBar live={live} begin={begin} />
      <main>
        {state && (
          <nav aria-label="On this page">
            <a href="#findings">Findings</a>
            <a href="#ledger">Ledger</a>
          </nav>
        )}
        {failure && <LostBanner failure={failure} state={state} />}
        {state && !failure && <StopBanner state={state} begin={begin} />}
        {state && !failure && <StateBanner state={state} />}
        {state && !failure && <AlertBanner alerts={state.alerts} begin={begin} />}
        {state && (
          <div class={`columns ${failure ? 'stale' : ''}`}>
            <div class="column now">
              <Approvals state={state} begin={begin} />
              <Alerts alerts={state.alerts} />
              <Traffic state={state} />
              <Hosts state={state} begin={begin} />
              <Graph version={state.graphVersion} />
            </div>
            <div class="column side">
              <Running state={state} />
              <Authorization state={state} />
              <ScopeQuestion />
            </div>
            <Casework state={state} zone={zone} chooseZone={chooseZone} />
          </div>
        )}
      </main>
      {action && <ActionDialog action={action} closed={closed} />}
    </>
  );
}

takeToken();
addEventListener('hashchange', takeToken);
render(<Console />, document.getElementById('console') as HTMLElement);
