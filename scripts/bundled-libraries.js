import { readdirSync, readFileSync } from 'node:fs';

const read = (path) => readFileSync(path, 'utf8');

/** The libraries in these outputs of esbuild, and every licence that must go with a verifier. */
export function librariesIn(outputs) {
  const folders = outputs
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const libraries = [...new Set(folders)].sort().map((folder) => {
    const { name, version, license } = JSON.parse(read(`${folder}/package.json`));
    const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
    return { title: `${name} ${version} (${license})`, text: read(`${folder}/${file}`) };
  });
  const licences = [
    { title: 'Remit (Apache-2.0)', text: read('LICENSE') },
    ...libraries,
    { title: 'The GNU GPL, which the LGPL extends', text: read('scripts/licences/GPL-3.0.txt') },
  ];

  return { libraries, licences };
}
