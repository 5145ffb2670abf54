import { providerOf } from './provider-keys.js';

type Variables = Record<string, string | undefined>;

/** Each of Remit's variables is taken for a secret, but for those that are named here. */
const SECRET = /^(?:REMIT_(?!(?:ENGAGEMENT|OPERATOR|MACHINE)$).*|PGPASSWORD)$/i;

/** What a child process may inherit: none of the tokens and passwords that Remit was given. */
export const childEnvironment = (variables: Variables): Variables =>
  Object.fromEntries(
    Object.entries(variables).filter(
      ([name]) => !SECRET.test(name) && !providerOf(name.toUpperCase()),
    ),
  );
