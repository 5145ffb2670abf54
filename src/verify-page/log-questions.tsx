// What the logs do not say: the command's --from and --host.
import { useRef } from 'preact/hooks';
import { printable } from '../base/text.js';
import type { HostQuestion } from './worker.js';

export interface LogAnswers {
  readonly from: readonly string[];
  readonly hosts: readonly string[];
}

interface Props {
  readonly from: readonly string[];
  readonly question: HostQuestion | undefined;
  readonly answer: (answers: LogAnswers) => void;
}

export function LogQuestions({ from: given, question, answer }: Props) {
  // The question stays once it is answered, so that the answer can be changed.
  const asked = useRef(question);
  asked.current = question ?? asked.current;
  return (
    <form
      class="panel"
      aria-label="Logs"
      onSubmit={(event) => {
        event.preventDefault();
        const form = new FormData(event.currentTarget);
        const from = `${form.get('from')}`.split(/[\s,;]+/).filter(Boolean);
        answer({ from, hosts: form.getAll('host').map(String) });
      }}
    >
      <label>
        Which IP addresses did the testers send from?
        <input
          name="from"
          defaultValue={given.join(', ')}
          required
          placeholder="203.0.113.7, 198.51.100.0/28"
        />
      </label>
      {asked.current && <p>Which hosts write to {printable(asked.current.file)}?</p>}
      <div class="scroll">
        {asked.current?.hosts.map((host) => (
          <label class="tick" key={host}>
            <input type="checkbox" name="host" value={host} />
            {printable(host)}
          </label>
        ))}
      </div>
      <div>
        <button type="submit" class="primary">
          Compare with the logs
        </button>
      </div>
    </form>
  );
}
