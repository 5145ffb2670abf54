/** Versions 1 and 2, the drafts, Meta's, Google's and Microsoft's, as hex. A server takes no other. */
const VERSIONS =
  /^(?:00000001|6b3343cf|709a50c4|ff0000(?:0[c-f]|[12].)|faceb0..|5[14]303[45]3.|abcd0000)$/;

/**
 * Whether a datagram can begin a QUIC connection, which takes a long header (RFC 8999, section 5.1),
 * or in Google's old form a version after the connection's ID.
 */
export function beginsQuic(payload: Buffer): boolean {
  const at = (payload[0] ?? 0) & 0x80 ? 1 : 9;
  const version = payload.toString('hex', at, at + 4);
  return VERSIONS.test(version) && (at === 1 || version.startsWith('51'));
}
