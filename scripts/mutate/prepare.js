// Puts every mutant into the code behind a switch, and bundles each test file with that code.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

export const PROJECT = fileURLToPath(new URL('../..', import.meta.url));
const INSTRUMENTER = '@stryker-mutator/instrumenter';
const INSTALLED = [`${INSTRUMENTER}@8`, '@sinonjs/fake-timers@14'];
const MUTATED = /^src\/(scope|gate)\/(?!.*messages\.ts$).*\.ts$/;
const SILENT = new Proxy({}, { get: () => () => false });

export const filesIn = (folder) =>
  readdirSync(join(PROJECT, folder), { recursive: true })
    .map((name) => join(folder, name))
    .sort();
export const read = (file) => readFileSync(join(PROJECT, file), 'utf8');

/** Gives the mutants, and the text of each mutated file. The tools are installed in `work`. */
export async function instrument(work) {
  const tools = join(work, 'tools');
  if (!existsSync(tools)) {
    mkdirSync(tools, { recursive: true });
    execFileSync('npm', ['install', '--prefix', tools, '--ignore-scripts', ...INSTALLED]);
    symlinkSync(join(PROJECT, 'node_modules'), join(work, 'node_modules'));
  }
  const entry = join(tools, 'node_modules', INSTRUMENTER, 'dist/src/index.js');
  const { Instrumenter } = await import(pathToFileURL(entry));
  const sources = filesIn('src').filter((file) => MUTATED.test(file));
  const { files, mutants } = await new Instrumenter(SILENT).instrument(
    sources.map((name) => ({ name, content: read(name), mutate: true })),
    { plugins: null, excludedMutations: ['StringLiteral'], ignorers: [] },
  );
  const describe = ({ id, fileName: file, location, replacement }) => {
    const { start, end } = location;
    const lines = read(file)
      .split('\n')
      .slice(start.line, end.line + 1);
    lines.push(lines.pop().slice(0, end.column));
    const original = lines.join('\n').slice(start.column);
    return { id, file, line: start.line + 1, original, replacement };
  };
  return {
    mutants: mutants.filter(({ status }) => status !== 'Ignored').map(describe),
    texts: Object.fromEntries(files.map(({ name, content }) => [name, content])),
  };
}

/** Writes `work/TEST` for each test file. Importing one again starts all of Remit's modules afresh. */
export function bundle(work, tests, texts) {
  const load = ({ path }) => {
    const file = relative(PROJECT, path);
    const contents = (texts[file] ?? read(file))
      .replaceAll('import.meta.url', JSON.stringify(pathToFileURL(path)))
      .replaceAll('import.meta.dirname', JSON.stringify(join(path, '..')));
    return { contents, loader: path.endsWith('.ts') ? 'ts' : 'js' };
  };
  const standIn = fileURLToPath(new URL('stand-in.js', import.meta.url));
  const setup = (bundler) => {
    bundler.onResolve({ filter: /^vitest$/ }, () => ({ path: standIn, external: true }));
    bundler.onLoad({ filter: /\.[jt]s$/ }, load);
  };
  return build({
    absWorkingDir: PROJECT,
    entryPoints: tests,
    outbase: '.',
    outdir: work,
    outExtension: { '.js': '.js.mjs' },
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    packages: 'external',
    keepNames: true,
    plugins: [{ name: 'mutants', setup }],
  });
}
