// The pieces that every panel is made of.
import type { ComponentChildren } from 'preact';
import { useId } from 'preact/hooks';
import type { Status } from '../../doors/status.js';
import type { AlertSeverity } from '../../policy/scope/alert-kinds.js';
import type { Hold } from '../watch.js';

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

export const SEVERITY_TONES: Record<AlertSeverity, Tone> = {
  low: 'plain',
  medium: 'warn',
  high: 'bad',
  critical: 'bad',
};

export const HOLDS: Record<Hold['type'], [Tone, string]> = {
  stop: ['bad', 'Stopped'],
  stopping: ['warn', 'Stopping'],
  pause: ['warn', 'Paused'],
};

interface Nesting {
  readonly children: ComponentChildren;
}

export function Panel(
  props: Partial<Nesting> & { title: string; tools?: ComponentChildren; tone?: Tone; id?: string },
) {
  const id = useId();
  return (
    <section id={props.id} class={`panel ${props.tone ?? ''}`} aria-labelledby={id}>
      <div class="panel-head">
        <h2 id={id}>{props.title}</h2>
        {props.tools}
      </div>
      {props.children}
    </section>
  );
}

export const Badge = ({ tone, children }: Nesting & { tone: Tone }) => (
  <span class={`badge ${tone}`}>{children}</span>
);

export const Fact = ({ name, children }: Nesting & { name: string }) => (
  <>
    <dt>{name}</dt>
    <dd>{children}</dd>
  </>
);

interface ChoiceProps<Value> {
  readonly label: string;
  readonly options: readonly (readonly [value: Value, name: string])[];
  readonly value: Value;
  readonly choose: (value: Value) => void;
}

export function Choice<Value>({ label, options, value, choose }: ChoiceProps<Value>) {
  return (
    <fieldset class="choice" aria-label={label}>
      {options.map(([each, name]) => (
        <button key={name} type="button" aria-pressed={each === value} onClick={() => choose(each)}>
          {name}
        </button>
      ))}
    </fieldset>
  );
}

export const Contact = ({ contact }: { contact: NonNullable<Status['emergency_contact']> }) => (
  <span class="contact">
    {[contact.name, contact.phone, contact.email].filter(Boolean).map((part) => (
      <span key={part}>{part}</span>
    ))}
  </span>
);

export const toggled = (ids: readonly number[], id: number): number[] =>
  ids.includes(id) ? ids.filter((each) => each !== id) : [...ids, id];
