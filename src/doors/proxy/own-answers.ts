// The answers that Remit gives in a target's place. Each has a `Remit-` header, which no relayed
// response can have.
import type { Failure, Refusal } from '../../gate/permit.js';

interface AnswerOptions {
  readonly method?: string | undefined;
  readonly closes: boolean;
  /** The target has had the start of the request. */
  readonly begun?: boolean;
}

function answer(
  status: string,
  headers: string[],
  body: string,
  { method, closes }: AnswerOptions,
): Buffer {
  const text = `${body.replace(/[^\n\P{Cc}]/gu, '?')}\n`;
  const head = [
    `HTTP/1.1 ${status}`,
    ...headers,
    'Content-Type: text/plain; charset=utf-8',
    'X-Content-Type-Options: nosniff',
    'Cache-Control: no-store',
    `Content-Length: ${Buffer.byteLength(text)}`,
    `Connection: ${closes ? 'close' : 'keep-alive'}`,
  ];
  return Buffer.from(`${head.join('\r\n')}\r\n\r\n${method === 'HEAD' ? '' : text}`);
}

/** The error types of RFC 9209. */
const PROXY_ERRORS: Record<Failure['failed'], string> = {
  closed: 'connection_refused',
  silent: 'connection_timeout',
  unreachable: 'destination_unavailable',
  unresolved: 'dns_error',
  tls: 'tls_protocol_error',
  jump_host: 'destination_unavailable',
};

export function ownAnswer(outcome: Refusal | Failure, manner: AnswerOptions): Buffer {
  if ('failed' in outcome) {
    const headers = [
      `Remit-Error: ${outcome.failed}`,
      `Proxy-Status: remit; error=${PROXY_ERRORS[outcome.failed]}`,
    ];
    const body = `Remit allowed this request, but could not deliver it.\n\n${outcome.message}`;
    return answer('502 Not delivered by Remit', headers, body, manner);
  }
  const { reason, message, index } = outcome;
  const headers = [`Remit-Refusal: ${reason}`, 'Proxy-Status: remit; error=http_request_denied'];
  if (index !== null) headers.push(`Remit-Record: ${index}`);
  const seen = manner.begun ? 'saw only the start of' : 'did not see';
  const body = `Refused by Remit: ${reason}. The target ${seen} this request.\n\n${message}`;
  return answer('403 Refused by Remit', headers, body, manner);
}

export const notAProxyRequest = (manner: AnswerOptions): Buffer =>
  answer(
    '400 This is a proxy',
    ['Remit-Error: not_a_proxy_request'],
    "This is Remit's proxy. Set this address as your tool's HTTP or SOCKS5 proxy.",
    manner,
  );

export const loginRequired = (fromAll: boolean): Buffer =>
  answer(
    '407 Refused by Remit',
    ['Remit-Error: login_required', 'Proxy-Authenticate: Basic realm="Remit"'],
    fromAll
      ? 'Give the user name and password that "remit proxy" printed when it started.'
      : 'This proxy serves only the user who started it. To let another in, start it with REMIT_PROXY_TOKEN set, and give that as the proxy password.',
    { closes: true },
  );
