// Under `--agent`, a model provider's key in `--env` stays in the gate.
import { InputError } from '../base/errors.js';
import { providerOf } from '../base/provider-keys.js';
import { placeholderFor, type Secret } from '../gate/secrets/secret.js';

/** A provider may quote any other header in an error, and a model could read the key there. */
const KEY_HEADERS = ['authorization', 'x-api-key', 'x-goog-api-key', 'api-key'];
/** A shorter one is the stand-in that a local server is given, such as `ollama`. */
const MIN_KEY = 8;

type Variables = Readonly<Record<string, string>>;

function originOf(name: string, text: string): string {
  const url = URL.canParse(text) ? new URL(text) : null;
  if (url && /^https?:$/.test(url.protocol)) return url.origin;
  throw new InputError(
    `${name} is not an http or https URL, so Remit cannot tell where the key may go. Write it as https://HOST/PATH.`,
  );
}

/** Gives the variables with placeholders for keys, those keys, and a line about each. */
export function withholdKeys(given: Variables): {
  variables: Variables;
  secrets: Secret[];
  notes: string[];
} {
  const [variables, secrets, notes] = [{ ...given }, [] as Secret[], [] as string[]];
  for (const [name, text] of Object.entries(given)) {
    const [provider, value] = [providerOf(name), text.trim()];
    if (!provider || value.length < MIN_KEY) continue;
    if (/[\r\n]/.test(value))
      throw new InputError(`${name} has a line break in it. Set it to the key alone.`);
    const set = provider.addresses.flatMap((each) =>
      given[each] ? originOf(each, given[each]) : [],
    );
    const hosts = set.length > 0 ? set : provider.hosts.map((host) => `https://${host}`);
    if (hosts.length === 0)
      throw new InputError(
        `Remit sends ${name} only to its own API. Give that address with --env ${provider.addresses[0]}=URL.`,
      );
    const placeholder = placeholderFor(name);
    secrets.push({ placeholder, value, hosts, onlyIn: KEY_HEADERS });
    for (const [other, held] of Object.entries(variables))
      variables[other] = held.replaceAll(value, placeholder);
    variables[name] = placeholder;
    notes.push(`${name} stays outside the sandbox, and goes only to ${hosts.join(' and ')}.`);
  }
  return { variables, secrets, notes };
}
