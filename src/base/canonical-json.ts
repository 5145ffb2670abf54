import canonicalize from 'canonicalize';

// The package is CommonJS, and its types describe an ES default export.
const serialize = canonicalize as unknown as (value: unknown) => string;

/** RFC 8785: the one spelling of a value that is signed or hashed. */
export const canonicalJson = (value: object): string => serialize(value);
