const UUID = '[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}';

// Up to five digits after `gcp:` or `app:` are a port on a host of that name.
const IDENTIFIER = new RegExp(
  `^(?:aws:\\d{12}|azure:${UUID}|as\\d{1,10}|tenant:[\\w.-]+/[\\w.@-]+|` +
    '(?:gcp|app):(?!\\d{1,5}$)\\w[\\w.:-]*)$',
  'i',
);

/** A cloud account, tenant, ASN or application, in its one spelling; null for anything else. */
export function parseIdentifier(text: string): string | null {
  if (!IDENTIFIER.test(text)) return null;
  return text.includes(':') ? text.toLowerCase() : text.toUpperCase();
}
