// Hands one notice to a mail server, as plain text.
import { createTransport } from 'nodemailer';
import { type Attempt, NO_ANSWER, TIMEOUT_MS, UNVERIFIED } from '../../ledger/outbox/attempt.js';
import { isLoopback, type Mail, type Settings } from '../../ledger/outbox/channels.js';
import type { Notice } from '../../ledger/outbox/outbox.js';
import { isAtLeast, severityOf } from '../../ledger/outbox/severity.js';
import { letterFor } from './message.js';

interface Failure extends Error {
  readonly code?: string;
  readonly responseCode?: number;
  readonly syscall?: string;
}

const CAUSES: Record<string, string> = {
  EAUTH: 'the login was refused',
  EENVELOPE: 'the sender or the recipients were refused',
  EMESSAGE: 'the message was refused',
  ETLS: 'the server would not start TLS',
  ETIMEDOUT: NO_ANSWER,
  EDNS: "the server's name was not found",
};

/** A reply of 5xx is final, and one of 4xx is not: RFC 5321, 4.2.1. */
function outcomeOf({ code = '', responseCode: reply, message, syscall }: Failure): Attempt {
  const unverified = !reply && /certificate/i.test(message);
  const cause = unverified
    ? UNVERIFIED
    : (CAUSES[code] ?? (reply ? 'the server refused' : 'no connection'));
  const error = reply ? `${cause} (SMTP ${reply})` : cause;
  const unreached =
    code === 'EDNS' ||
    syscall === 'connect' ||
    /^(?:Connection timeout|Greeting never)/.test(message);
  const down = unreached || unverified || reply === 421;
  return { error, waitMs: reply && reply >= 500 ? undefined : 0, down };
}

function transportTo(url: URL, ca: Settings['ca']) {
  const secure = url.protocol === 'smtps:';
  const user = decodeURIComponent(url.username);
  return createTransport({
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port) || (secure ? 465 : user ? 587 : 25),
    secure,
    // A relay on this machine seldom has a certificate that verifies, and needs none.
    ...(user
      ? { requireTLS: true, auth: { user, pass: decodeURIComponent(url.password) } }
      : { ignoreTLS: isLoopback(url) }),
    ...(ca && { requireTLS: true, ignoreTLS: false, tls: { ca } }),
    dnsTimeout: TIMEOUT_MS,
    connectionTimeout: TIMEOUT_MS,
    greetingTimeout: TIMEOUT_MS,
    socketTimeout: TIMEOUT_MS,
  });
}

export async function mail(
  { url, ca }: Settings,
  { from, to }: Mail,
  notice: Notice,
): Promise<Attempt> {
  const grave = isAtLeast(severityOf(notice.subject), 'high');
  const transport = transportTo(new URL(url), ca);
  try {
    const { rejected } = await transport.sendMail({
      from: { name: 'Remit', address: from },
      to: [...to],
      ...letterFor(notice),
      // RFC 3834 keeps away automatic replies. RFC 8098 and RFC 3461 ask for receipts.
      headers: {
        'Auto-Submitted': 'auto-generated',
        ...(grave && { 'Disposition-Notification-To': from }),
      },
      ...(grave && {
        priority: 'high',
        dsn: { return: 'headers', notify: ['success', 'failure'] },
      }),
    });
    const refused = to.filter((address) => rejected.includes(address));
    return {
      error: rejected.length > 0 ? `the server refused ${refused.join(', ')}` : null,
      to: to.filter((address) => !refused.includes(address)),
    };
  } catch (failure) {
    return outcomeOf(failure as Failure);
  } finally {
    transport.close();
  }
}
