// What the manual and its reference show, one fact to a line. An addition only adds lines. A change loses one.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { buildProgram } from '../../dist/cli/program.js';
import { describeApi } from '../../dist/doors/api/openapi.js';
import { TOOLS } from '../../dist/doors/mcp/server.js';
import { COMMON } from '../../dist/doors/mcp/tool.js';
import { RECORD_TYPES } from '../../dist/records/events.js';
import { PROJECT } from '../support/run.js';
import { libraryLines } from './library.js';

export const SNAPSHOT = join(PROJECT, 'test/public-api/snapshot.txt');

const readJson = (file) => JSON.parse(readFileSync(join(PROJECT, file), 'utf8'));

/** Every command takes these, so they are listed once. */
const SHARED = ['--engagement', '--store'];

function commandLines(command, parents = []) {
  const path = [...parents, command.name()];
  const at = `command ${path.join(' ')}`;
  const value = ({ required, optional, variadic }) =>
    `${required ? ' <value>' : ''}${optional ? ' [value]' : ''}${variadic ? '...' : ''}`;
  const argument = ({ required, variadic }, place) =>
    `${at} argument ${place + 1} ${required ? 'required' : 'optional'}${variadic ? '...' : ''}`;
  const needed = [
    ...command.registeredArguments.flatMap((each, place) => (each.required ? [place + 1] : [])),
    ...command.options.filter(({ mandatory }) => mandatory).map(({ long }) => long),
  ];
  return [
    needed.length > 0 ? `${at} needs ${needed.join(' ')}` : at,
    ...command.aliases().map((alias) => `${at} alias ${alias}`),
    ...command.registeredArguments.map(argument),
    ...command.options
      .filter(({ long }) => parents.length === 0 || !SHARED.includes(long))
      .flatMap((option) =>
        [option.short, option.long].filter(Boolean).map((flag) => `${at} ${flag}${value(option)}`),
      ),
    ...command.commands.flatMap((child) => commandLines(child, path)),
  ];
}

/** For an input, what is required is part of its line: needing more is a change. */
function schemaLines(at, schema, isInput = true) {
  const { type, properties = {}, items, required = [], anyOf, oneOf } = schema;
  const needs = isInput && required.length > 0 ? ` needs ${required.toSorted().join(' ')}` : '';
  const inner = (step, each) => schemaLines(at + step, each, isInput);
  const choices = anyOf ?? oneOf;
  if (choices) return choices.flatMap((each) => inner('', each));
  return [
    ...[type ?? 'any'].flat().map((each) => `${at} ${each}${each === 'object' ? needs : ''}`),
    ...(schema.enum ?? ('const' in schema ? [schema.const] : [])).map((it) => `${at} = ${it}`),
    ...Object.entries(properties).flatMap(([key, each]) => inner(`.${key}`, each)),
    ...(items ? inner('[]', items) : []),
  ];
}

const toolLines = ({ name, input }) =>
  schemaLines(`mcp ${name} input`, z.toJSONSchema(z.object(input), { io: 'input' }));

function routeLines([path, methods]) {
  return Object.entries(methods).flatMap(([method, { parameters, requestBody, responses }]) => {
    const at = `http ${method.toUpperCase()} ${path}`;
    const json = ({ content }) => content['application/json'].schema;
    return [
      ...parameters.map((each) => `${at} ${each.in} ${each.name}`),
      ...(requestBody ? schemaLines(`${at} body`, json(requestBody)) : []),
      ...schemaLines(`${at} answer`, json(responses[200]), false),
    ];
  });
}

/** Blanks, and a list of one as a bare value, hold for every key and would only repeat lines. */
function roeLines() {
  const lines = schemaLines('roe ', readJson('dist/roe.schema.json'));
  return lines
    .filter((line) => !line.endsWith(' null'))
    .map((line) => line.replace(/^roe [. ]/, 'roe ').replaceAll('[]', ''));
}

function surface() {
  const { bin, exports } = readJson('package.json');
  const common = z.toJSONSchema(z.object(COMMON));
  return new Set([
    ...Object.keys(bin).map((name) => `package bin ${name}`),
    ...Object.keys(exports).map((path) => `package export ${path}`),
    ...libraryLines(join(PROJECT, 'dist/index.d.ts')),
    ...commandLines(buildProgram().program),
    ...schemaLines('mcp * output', common, false),
    ...TOOLS.flatMap(toolLines),
    ...Object.entries(describeApi('').paths).flatMap(routeLines),
    ...RECORD_TYPES.map((type) => `record ${type}`),
    ...roeLines(),
  ]);
}

export function compareWithSnapshot() {
  const now = surface();
  const recorded = new Set(readFileSync(SNAPSHOT, 'utf8').split(/\r?\n/).filter(Boolean));
  return {
    lines: [...now].sort(),
    lost: [...recorded].filter((line) => !now.has(line)),
    added: [...now].filter((line) => !recorded.has(line)),
  };
}
