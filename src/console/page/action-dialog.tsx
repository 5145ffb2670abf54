import type { ComponentChildren, TargetedEvent } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { ask, type Failure } from './client.js';

/** Something that a person does on the record, with a reason. */
export interface Action {
  readonly title: string;
  readonly about: ComponentChildren;
  readonly verb: string;
  readonly path: string;
  readonly body?: object;
  readonly danger?: boolean;
  readonly wide?: boolean;
  /** The label of the reason, where one must be given. */
  readonly required?: string;
  readonly passphrase?: boolean;
  readonly narrowable?: boolean;
  /** It can be given for a length of time. */
  readonly lasting?: boolean;
  /** What to do instead, if it fails. */
  readonly otherwise?: string;
}

export type Begin = (action: Action) => void;

export function ActionDialog({ action, closed }: { action: Action; closed: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string | null>(null);
  useLayoutEffect(() => {
    dialog.current?.showModal();
    // A long one is read from its top, wherever the focus is.
    dialog.current?.scrollTo(0, 0);
  }, []);

  async function submit(event: TargetedEvent<HTMLFormElement>): Promise<void> {
    event.preventDefault();
    if (busy) return;
    const fields = Object.fromEntries(new FormData(event.currentTarget));
    setBusy(true);
    try {
      await ask(action.path, { ...action.body, ...fields });
      dialog.current?.close();
    } catch (failure) {
      setError(`${(failure as Failure).message} ${action.otherwise ?? ''}`);
      setBusy(false);
    }
  }

  return (
    <dialog
      ref={dialog}
      class={action.wide ? 'wide' : undefined}
      onClose={closed}
      aria-labelledby="action-title"
    >
      <form onSubmit={submit}>
        <h2 id="action-title">{action.title}</h2>
        <div>{action.about}</div>
        <label>
          {action.required ?? 'Reason, for the ledger (optional)'}
          <input
            name="reason"
            autofocus
            autocomplete="off"
            maxLength={1000}
            required={!!action.required}
          />
        </label>
        {action.narrowable && (
          <label>
            Only these hosts, ports or ranges (optional)
            <input name="only" autocomplete="off" />
          </label>
        )}
        {action.lasting && (
          <label>
            Cover all recon and probes on these hosts for a time, as in 30m (optional)
            <input name="for" autocomplete="off" />
          </label>
        )}
        {action.passphrase && (
          <label>
            Passphrase of the approver’s key
            <input name="passphrase" type="password" autocomplete="off" />
          </label>
        )}
        {error && (
          <p class="notice bad" role="alert">
            {error}
          </p>
        )}
        <div class="buttons">
          <button type="button" onClick={() => dialog.current?.close()}>
            Cancel
          </button>
          <button type="submit" class={action.danger ? 'danger' : 'primary'} aria-busy={busy}>
            {action.verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
