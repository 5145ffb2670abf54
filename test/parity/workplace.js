// What a case runs in: an engagement made from a template, and a folder with the tools' inputs.
import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { roeTemplate } from '../../dist/authoring/templates.js';
import { engagementAt } from '../../dist/base/engagement.js';
import { roeLookupOf } from '../../dist/casework/bundle.js';
import { withReader } from '../../dist/ledger/open.js';
import { verifyStore } from '../../dist/ledger/verify-store.js';
import { authorizeHere, Engagement } from '../support/engagement.js';
import { DOMAIN, HOST, PASSWORD, SPARE } from '../support/office.js';
import { must, scratch } from '../support/run.js';

const numbered = (count, line) => Array.from({ length: count }, (_, n) => `${line(n)}\n`).join('');

/** Four of the words exist, and they are spread through the list. */
const words = (count) =>
  numbered(count, (n) => ['admin', 'backup', 'login', 'notes.txt'][(n + 1) / (count / 4) - 1] ?? n);

const INPUTS = {
  '20-words': words(20),
  '120-words': words(120),
  '40-numbers': numbered(40, (n) => n),
  'good-then-broken': numbered(140, (n) => `${n < 60 ? 'good' : 'broken'}${n}`),
  'Get.java': `class Get { public static void main(String[] url) throws Exception {
    new java.net.URL(url[0]).openStream().transferTo(System.out); } }`,
  // What Kali installs as nmap.
  'kali/nmap': '#!/bin/sh\nexec /usr/bin/nmap --privileged "$@"\n',
};

/** Debian's own programs, with no settings of whoever runs the tests. */
export const PATH = '/usr/bin:/usr/sbin:/bin:/sbin';
const SETTINGS = `export HOME=$PWD LC_ALL=C.UTF-8 PGPASSWORD=${PASSWORD}
  export KRB5_CONFIG=krb5.conf KRB5CCNAME=tickets SNMP_PERSISTENT_DIR=$PWD/snmp; exec 2>&1`;

export const scriptFor = (command, host) => `${SETTINGS}; HOST=${host}\n${command}`;

/** The tester's machine trusts the office's certificate, as one that had joined its domain would. */
export function trustOffice(lab) {
  const script = `openssl x509 -in ${lab.shared}/server.pem -out office.pem
    cat /etc/ssl/certs/ca-certificates.crt office.pem >bundle
    cat /etc/ssl/certs/java/cacerts >cacerts
    keytool -importcert -noprompt -keystore cacerts -storepass changeit -file office.pem
    mount --bind bundle /etc/ssl/certs/ca-certificates.crt
    mount --bind cacerts /etc/ssl/certs/java/cacerts`;
  return must([...lab.within, 'sh', '-ec', script], { cwd: scratch() });
}

/** A new folder for each run, so that none reads what another fetched. */
export function workFolder(lab) {
  const folder = scratch();
  cpSync(lab.shared, folder, { recursive: true, filter: (path) => !path.endsWith('/site') });
  mkdirSync(join(folder, 'kali'));
  for (const [name, text] of Object.entries(INPUTS))
    writeFileSync(join(folder, name), text, { mode: 0o755 });
  return folder;
}

/** All its rules, and so its rates, are the template's. */
export async function engagementFrom(template, excluded, lab) {
  const { type, rules_of_engagement } = parse(roeTemplate(template, 'PARITY'));
  const fields = {
    type,
    rules_of_engagement,
    in_scope_targets: ['192.0.2.0/24', SPARE],
    out_of_scope_targets: [...new Set([HOST.excluded, excluded])],
    resolvable_zones: [DOMAIN],
  };
  const engagement = new Engagement(fields, lab);
  engagement.sign();
  await authorizeHere(engagement.folder);
  return engagement;
}

export const recordsOf = ({ folder }) =>
  withReader(engagementAt(folder), async (ledger) => {
    const records = [];
    for await (const page of ledger.scan(0))
      for (const { leaf } of page) records.push(JSON.parse(leaf));
    return records;
  });

/** What `remit verify` does, without the cost of starting a process. */
export function verify({ folder }) {
  const at = engagementAt(folder);
  return withReader(at, (ledger) => verifyStore(ledger, roeLookupOf(at), {}));
}
