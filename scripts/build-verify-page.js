// Builds dist/remit-verify.html: the verifier and its page, in one file that is not minified.
// Nothing of the time, the folder or the machine goes in, so the same source gives the same digest.
import { hash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { librariesIn } from './bundled-libraries.js';

const SOURCE = 'src/verify-page';
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

const forBrowser = {
  name: 'remit',
  setup({ onLoad, onResolve }) {
    // A module may import this for functions that the page never calls. `bundled` checks that.
    onResolve({ filter: /^node:fs$/ }, () => ({ external: true, sideEffects: false }));
    // As a namespace, the parts of zod that are not used can be left out.
    onLoad({ filter: /\.ts$/ }, ({ path }) => ({
      loader: 'ts',
      contents: readFileSync(path, 'utf8').replace('import { z } from', 'import * as z from'),
    }));
  },
};

async function bundled(entry, options) {
  const { outputFiles, metafile } = await build({
    entryPoints: [`${SOURCE}/${entry}`],
    tsconfig: `${SOURCE}/tsconfig.json`,
    bundle: true,
    write: false,
    metafile: true,
    target: 'es2023',
    preserveSymlinks: true,
    legalComments: 'inline',
    define: { REMIT_VERSION: JSON.stringify(version) },
    ...options,
  });
  const [{ text }, { inputs, imports }] = [outputFiles[0], Object.values(metafile.outputs)[0]];
  if (imports.length > 0)
    throw new Error(`${entry} needs ${imports[0].path}, which no browser has.`);
  if (/<\/?script|[\0\r]/i.test(text)) throw new Error(`${entry} cannot be put in HTML as it is.`);
  return { text, inputs, allowed: `'sha256-${hash('sha256', text, 'base64')}'` };
}

const [style, page, verifier] = await Promise.all([
  bundled('page.css'),
  bundled('page.tsx'),
  bundled('worker.ts', {
    alias: { 'node:crypto': `./${SOURCE}/node/crypto.ts` },
    inject: [`${SOURCE}/node/globals.ts`],
    plugins: [forBrowser],
  }),
]);

const { libraries, licences } = librariesIn([page, verifier]);
const policy = `default-src 'none'; script-src ${page.allowed}; style-src ${style.allowed}; worker-src blob:; base-uri 'none'; form-action 'none'`;

const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<!--
remit-verify ${version} checks a Remit bundle offline. The policy above forbids every connection.

The script "verifier" is that of the remit-verify command. Start at "function checkLedger".
The parts from node_modules are these libraries, whose licences are at the end:

${libraries.map(({ title }) => `  ${title}`).join('\n')}

To use another version of one, install it in Remit's source and run "npm run build".
-->
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Verify a Remit bundle</title>
<style>${style.text}</style>
<body>
<noscript>This page needs JavaScript. Save it, and open it in a browser.</noscript>
<script type="text/plain" id="verifier">${verifier.text}</script>
<script>${page.text}</script>
<script type="text/plain" id="licences">
${licences.map(({ title, text }) => `===== Licence: ${title} =====\n\n${text}`).join('\n')}</script>
</html>
`.replaceAll('\r', '');

mkdirSync('dist', { recursive: true });
writeFileSync('dist/remit-verify.html', html);
writeFileSync('dist/remit-verify.html.sha256', `${hash('sha256', html)}  remit-verify.html\n`);
