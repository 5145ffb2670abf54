// The record of a result that may differ from what the tool would have got without Remit, and the
// words for it.
import { counted } from '../base/text.js';

/** A run's result may be incomplete. Later cases of the same kind get a record of their own. */
export interface IncompleteEvent {
  readonly type: 'incomplete';
  /** The index of the `run` record that this belongs to. */
  readonly run?: number | undefined;
  readonly tool?: string | undefined;
  /** A name for the kind of case. */
  readonly cause: string;
  /** What the person was told. */
  readonly message: string;
  /** Absent where it is about no one host, or about more than a run keeps apart. */
  readonly host?: string | undefined;
  /** The first 20 ports that it happened at. */
  readonly ports?: readonly number[] | undefined;
  /** How many cases this record stands for. */
  readonly count: number;
  /** The item of evidence that lists what was lost, one to a line. */
  readonly evidence?: number | undefined;
}

type Case = Pick<IncompleteEvent, 'tool' | 'host' | 'ports' | 'count'>;

/** Such as `ffuf at app.example:443, 12 times`. */
export function whereIncomplete({ tool, host, ports = [], count }: Case): string {
  const place = host && (ports.length === 1 ? `${host}:${ports[0]}` : host);
  const what = [tool, place].filter(Boolean).join(' at ') || 'this run';
  return count > 1 ? `${what}, ${counted(count, 'time')}` : what;
}
