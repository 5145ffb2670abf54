// The lab (see lab.js) with a small office at its far end: real servers, on a network in which most
// addresses are silent. office/plan.js has the addresses and ports.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { IS_ROOT, joinNamespaces } from './lab.js';
import { DOMAIN, HOST } from './office/plan.js';
import { KRB5_CONF, SERVICES } from './office/services.js';
import { must, scratch } from './run.js';

export * from './office/plan.js';

const HOSTS = fileURLToPath(new URL('./office/hosts.js', import.meta.url));

const FILES = {
  'krb5.conf': KRB5_CONF,
  'site/index.html': '<!doctype html><title>Office</title><a href="/notes.txt">Notes</a>\n',
  'site/notes.txt': 'The printer is on the second floor.\n',
  'site/admin/index.html': 'admin\n',
  'site/backup/index.html': 'backup\n',
  'site/login/index.html': 'login\n',
};

/** Each `.pem` holds a key and its certificate. */
const KEYS = `
  pem() { file=$1; shift; openssl req -x509 -nodes -days 2 -keyout - "$@" >$file.pem; }
  pem server -newkey rsa:2048 -subj /CN=web.${DOMAIN} -addext subjectAltName=DNS:web.${DOMAIN},IP:${HOST.web}
  pem weak -newkey rsa:1024 -sha1 -subj /CN=legacy.${DOMAIN}
  pem client -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=tester
  ssh-keygen -q -t ed25519 -N '' -f id_ed25519`;

/** `services` are names in office/services.js. Each takes a moment to start. */
export async function startOffice(services = Object.keys(SERVICES)) {
  const shared = scratch();
  for (const [name, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(shared, name)), { recursive: true });
    writeFileSync(join(shared, name), text);
  }
  await must(['sh', '-ec', KEYS], { cwd: shared });
  const { call, ...lab } = await joinNamespaces({
    program: HOSTS,
    resolver: `nameserver ${HOST.dc}\nsearch ${DOMAIN}\n`,
    certificate: { cert: readFileSync(join(shared, 'server.pem')) },
  });
  // As most distributions do, let every user ping. Without root, only group 0 exists.
  const pingers = `echo 0 ${IS_ROOT ? 2 ** 31 - 1 : 0} >/proc/sys/net/ipv4/ping_group_range`;
  await must([...lab.within, 'sh', '-c', pingers]);
  const failure = await call('start', { services, folder: scratch(), shared });
  if (failure) {
    lab.stop();
    throw new Error(failure);
  }
  return {
    ...lab,
    /** A folder with what a client needs: client.pem, id_ed25519, krb5.conf and server.pem. */
    shared,
    /** How many packets of any protocol have ever arrived for a host, or for a spare address. */
    async packets(address) {
      const { stdout } = await must([...lab.beyond, 'iptables-save', '-c', '-t', 'raw']);
      const rule = stdout.split('\n').find((line) => line.includes(` -d ${address}/32 `));
      return Number(/\d+/.exec(rule)[0]);
    },
  };
}
