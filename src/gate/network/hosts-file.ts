import { InputError } from '../../base/errors.js';
import { readText } from '../../base/text-file.js';
import { type Address, parseAddress } from '../../policy/scope/address.js';
import { quote } from '../../policy/scope/messages.js';
import { parseAuthority } from '../../policy/scope/target.js';

export type Hosts = ReadonlyMap<string, readonly Address[]>;

/** Reads hosts(5). With `lenient`, a line that cannot be read is passed over. */
export function readHosts(path: string, lenient = false): Hosts {
  const hosts = new Map<string, Address[]>();
  readText(path)
    .split('\n')
    .forEach((line, at) => {
      const [first, ...rest] = line
        .replace(/#.*|\p{Cf}/gu, '')
        .trim()
        .split(/\s+/);
      if (!first) return;
      const address = parseAddress(first);
      const names = rest.map((name) => parseAuthority(name, null));
      const sound = names.flatMap((name) =>
        name.kind === 'name' && name.port === null ? [name.host] : [],
      );
      if (!address || sound.length === 0 || sound.length < names.length) {
        if (lenient) return;
        throw new InputError(
          `${path}:${at + 1} ${quote(line.trim())} is not an address followed by names. Write it as: 192.0.2.5 app.acme.example`,
        );
      }
      for (const name of sound) {
        const others = (hosts.get(name) ?? []).filter(({ hex }) => hex !== address.hex);
        hosts.set(name, [...others, address]);
      }
    });
  return hosts;
}

const reversed = new WeakMap<Hosts, Map<string, string[]>>();

/** The names at an address, in the order in which the file first has them. */
export function namesAt(hosts: Hosts, { hex }: Address): readonly string[] {
  let names = reversed.get(hosts);
  if (!names) {
    names = new Map();
    reversed.set(hosts, names);
    for (const [name, addresses] of hosts)
      for (const each of addresses) names.get(each.hex)?.push(name) ?? names.set(each.hex, [name]);
  }
  return names.get(hex) ?? [];
}
