// Joins the verifier and its libraries into dist/remit-verify.cjs. A client copies that one file and
// may read it, so it is not minified, keeps Remit's line comments, and ends with every licence.
import { readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import { parseSync } from 'oxc-parser';
import { librariesIn } from './bundled-libraries.js';

/** All that the file may load. The build fails on an import of any other module of Node. */
const NODE_MODULES = [
  'crypto',
  'events',
  'fs',
  'fs/promises',
  'readline/promises',
  'stream',
  'util',
  'zlib',
];

const read = (path) => readFileSync(path, 'utf8');
const { version } = JSON.parse(read('package.json'));

const ownModules = {
  name: 'remit',
  setup({ onLoad }) {
    onLoad({ filter: /\.js$/ }, ({ path }) => {
      if (!path.startsWith(resolve('dist'))) return undefined;
      let text = read(path);
      // esbuild keeps only the comments that start with "!".
      for (const { type, start } of parseSync(path, text).comments.toReversed())
        if (type === 'Line') text = `${text.slice(0, start)}//!${text.slice(start + 2)}`;
      // As a namespace, the parts of zod that are not used can be left out.
      return { contents: text.replace("import { z } from 'zod';", "import * as z from 'zod';") };
    });
  },
};

const { outputFiles, metafile } = await build({
  entryPoints: ['dist/cli/verifier/main.js'],
  bundle: true,
  write: false,
  metafile: true,
  format: 'cjs',
  target: 'node20',
  platform: 'neutral',
  mainFields: ['module', 'main'],
  external: NODE_MODULES.map((name) => `node:${name}`),
  // Its build for Node can load modules and start threads. This one uses Web Crypto alone.
  alias: { openpgp: './node_modules/openpgp/dist/openpgp.mjs' },
  define: { REMIT_VERSION: JSON.stringify(version) },
  legalComments: 'inline',
  plugins: [ownModules],
});

const { libraries, licences } = librariesIn(Object.values(metafile.outputs));

const comment = (text) =>
  `${text.trimEnd().replace(/\r/g, '').replace(/^/gm, '// ').replace(/ +$/gm, '')}\n`;

const opening = `remit-verify ${version} checks a Remit bundle offline. It needs Node 20.19 or later, and nothing else.

  node remit-verify.cjs BUNDLE --signers FILE

A comment names the module that each part of this file comes from. Start at "function checkLedger".
The parts from node_modules are these libraries, whose licences are at the end:

${libraries.map(({ title }) => `  ${title}`).join('\n')}

To use another version of one, install it in Remit's source and run "npm run build".`;

writeFileSync(
  'dist/remit-verify.cjs',
  [
    `#!/usr/bin/env node\n${comment(opening)}`,
    outputFiles[0].text,
    ...licences.map(({ title, text }) => comment(`===== Licence: ${title} =====\n\n${text}`)),
  ].join('\n'),
  { mode: 0o755 },
);
