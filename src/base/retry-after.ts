/** The milliseconds that Retry-After asks for, as seconds or a date (RFC 9110, 10.2.3), or else 0. */
export function retryAfterMs(header = ''): number {
  const delay = Number.isFinite(Number(header))
    ? Number(header) * 1000
    : Date.parse(header) - Date.now();
  return Math.max(delay, 0) || 0;
}
