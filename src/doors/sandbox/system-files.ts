// The files and variables that tell a tool who it is, where DNS is and which authority to trust.
import { hash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Engagement, privateFile } from '../../ledger/private-file.js';
import { OWN_PROGRAMS } from './paths.js';
import { patientScripts } from './patience.js';
import { sandboxIds } from './protocol.js';
import { SNAP_LAUNCHER } from './snap.js';
import { keystoreOf, nssRoots, SYSTEM_BUNDLES, SYSTEM_KEYSTORES } from './trust-stores.js';

export const HOME = '/home/remit';
export const HOSTNAME = 'remit';
const BUNDLE = '/run/remit/bundle.pem';
const NMAPDIR = '/run/remit/nmap';
const AUTHORITY = '/run/remit/ca.pem';
/** Each is a mount, and bubblewrap takes only so many. */
const MAX_STORES = 500;

/** People type `sudo nmap` for the raw sockets, which every tool here has. */
const SUDO = `#!/bin/sh
while :; do
  case $1 in
    -u | --user) [ "$2" = root ] || { echo "sudo: the sandbox has only one user." >&2; exit 1; }; shift ;;
    -[CDghpRrTtU]) shift ;;
    -[is]) [ $# = 1 ] && set -- -- "\${SHELL:-sh}" ;;
    --) shift; break ;;
    -*) ;;
    *) break ;;
  esac
  shift
done
[ $# = 0 ] && exit
echo "remit: The sandbox has no root, so sudo runs this as it is. It has raw sockets anyway." >&2
exec env -- "$@"
`;

/** In a sandbox, root's files seem to be nobody's, and ssh refuses to include those. So they are copied. */
function sshSettings(): [string, string][] {
  const folders = ['/etc/ssh/ssh_config.d', '/etc/crypto-policies/back-ends'].filter(existsSync);
  return folders.flatMap((folder) => {
    try {
      return readdirSync(folder)
        .filter((name) => /\.conf$|^openssh\.config$/.test(name))
        .map((name) => join(folder, name))
        .filter((path) => existsSync(path) && (statSync(path).mode & 0o004) !== 0)
        .map((path): [string, string] => [path, readFileSync(path, 'utf8')]);
    } catch {
      return [];
    }
  });
}

/** Each file's place in the sandbox, and the file to mount there. `stores` are programs' own. */
export async function systemFiles(
  engagement: Engagement,
  authority: string,
  stores: readonly string[],
): Promise<[string, string][]> {
  const { uid, gid } = sandboxIds();
  const bundles = SYSTEM_BUNDLES.filter(existsSync);
  // The system's authorities stay, for connections that are passed through.
  const bundle = authority + (bundles[0] ? readFileSync(bundles[0], 'utf8') : '');
  const policy = JSON.stringify({
    CACertificates: [authority.replace(/-----[A-Z ]+-----|\s/g, '')],
    // These would only be refused, and fill the record.
    DnsOverHttpsMode: 'off',
    QuicAllowed: false,
    ComponentUpdatesEnabled: false,
    BrowserNetworkTimeQueriesEnabled: false,
  });
  const files: [string, string][] = [
    ['/etc/hosts', `127.0.0.1 localhost ${HOSTNAME}\n::1 localhost\n`],
    [
      '/etc/nsswitch.conf',
      'passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n',
    ],
    ['/etc/passwd', `remit:x:${uid}:${gid}::${HOME}:/bin/sh\n`],
    ['/etc/group', `remit:x:${gid}:\n`],
    [AUTHORITY, authority],
    // Fedora's GnuTLS and NSS read this folder.
    ['/etc/pki/ca-trust/source/anchors/remit.pem', authority],
    ['/etc/chromium/policies/managed/remit.json', policy],
    ['/etc/opt/chrome/policies/managed/remit.json', policy],
    [`${OWN_PROGRAMS}/sudo`, SUDO],
    [
      `${NMAPDIR}/nmap-os-db`,
      '# Empty: -O gets no answers here, and nmap would match that silence.\n',
    ],
    ...patientScripts(OWN_PROGRAMS),
    ...sshSettings(),
  ];
  if (existsSync('/usr/bin/snap')) files.push(['/usr/bin/snap', SNAP_LAUNCHER]);
  // Named by content, so that one run never changes a file under another.
  const nameOf = (content: string): string => join('sandbox', hash('sha256', content).slice(0, 32));
  const mounts = nssRoots();
  for (const [place, content] of files) {
    const source = await privateFile(engagement, nameOf(content), async () => content);
    if (content.startsWith('#!')) chmodSync(source, 0o700);
    mounts.push([place, source]);
  }
  const name = nameOf(bundle);
  const pem = await privateFile(engagement, name, async () => bundle);
  const places = [BUNDLE, ...bundles, ...SYSTEM_KEYSTORES.filter(existsSync)];
  for (const place of [...places, ...stores.slice(0, MAX_STORES)]) {
    const keystore = (): Promise<string> =>
      privateFile(engagement, `${name}.jks`, async () => keystoreOf(bundle));
    mounts.push([place, place.endsWith('/cacerts') ? await keystore() : pem]);
  }
  return mounts;
}

const KEPT = /^(?:TERM|COLORTERM|LANG|LANGUAGE|LC_\w+|TZ|NO_COLOR|COLUMNS|LINES)$/;

export function cleanEnvironment(
  path: string,
  named: Readonly<Record<string, string>>,
): Record<string, string> {
  const kept = Object.entries(process.env).filter(([name]) => KEPT.test(name));
  const bundleVariables = [
    'SSL_CERT_FILE',
    'CURL_CA_BUNDLE',
    'REQUESTS_CA_BUNDLE',
    'GIT_SSL_CAINFO',
    'AWS_CA_BUNDLE',
  ];
  return {
    ...(Object.fromEntries(kept) as Record<string, string>),
    ...Object.fromEntries(bundleVariables.map((name) => [name, BUNDLE])),
    NODE_EXTRA_CA_CERTS: AUTHORITY,
    // nmap would otherwise use its raw sockets only as root.
    NMAP_PRIVILEGED: '1',
    NMAPDIR,
    PATH: path,
    HOME,
    USER: 'remit',
    LOGNAME: 'remit',
    ...named,
  };
}
