// Checks an installed Remit that has not been run yet: it holds only what it should, and its
// dependencies are just those that its files name. Usage: node contents.js FOLDER
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { parseSync } from 'oxc-parser';

const EXPECTED = [
  /^(?:package\.json|LICENSE|README\.md|ARCHITECTURE\.md|CHANGELOG\.md|SECURITY\.md)$/,
  /^dist\/[\w/-]+\.(?:c?js|d\.c?ts)$/,
  /^dist\/(?:(?:roe|ledger)\.schema\.json|cli\/remit\.cjs\.LICENSE\.txt)$/,
  /^dist\/console\/page\/(?:index\.html|icon\.svg|main\.css)$/,
  /^dist\/remit-verify\.html(?:\.sha256)?$/,
  /^docs\/[\w-]+\.(?:md|png)$/,
  /^integrations\/[\w-]+\.json$/,
];

const folder = process.argv[2];
const read = (file) => readFileSync(join(folder, file), 'utf8');
const files = readdirSync(folder, { recursive: true }).filter(
  (file) => !file.startsWith('node_modules') && statSync(join(folder, file)).isFile(),
);
const strays = files.filter((file) => !EXPECTED.some((pattern) => pattern.test(file)));
assert.deepEqual(strays, [], 'The package holds stray files.');

const { bin } = JSON.parse(read('package.json'));
assert.deepEqual(Object.keys(bin), ['remit', 'remit-verify']);
for (const file of Object.values(bin)) assert(files.includes(file), `${file} is missing.`);

function namedIn(file) {
  const text = read(file);
  const { staticImports, dynamicImports } = parseSync(file, text).module;
  return [
    ...staticImports.map(({ moduleRequest }) => moduleRequest.value),
    ...dynamicImports.map(({ moduleRequest: { start, end } }) => text.slice(start + 1, end - 1)),
    ...[...text.matchAll(/\b(?:require|createRequire\([\w.]+\))\('([^']+)'\)/g)].map(
      ([, it]) => it,
    ),
  ];
}

const named = files
  .filter((file) => file.endsWith('.js'))
  .flatMap(namedIn)
  .filter((name) => !name.startsWith('.') && !isBuiltin(name))
  .map((name) => name.match(/^(?:@[^/]+\/)?[^/]+/)[0]);
// The compiler shows whether those for types are enough.
const declared = Object.keys(JSON.parse(read('package.json')).dependencies).filter(
  (name) => !name.startsWith('@types/'),
);
// OpenPGP.js loads this for Brainpool and secp256k1 keys, and does not declare it.
named.push('eckey-utils');
assert.deepEqual([...new Set(named)].sort(), declared.sort());
