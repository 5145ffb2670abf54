// Talks to the server. The token is kept in sessionStorage, which no other port can read.

const PATIENCE_MS = { read: 5000, change: 60_000, preview: 600_000 };

/** Moves the token out of the address bar, and so out of screenshots and shared screens. */
export function takeToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (token === null) return;
  sessionStorage.setItem('token', token);
  history.replaceState(null, '', '/');
}

export class Failure extends Error {
  /** 0 where no answer came. */
  readonly status: number;

  constructor(message: string, status: number) {
    super(message);
    this.status = status;
  }
}

/** Rejects with a `Failure`, whose message is fit to show. */
export async function ask<Answer>(path: string, body?: object): Promise<Answer> {
  let status = 0;
  let answer: Answer & { error?: string };
  try {
    const response = await fetch(`/api/${path}`, {
      headers: {
        Authorization: `Bearer ${encodeURIComponent(sessionStorage.getItem('token') ?? '')}`,
        'Content-Type': 'application/json',
      },
      signal: AbortSignal.timeout(
        PATIENCE_MS[path === 'preview' ? path : body ? 'change' : 'read'],
      ),
      ...(body && { method: 'POST', body: JSON.stringify(body) }),
    });
    answer = await response.json();
    status = response.status;
  } catch {
    throw new Failure('The console’s server does not answer.', 0);
  }
  if (status === 401) throw new Failure('Open the link that "remit console" printed.', status);
  if (status !== 200) throw new Failure(answer.error ?? `The server answered ${status}.`, status);
  return answer;
}
