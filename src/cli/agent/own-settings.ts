// Reads the settings that a user already has for an agent. Rules that cannot be read stop the start.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { type ParseError as JsonError, parse } from 'jsonc-parser';
import { getStaticTOMLValue, ParseError, parseTOML } from 'toml-eslint-parser';
import { InputError } from '../../base/errors.js';
import { readText } from '../../base/text-file.js';
import { isObject } from '../../doors/hook/call.js';
import { entriesOf, real, statOf } from '../../doors/sandbox/paths.js';

type Settings = Record<string, unknown>;

/** The folder that `variable` names, or else this one in the user's home. */
export const folderOf = (name: string, variable = ''): string =>
  process.env[variable] || join(homedir(), name);

function parsed(file: string, text: string): unknown {
  if (!file.endsWith('.toml')) {
    const errors: JsonError[] = [];
    const value = parse(text.trim() || '{}', errors, { allowTrailingComma: true });
    return errors.length === 0 ? value : null;
  }
  try {
    return getStaticTOMLValue(parseTOML(text));
  } catch (error) {
    if (error instanceof ParseError) return null;
    throw error;
  }
}

export function settingsIn(file: string): Settings {
  const settings = existsSync(file) ? parsed(file, readText(file)) : {};
  if (isObject(settings)) return settings;
  throw new InputError(`${file} cannot be parsed, so your rules in it would not hold. Fix it.`);
}

/** A tool can write the work folder, so a link there could lead to a file that it may not see. */
export function workSettings(work: string, name: string): Settings {
  const file = join(work, name);
  if (statOf(file) && (real(file) !== file || !statOf(file)?.isFile()))
    throw new InputError(`${file} is a link, or is not a file. Put a plain file in its place.`);
  return settingsIn(file);
}

export const at = (settings: unknown, ...path: string[]): unknown =>
  path.reduce((value, key) => (isObject(value) ? value[key] : undefined), settings);

/** Those of these keys that are set. */
export const picked = (settings: unknown, ...keys: string[]): Settings =>
  Object.fromEntries(Object.entries(settings ?? {}).filter(([key]) => keys.includes(key)));

export const listIn = (settings: Settings, ...path: string[]): string[] =>
  [at(settings, ...path)].flat().filter((each) => typeof each === 'string');

/** The text of each file of rules in `folder/name`, by its path from `folder`. */
export const filesIn = (folder: string, name: string): Record<string, string> =>
  Object.fromEntries(
    entriesOf(join(folder, name))
      .filter((entry) => /\.(?:rules|toml)$/.test(entry.name))
      .map((entry) => [join(name, entry.name), readText(join(folder, name, entry.name))]),
  );
