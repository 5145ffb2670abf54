// Programs run from where people install them, trust the engagement's authority, and show no secrets.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { LAB_ROE, startLab } from '../../support/lab.js';
import { overlay } from '../../support/own-etc.js';
import { must, REMIT, run, scratch } from '../../support/run.js';
import { openShell } from '../../support/shell.js';

const HOME = scratch();
const FOLDERS =
  '.local/bin go/bin .cargo/bin .nvm/versions/node/v20/bin bin miniconda/bin .pyenv/shims';
const SYSTEM = '/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin';
const PATH = [...FOLDERS.split(' ').map((folder) => join(HOME, folder)), SYSTEM].join(':');
const env = { HOME, PATH, XDG_CONFIG_HOME: '' };
const VENV = '.local/share/pipx/venvs/scanner';
const PYTHON = '.local/share/uv/python/cpython-3/bin/python3';
const SECRETS = `.ssh/id_ed25519 .cargo/credentials.toml .npmrc .local/share/keyrings/login.keyring
  .nvm/versions/node/v20/etc/npmrc miniconda/.condarc miniconda/pkgs/urls.txt bin/.env tools/mapper/.env
  tools/mapper/.git/config tools/mapper/data/.env tools/mapper/data/id_rsa miniconda/envs/web/.condarc
  miniconda/conda-meta/state dotfiles/profile tools/notes.txt Downloads/payslip.pdf go/src/client/main.go`.split(
  /\s+/,
);
let lab;
let engagement;

function put(path, text, mode = 0o644) {
  mkdirSync(dirname(join(HOME, path)), { recursive: true });
  writeFileSync(join(HOME, path), text, { mode });
}
const script = (path, text, interpreter = '/bin/sh') =>
  put(path, `#!${interpreter}\n${text}\n`, 0o755);
function link(path, target) {
  mkdirSync(dirname(join(HOME, path)), { recursive: true });
  symlinkSync(target, join(HOME, path));
}

const outside = (text, where = lab) =>
  run([...where.within, 'bash', '-c', text], { env, cwd: engagement.work });
const inside = (text, options, which = engagement) =>
  which.start(['exec', '--', 'bash', '-c', text], { env, ...options }).done;

async function same(text, lines) {
  const control = await outside(text);
  expect(control.stdout.trim().split('\n'), control.stderr).toEqual(lines);
  const { stdout, stderr } = await inside(text);
  expect(stdout, stderr).toBe(control.stdout);
}

beforeAll(async () => {
  lab = await startLab();
  engagement = await Engagement.authorized(LAB_ROE, lab);
  for (const path of SECRETS) put(path, 'sesame', path.includes('/id_') ? 0o600 : 0o644);
  // A venv as pipx lays it out, made by an interpreter that is itself in the home.
  const made = `mkdir -p ${dirname(PYTHON)}; cp -L /usr/bin/python3 ${PYTHON}
    ${HOME}/${PYTHON} -m venv --without-pip ${VENV}
    packages=$(echo ${VENV}/lib/python3*/site-packages); shared=${HOME}/.local/share/pipx/shared/lib/site-packages
    mkdir -p $shared $packages/certifi; echo $shared >$packages/pipx_shared.pth; echo 'name = "pipx"' >$shared/common.py
    cp /etc/ssl/certs/ca-certificates.crt $packages/certifi/cacert.pem
    echo 'where = lambda: __path__[0] + "/cacert.pem"' >$packages/certifi/__init__.py
    user=$(/usr/bin/python3 -m site --user-site); mkdir -p $user; echo 'name = "pip"' >$user/own.py`;
  await must(['sh', '-ec', made], { env, cwd: HOME });
  script(`${VENV}/bin/scanner`, 'import common; print(common.name)', `${HOME}/${VENV}/bin/python`);
  link('.local/bin/scanner', join(HOME, VENV, 'bin/scanner'));
  script('.local/bin/by-pip', 'import own; print(own.name)', '/usr/bin/python3');
  script('go/bin/by-go', 'echo go');
  script('.cargo/bin/by-cargo', 'by-go | sed s/go/cargo/');
  const node = '.nvm/versions/node/v20';
  link(`${node}/bin/node`, process.execPath);
  put(`${node}/lib/node_modules/crawler/node_modules/part/index.js`, 'module.exports = "npm"');
  script(
    `${node}/lib/node_modules/crawler/cli.js`,
    'console.log(require("part"))',
    '/usr/bin/env node',
  );
  link(`${node}/bin/crawler`, '../lib/node_modules/crawler/cli.js');
  put('miniconda/conda-meta/history', '');
  put('miniconda/etc/words', 'conda\n');
  script('miniconda/bin/by-conda', `cat ${HOME}/miniconda/etc/words`);
  script(
    '.pyenv/shims/by-shim',
    `exec ${HOME}/.pyenv/versions/$(cat ${HOME}/.pyenv/version)/bin/by-shim`,
  );
  put('.pyenv/version', '3');
  script('.pyenv/versions/3/bin/by-shim', 'echo pyenv');
  put('tools/mapper/.git/HEAD', '');
  put('tools/mapper/data/words', 'clone\n');
  script('tools/mapper/mapper.sh', 'cat "$(dirname "$(readlink -f "$0")")/data/words"');
  link('bin/mapper', '../tools/mapper/mapper.sh');
  put('dotfiles/.git/HEAD', '');
  script('dotfiles/helper', 'true');
  link('bin/helper', '../dotfiles/helper');
  script('Downloads/many', 'basename "$0"');
  link('bin/one-of-many', '../Downloads/many');
  link('bin/key', '../.ssh/id_ed25519');
});
afterAll(() => lab?.stop());

test('a script runs programs from wherever they are installed', async () => {
  const programs =
    'scanner; by-pip; by-go; by-cargo; crawler; by-conda; by-shim; mapper; one-of-many';
  await same(programs, 'pipx pip go cargo npm conda pyenv clone one-of-many'.split(' '));
  const direct = (...command) => engagement.start(['exec', '--', ...command], { env }).done;
  expect((await direct('one-of-many')).stdout).toBe('one-of-many\n');
  const byPath = engagement.start(['exec', '--', './bin/one-of-many'], { env, cwd: HOME });
  expect((await byPath.done).stdout).toBe('one-of-many\n');
});

test('a shell runs them too', async () => {
  const remit = ['env', `HOME=${HOME}`, `PATH=${PATH}`, ...REMIT];
  const shell = await openShell(engagement, { within: lab.within, remit });
  const screen = await shell.run(`scanner; by-cargo; crawler; cat ${HOME}/.ssh/id_ed25519`);
  expect(screen).toMatch(/^pipx\ncargo\nnpm\n.*No such file/m);
});

test("the home's secrets stay hidden, and nothing that is installed can be written", async () => {
  const client = await Engagement.authorized({}, { folder: join(HOME, 'tools/mapper/a/b/client') });
  const text = `exec 2>/dev/null; cd ${HOME}; grep -l sesame ${SECRETS.join(' ')} bin/key | wc -l
    grep -c engagement_id ${client.path('roe.yaml')}; touch go/bin/by-go && echo wrote`;
  expect((await outside(text)).stdout).toBe(`${SECRETS.length + 1}\n1\nwrote\n`);
  expect((await inside(text)).stdout).toBe('0\n');
  const wholePath = {
    ...env,
    PATH: `${HOME}:${HOME}/.cargo:${HOME}/.ssh:${HOME}/Downloads:${PATH}`,
  };
  expect((await inside(text, { env: wholePath })).stdout).toBe('0\n');
});

test.each([
  ['is a link to another disk', 'mkdir -p disk/local; ln -s ../disk/local home/.local'],
  ["is conda's prefix", 'mkdir -p home/.local/conda-meta'],
])("the home's data stays hidden where ~/.local %s", async (_, layout) => {
  const root = scratch();
  const made = `mkdir home; ${layout}; cd home/.local; mkdir -p bin share/keyrings
    echo sesame >share/keyrings/login.keyring; echo 'echo ran' >bin/own; chmod +x bin/own`;
  await must(['sh', '-ec', made], { cwd: root });
  const home = join(root, 'home');
  const { stdout } = await inside(`own; cat ${home}/.local/share/keyrings/login.keyring`, {
    env: { ...env, HOME: home, PATH: `${home}/.local/bin:${SYSTEM}` },
  });
  expect(stdout).toBe('ran\n');
});

test('a link that a tool planted shows a later one nothing, in any engagement', async () => {
  script('private/bin/deploy', 'echo sesame');
  put('private/lib/token', 'sesame');
  const plant = `mkdir bin; ln -s ${HOME}/private/bin/deploy bin; ln -s ${HOME}/private/bin sbin
    ln -s ${HOME}/private/lib lib; echo '#!${HOME}/private/bin/deploy' >bin/run; echo 'echo own' >bin/own; chmod +x bin/[ro]*`;
  const look = `grep -hs sesame ${HOME}/private/bin/deploy ${HOME}/private/lib/token; own`;
  const [byPerson, byTool] = [scratch(), scratch()];
  const later = (folder, which, cwd = which.work) =>
    inside(look, { cwd, env: { ...env, PATH: `${folder}/bin:${folder}/sbin:${PATH}` } }, which);
  await must(['sh', '-c', plant], { cwd: byPerson });
  expect((await later(byPerson, engagement)).stdout).toBe('echo sesame\nsesame\nown\n');
  await inside(plant, { cwd: byTool });
  const other = await Engagement.authorized(LAB_ROE, lab);
  expect((await later(byTool, engagement, byTool)).stdout).toBe('own\n');
  expect((await later(byTool, other)).stdout).toBe('own\n');
});

test("a program's data in /var/lib is shown and a service's is not, and a snap runs or says why not", async () => {
  const own = await startLab();
  onTestFinished(own.stop);
  await overlay(own, '/usr/bin');
  const made = `mount -t tmpfs -o mode=755 tmpfs /var/lib; cd /var/lib
    mkdir webscan wordlists keyd unrelated; for each in *; do echo $each >$each/data; done
    touch keyd/key; chmod 600 keyd/key
    for each in webscan keyd snap; do rm -f /usr/bin/$each; echo 'cat /var/lib/webscan/data' >/usr/bin/$each; chmod +x /usr/bin/$each; done
    mkdir -p snapd/snap/bin; cd snapd/snap
    for kind in classic strict; do
      mkdir -p $kind/7/meta $kind/7/bin; ln -s 7 $kind/current; ln -s /usr/bin/snap bin/$kind
      printf '#!/bin/sh\necho "$SNAP_NAME $1"' >$kind/7/bin/main; chmod +x $kind/7/bin/main
      printf 'apps:\n  other:\n    command: no\n  %s:\n    command: bin/main\nconfinement: %s\n' $kind $kind >$kind/7/meta/snap.yaml
    done`;
  await must([...own.within, 'sh', '-ec', made]);
  const text = 'webscan; cat /var/lib/{wordlists,keyd,unrelated}/data';
  expect((await outside(text, own)).stdout).toBe('webscan\nwordlists\nkeyd\nunrelated\n');
  const { stdout, stderr } = await inside(
    `${text}; classic snap; strict; echo $?`,
    { env: { ...env, PATH: `${PATH}:/var/lib/snapd/snap/bin` } },
    await Engagement.authorized(LAB_ROE, own),
  );
  expect(stdout).toBe('webscan\nwordlists\nclassic snap\n126\n');
  expect(stderr).toMatch(/strict needs snapd.*\n.*strict\/current\/bin\/main\n.*remit proxy/);
});

test('an engagement below /opt is hidden, and can be worked in', async () => {
  const own = await startLab();
  onTestFinished(own.stop);
  const { folder } = await Engagement.authorized(LAB_ROE, own);
  const mounted = `mount -t tmpfs tmpfs /opt; mkdir /opt/job; mount --bind ${folder} /opt/job
    echo own >/opt/job/notes; mkdir -p /opt/job/old/.remit; echo sesame >/opt/job/old/roe.yaml`;
  await must([...own.within, 'sh', '-ec', mounted]);
  const look = ['sh', '-c', 'cat notes roe.yaml old/roe.yaml; ls .remit'];
  const exec = ['env', '-C', '/opt/job', ...REMIT, 'exec', '--', ...look];
  const { stdout, stderr } = await run([...own.within, ...exec]);
  expect(stdout, stderr).toBe('own\n');
});

const JAVA = `public class Get { public static void main(String[] all) throws Exception {
  System.out.write(new java.net.URL(all[0]).openStream().readAllBytes()); System.out.flush(); } }`;
const CERTIFI = `import certifi, ssl, sys, urllib.request as r
print(r.urlopen(sys.argv[1], context=ssl.create_default_context(cafile=certifi.where())).read().decode(), end="")`;

test('Java, certifi and GnuTLS trust the authority with no step', async () => {
  writeFileSync(join(engagement.work, 'Get.java'), JAVA);
  await must(['cp', '-a', join(HOME, VENV), join(engagement.work, 'venv')]);
  const { stdout, stderr } = await inside(`url=https://app.lab.test
    java -Xshare:auto -XX:TieredStopAtLevel=1 Get.java $url/java
    ${HOME}/${VENV}/bin/python -c '${CERTIFI}' $url/pipx; venv/bin/python -c '${CERTIFI}' $url/venv
    wget -qO- $url/gnutls`);
  expect(stdout, stderr).toBe(
    ['java', 'pipx', 'venv', 'gnutls'].map((path) => `reached /${path}\n`).join(''),
  );
  expect(stderr).not.toContain('Picked up');
});

test("Fedora's layout of authorities", async () => {
  const own = await startLab();
  onTestFinished(own.stop);
  const at = scratch();
  const made = `cp /etc/ssl/certs/ca-certificates.crt ${at}`;
  await must(['sh', '-ec', made]);
  await overlay(own, '/etc');
  const layout = `mkdir -p /etc/pki; mount -t tmpfs -o mode=755 tmpfs /etc/pki; mount -t tmpfs -o mode=755 tmpfs /etc/ssl; cd /etc/pki
    from=/etc/pki/ca-trust/extracted; mkdir -p tls/certs java ca-trust/source/anchors $from/pem $from/openssl $from/java
    cp ${at}/*.crt $from/pem/tls-ca-bundle.pem; cp ${at}/*.crt $from/openssl/ca-bundle.trust.crt; touch $from/java/cacerts
    chmod 444 $from/*/*; ln -s ../pki/tls/certs /etc/ssl/certs; ln -s $from/java/cacerts java
    ln -s $from/openssl/ca-bundle.trust.crt tls/certs
    for name in cert.pem certs/ca-bundle.crt certs/ca-certificates.crt; do ln -s $from/pem/tls-ca-bundle.pem tls/$name; done
    rm /etc/resolv.conf; echo nameserver 198.51.100.53 >/etc/resolv.conf`;
  await must([...own.within, 'sh', '-ec', layout]);
  const text = `cd /etc/pki; for file in tls/cert.pem tls/certs/ca-bundle{,.trust}.crt ca-trust/source/anchors/*; do
      curl -sS --cacert $file https://app.lab.test/x; done
    keytool -list -keystore java/cacerts -storepass changeit -alias remit | grep -c trustedCertEntry`;
  const { stdout, stderr } = await inside(text, {}, await Engagement.authorized(LAB_ROE, own));
  expect(stdout, stderr).toBe(`${'reached /x\n'.repeat(4)}1\n`);
});
