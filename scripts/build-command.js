// Joins the compiled command, and the libraries that every run needs, into dist/cli/remit.cjs, and
// the parts that short commands need into a file for each. Loading hundreds of modules one by
// one takes several times as long. Each is still evaluated only when a command first imports it.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { relative } from 'node:path';
import { build } from 'esbuild';
import tldts from 'tldts';

/** better-sqlite3's addon stays where it is installed, so package.json names its exact version. */
const JOINED =
  '@exodus/bytes @leichtgewicht/ip-codec better-sqlite3 canonicalize commander dns-packet ipaddr.js tldts tldts-core yaml zod'.split(
    ' ',
  );

/** What a joined library, or Remit itself, gets in place of a module that is slow to load. */
const STAND_INS = {
  'better-sqlite3 bindings':
    'module.exports = (name) => installed("better-sqlite3/build/Release/" + name);',
  'commander node:child_process':
    'exports.spawn = (...all) => require("node:child_process").spawn(...all);',
  'remit tldts': Object.keys(tldts)
    .map((name) => `exports.${name} = (...all) => require("tldts/dist/cjs").${name}(...all);`)
    .join(''),
};

const plugin = {
  name: 'remit',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^./]/ }, ({ path, importer }) => {
      const asked = `${/.*node_modules[/\\]([^/\\]+)/.exec(importer)?.[1] ?? 'remit'} ${path}`;
      if (asked in STAND_INS) return { path: asked, namespace: 'stand-in' };
      return JOINED.some((name) => `${path}/`.startsWith(`${name}/`))
        ? undefined
        : { path, external: true };
    });
    onLoad({ filter: /./, namespace: 'stand-in' }, ({ path }) => ({
      contents: STAND_INS[path],
      resolveDir: '.',
    }));
    // Each module goes on finding its neighbours from where it is in dist.
    onLoad({ filter: /\.js$/ }, ({ path }) => {
      const place = relative('dist/cli', path).replaceAll('\\', '/');
      if (place.includes('node_modules/')) return undefined;
      const url = `new URL(${JSON.stringify(`./${place}`)}, mainUrl).href`;
      const contents = readFileSync(path, 'utf8')
        .replaceAll('import.meta.url', url)
        // As a namespace, the parts of zod that are not used can be left out.
        .replace(/^import \{ z \} from 'zod';$/m, "import * as z from 'zod';");
      return { contents };
    });
  },
};

const SHORT = ['check', 'hook', 'exec'];

/** Leaves out the code of every other command. */
const only = (name) => ({
  name: 'only',
  setup({ onResolve }) {
    onResolve({ filter: /^\.\.\/commands\// }, ({ path, importer }) =>
      /[/\\]usage[/\\]/.test(importer) && path !== `../commands/${name}.js`
        ? { path, external: true }
        : undefined,
    );
  },
});

const common = {
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  minifyWhitespace: true,
  lineLimit: 200,
  supported: { 'dynamic-import': false },
  logOverride: { 'empty-import-meta': 'error' },
  // The same clock, without loading node:perf_hooks.
  define: { 'performance.now': 'sinceStart' },
  banner: {
    js: `(function (require, mainUrl) { 'use strict'; const module = {}, installed = require,
      sinceStart = () => process.uptime() * 1000;`,
  },
  footer: { js: 'return module.exports; })' },
};

// It is read as Latin-1, which is quickest. esbuild escapes all else, except in patterns and comments.
const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
for (const name of ['remit', ...SHORT]) {
  const [whole, outfile] = [name === 'remit', `dist/cli/${name}.cjs`];
  const entryPoints = [whole ? 'dist/cli/program.js' : 'dist/cli/short-program.js'];
  await build({
    ...common,
    entryPoints,
    outfile,
    plugins: whole ? [plugin] : [only(name), plugin],
  });
  writeFileSync(outfile, readFileSync(outfile, 'utf8').replace(/[^\0-\x7f]/g, escaped));
}

// The sandbox's keeper is a process of its own, which each run waits for. A stop's first step waits for nothing.
await build({
  entryPoints: ['dist/doors/sandbox/keeper.js', 'dist/cli/stop-ahead.js'],
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  bundle: true,
  external: ['koffi'],
  platform: 'node',
  define: { 'import.meta.url': '__filename' },
});

const licenceOf = (name) => {
  const file = readdirSync(`node_modules/${name}`).find((each) => /^licen[cs]e/i.test(each));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, 'utf8')}`;
};
writeFileSync('dist/cli/remit.cjs.LICENSE.txt', JOINED.map(licenceOf).join('\n\n'));
