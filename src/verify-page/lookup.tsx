import { useState } from 'preact/hooks';
import { printable } from '../base/text.js';
import { useJob } from './background.js';
import { Banner, Lines } from './verdict.js';
import type { Moment } from './worker.js';

const OWN_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;
const ZONES = [...new Set([OWN_ZONE, 'UTC', ...Intl.supportedValuesOf('timeZone')])];
const TITLES = { yes: 'Yes', possibly: 'Possibly', no: 'No' };

/** `worker` is the one that verified the bundle, so the answer comes from those very records. */
export function Lookup({ hosts, worker }: { hosts: readonly string[]; worker?: Worker }) {
  const [moment, setMoment] = useState<Moment | null>(null);
  const { result = [], error } = useJob('lookUp', moment, worker);
  return (
    <section class="panel" aria-label="Was this the testers?">
      <h2>Was this the testers?</h2>
      <form
        class="row"
        onInput={() => setMoment(null)}
        onSubmit={(event) => {
          event.preventDefault();
          setMoment(Object.fromEntries(new FormData(event.currentTarget)) as Moment);
        }}
      >
        <label>
          Host or address
          <input name="host" list="hosts" required autocapitalize="none" />
        </label>
        <datalist id="hosts">
          {hosts.map((host) => (
            <option key={host} value={host} />
          ))}
        </datalist>
        <label>
          Date and time
          <input name="local" type="datetime-local" max="9999-12-31T23:59" required />
        </label>
        <label>
          Time zone
          <select name="zone">
            {ZONES.map((zone) => (
              <option key={zone}>{zone}</option>
            ))}
          </select>
        </label>
        <button type="submit" class="primary">
          Look up
        </button>
      </form>
      <div class="stack" aria-live="polite">
        {error && <p class="notice warn">{printable(error)}</p>}
        {result.length > 1 && <p>The clocks changed then, so that time has two readings.</p>}
        {result.map(({ answer, lines, around }) => (
          <Banner key={lines} tone="plain" title={TITLES[answer]}>
            <Lines lines={lines.map((line) => line.replace(`${TITLES[answer]}. `, ''))} />
            {around.length > 0 && <p class="quiet">The nearest records:</p>}
            <ul>
              {around.map((line) => (
                <li key={line}>{printable(line)}</li>
              ))}
            </ul>
          </Banner>
        ))}
      </div>
    </section>
  );
}
