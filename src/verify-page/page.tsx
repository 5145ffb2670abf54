// The page of remit-verify.html. It gathers the client's files, and worker.ts verifies them.
import { render } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { useJob } from './background.js';
import { dropped } from './dropping.js';
import { Chooser, FileList } from './file-list.js';
import type { Dropped } from './files.js';
import type { Sorted } from './kinds.js';
import { type LogAnswers, LogQuestions } from './log-questions.js';
import { Lookup } from './lookup.js';
import { Banner, Lines, Outcome, Pending } from './verdict.js';

declare const REMIT_VERSION: string;

/** Two servers' logs may both be called access.log. */
const identity = ({ name, file }: Dropped): string =>
  `${name} ${file.size} ${(file as File).lastModified}`;

function useFiles() {
  const [files, setFiles] = useState<readonly Sorted[]>([]);
  const [arrived, setArrived] = useState<readonly Dropped[] | null>(null);
  const sorting = useJob('sort', arrived);
  const { result } = sorting;
  useEffect(() => {
    if (!result) return;
    setFiles((old) => [...new Map([...old, ...result].map((it) => [identity(it), it])).values()]);
    setArrived(null);
  }, [result]);
  return {
    files,
    sorting: arrived && sorting,
    add: (more: Dropped[]) => setArrived((old) => [...(old ?? []), ...more]),
    remove: (file: Sorted) => setFiles((old) => old.filter((each) => each !== file)),
  };
}

const ADD_KEY =
  'Add the public key of whoever signed the rules of engagement (ROE), such as id_ed25519.pub. Use your own copy, and never one that the tester sent.';
const NO_ANSWERS: LogAnswers = { from: [], hosts: [] };

function missingFrom(files: readonly Sorted[], { from }: LogAnswers): string[] {
  const count = (kind: Sorted['kind']) => files.filter((file) => file.kind === kind).length;
  return [
    count('bundle') === 0 && 'Add the bundle that the tester sent, such as remit-bundle.jsonl.gz.',
    count('bundle') > 1 && 'Keep one bundle or proof, and remove the others.',
    // An attested ROE needs no key, and only the bundle can say whether it has one.
    count('bundle') + count('key') === 0 && ADD_KEY,
    count('log') > 0 &&
      from.length === 0 &&
      "Give the testers' addresses above, to compare the logs.",
  ].filter((line) => line !== false);
}

function Page() {
  const { files, sorting, add, remove } = useFiles();
  const [pasted, setPasted] = useState('');
  const logs = files
    .filter(({ kind }) => kind === 'log')
    .map(identity)
    .join();
  const [answered, setAnswered] = useState({ ...NO_ANSWERS, logs });
  // Which hosts one log is for says nothing of another.
  const answers = useMemo(
    () => (answered.logs === logs ? answered : { ...answered, hosts: [] }),
    [answered, logs],
  );
  const [unreadable, setUnreadable] = useState(false);
  useEffect(() => {
    window.ondragover = (event) => event.preventDefault();
    window.ondrop = (event) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      setUnreadable(false);
      dropped(event.dataTransfer).then(add, () => setUnreadable(true));
    };
  });
  const missing = missingFrom(files, answers);
  const damage = files.flatMap(({ kind, why }) => (kind === 'damaged' && why) || []);
  const ready = missing.length === 0 && damage.length === 0 && !sorting;
  const check = useJob(
    'verify',
    useMemo(() => (ready ? { files, pasted, ...answers } : null), [ready, files, pasted, answers]),
  );
  const result = check.result === 'key needed' ? undefined : check.result;
  if (ready && check.result === 'key needed') missing.push(ADD_KEY);
  const [question, verdict] = result && 'file' in result ? [result] : [undefined, result];

  function status() {
    if (sorting) return <Pending {...sorting} />;
    if (files.length === 0) return null;
    if (damage.length > 0) {
      return (
        <Banner tone="bad" title="Not verified">
          <Lines lines={['The file does not verify.', ...damage]} />
        </Banner>
      );
    }
    if (missing.length > 0 || question) {
      return (
        <Banner tone="warn" title="Still needed">
          <Lines
            lines={
              question ? [`${question.file} does not name its host. Choose it above.`] : missing
            }
          />
        </Banner>
      );
    }
    if (!verdict) return <Pending {...check} />;
    return <Outcome verdict={verdict} unused={files.filter(({ why }) => why).length} />;
  }

  return (
    <main class="stack">
      <h1>Verify a Remit bundle</h1>
      <p class="quiet">
        Check that a security test stayed within what you signed. This page works offline and sends
        nothing.
      </p>
      <section class="panel" aria-label="Files">
        <div class="drop stack">
          <h2>Drop your files or folders here</h2>
          <p>
            You need the tester's bundle and your own public key. Add the checkpoints that you
            received and your servers' logs, to prove more.
          </p>
          <div class="row choices">
            <Chooser add={add} />
            <Chooser add={add} folder />
          </div>
        </div>
        {unreadable && (
          <p class="notice warn">The browser could not read that. Use "Choose a folder".</p>
        )}
        <FileList files={files} remove={remove} />
        <details>
          <summary>Paste or type a checkpoint</summary>
          <textarea
            rows={4}
            aria-label="Checkpoint"
            spellcheck={false}
            onInput={({ currentTarget }) => setPasted(currentTarget.value)}
          />
        </details>
      </section>
      {logs && (
        <LogQuestions
          key={logs}
          from={answers.from}
          question={question}
          answer={(given) => setAnswered({ ...given, logs })}
        />
      )}
      <section class="stack" aria-label="Verdict" aria-live="polite">
        {status()}
      </section>
      {verdict?.hosts && <Lookup hosts={verdict.hosts} worker={check.worker} />}
      <details class="quiet">
        <summary>Is this page genuine? It is from Remit {REMIT_VERSION}</summary>
        <p>
          A page cannot vouch for itself. Get this file's SHA-256 with{' '}
          <code>shasum -a 256 remit-verify.html</code>, or in PowerShell with{' '}
          <code>Get-FileHash remit-verify.html</code>. Compare it with{' '}
          <code>dist/remit-verify.html.sha256</code> in a copy of this version that did not come
          from the tester. Anyone who builds it from the source gets the same digest.
        </p>
      </details>
    </main>
  );
}

render(<Page />, document.body.appendChild(document.createElement('div')));
