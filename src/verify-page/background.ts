// Runs jobs in workers, so that the page stays responsive and a job can be ended at once.
import { useEffect, useState } from 'preact/hooks';
import type { Jobs, Report } from './worker.js';

export type JobState<Name extends keyof Jobs> = Report<Awaited<ReturnType<Jobs[Name]>>> & {
  readonly worker?: Worker;
};

const source = document.getElementById('verifier')?.textContent ?? '';
const url = URL.createObjectURL(new Blob([source], { type: 'text/javascript' }));

/**
 * Runs the job whenever `input` is a new object, and never gives what an older input led to.
 * It has a worker of its own, unless it asks about what an earlier job left in `shared`.
 */
export function useJob<Name extends keyof Jobs>(
  job: Name,
  input: Parameters<Jobs[Name]>[0] | null,
  shared?: Worker,
): JobState<Name> {
  const [last, setLast] = useState<{ input: unknown; state: JobState<Name> }>();
  useEffect(() => {
    if (!input) return;
    const worker = shared ?? new Worker(url);
    const { port1: reports, port2 } = new MessageChannel();
    reports.onmessage = ({ data }) => setLast({ input, state: { ...data, worker } });
    worker.onerror = ({ message = 'it did not start' }) => {
      const error = `The verifier failed in this browser (${message}). Use a current browser, or the remit-verify command.`;
      setLast({ input, state: { error } });
    };
    worker.postMessage({ job, input }, [port2]);
    return () => {
      reports.close();
      if (!shared) worker.terminate();
    };
  }, [job, input, shared]);
  return last?.input === input ? last.state : {};
}
