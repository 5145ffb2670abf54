// Names resolve as they do on the machine, and a real DNS server's log shows what was forwarded.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { findEngagement } from '../../../dist/base/engagement.js';
import { answerProposal } from '../../../dist/control/approvals/approvals.js';
import { Engagement } from '../../support/engagement.js';
import { ADDRESS, LAB_ROE, startLab } from '../../support/lab.js';
import { overlay } from '../../support/own-etc.js';
import { must, start } from '../../support/run.js';

const [OFFICE, VPN] = ['127.0.0.53', '127.0.0.54'];
const SEARCH = `nameserver ${OFFICE}\nsearch home.test lab.test corp.lab.test\n`;
const OTHER = '198.51.100.66';
const servers = [];
let lab;
let engagement;

async function dnsmasq(address, ...records) {
  const options = `--no-daemon --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces
    --log-queries --log-facility=- --local=/#/ --local-ttl=300 --listen-address=${address}`;
  const server = start([...lab.within, 'dnsmasq', ...options.split(/\s+/), ...records]);
  servers.push(server);
  await server.says(/started/);
}

let marks = 0;
/** The names that the office's server has been asked since the last call. */
async function asked() {
  const [{ seen, says }] = servers;
  await must([...lab.within, 'dig', `@${OFFICE}`, `mark-${++marks}.test`]);
  await says(new RegExp(`mark-${marks}\\.test`));
  const names = [...seen.stderr.matchAll(/query\[\S+\] (\S+)/g)].map(([, name]) => name);
  seen.stderr = '';
  return [...new Set(names)].filter((name) => !name.startsWith('mark-'));
}

const shell = (script) => must([...lab.within, 'sh', '-ec', script]);
/** Replaces a file, as NetworkManager and editors do. */
const replace = (path, text) => shell(`printf '${text}' >${path}.new; mv ${path}.new ${path}`);

async function refusedBy(work) {
  const before = (await engagement.log('--refused')).length;
  const result = await work();
  const refused = (await engagement.log('--refused')).slice(before);
  return { ...result, refused: [...new Set(refused.map(({ host }) => host))] };
}

beforeAll(async () => {
  lab = await startLab();
  await overlay(lab, '/etc');
  await replace('/etc/resolv.conf', SEARCH);
  await replace(
    '/etc/hosts',
    `127.0.0.1 localhost\n${OTHER} files.corp.lab.test nas.corp.lab.test nas\n`,
  );
  const host = (name, address) => `--host-record=${name},${address}`;
  await dnsmasq(
    OFFICE,
    ...['db', 'billing', 'printer'].map((name) => host(`${name}.corp.lab.test`, ADDRESS[name])),
    host('app.lab.test', ADDRESS.app),
    host('billing.lab.test', ADDRESS.billing),
    host('tv.home.test', ADDRESS.ads),
    host('hole.corp.lab.test', ADDRESS.hole),
    `--ptr-record=68.100.51.198.in-addr.arpa,tv.home.test`,
    ...Array.from(
      { length: 20 },
      (_, n) => `--srv-host=_ldap._tcp.dc._msdcs.corp.lab.test,dc${n}.corp.lab.test,389`,
    ),
    '--srv-host=_kerberos._udp.corp.lab.test,db.corp.lab.test,88',
    '--txt-record=_kerberos.corp.lab.test,CORP.LAB.TEST',
    '--dns-rr=_kerberos.corp.lab.test,256,000a00016b7262357372763a6d3a7463703a6462',
    '--mx-host=files.corp.lab.test,db.corp.lab.test',
  );
  await dnsmasq(
    VPN,
    host('db.corp.lab.test', OTHER),
    host('web.dyn.lab.test', ADDRESS.app),
    host('payroll.lab.test', '198.51.100.70'),
  );
  const excluded = [...LAB_ROE.out_of_scope_targets, 'payroll.lab.test', 'https://nas/private'];
  engagement = await Engagement.authorized({ ...LAB_ROE, out_of_scope_targets: excluded }, lab);
  // Authorizing has looked up the excluded names.
  await asked();
});
afterAll(() => {
  for (const { child } of servers) child.kill('SIGKILL');
  lab?.stop();
});

const FETCH = 'curl -s http://db/a https://app/b http://db.corp/c http://nas/d http://typo/ $CURL';
const FETCHED = 'reached /a\nreached /b\nreached /c\nreached /d\n';
const IN_SCOPE = ['db.corp.lab.test', 'app.lab.test', 'typo.corp.lab.test'];

test('a short name is judged as its full name, and no other candidate is sent or recorded', async () => {
  const script = `getent hosts db app; host -t A db; CURL=-k; ${FETCH}`;
  const control = await lab.outside(script);
  expect(control.stdout).toContain(FETCHED);
  expect(await asked()).toEqual(expect.arrayContaining(['db.home.test', 'db.lab.test', 'db.corp']));
  const { stdout, refused } = await refusedBy(() => engagement.sh(script));
  expect(stdout).toBe(control.stdout);
  expect((await asked()).sort()).toEqual([...IN_SCOPE, 'app.corp.lab.test'].sort());
  expect(refused).toEqual([]);
  const requests = (await engagement.log()).filter(({ stage }) => stage === 'request');
  expect(requests.map(({ host }) => host.replace('.lab.test', ''))).toEqual([
    'db.corp',
    'app',
    'db.corp',
    'nas.corp',
  ]);
});

const OUTSIDE =
  'curl -s http://billing/ http://ads.vendor.test/ http://tv.home.test/ http://nas/private';

test('a name that is out of scope is refused and recorded, with or without a search domain', async () => {
  await lab.seen();
  const script = `dig +short radio.home.test; ${OUTSIDE}`;
  await lab.outside(script);
  expect(await asked()).toEqual(
    expect.arrayContaining(['billing.lab.test', 'ads.vendor.test.corp.lab.test', 'tv.home.test']),
  );
  expect((await lab.seen()).packets).not.toMatchObject({ billing: 0, ads: 0 });
  const { refused } = await refusedBy(() => engagement.sh(script));
  expect(await asked()).toEqual([]);
  expect(await lab.seen()).toMatchObject({ requests: [], packets: { billing: 0, ads: 0 } });
  expect(refused.sort()).toEqual([
    'ads.vendor.test',
    'billing.lab.test',
    'nas.corp.lab.test',
    'radio.home.test',
    'tv.home.test',
  ]);
});

test('the proxy and the toolbox search as the machine does', async () => {
  const proxy = await engagement.proxy();
  onTestFinished(proxy.end);
  const through = (script) =>
    refusedBy(() => lab.outside(`CURL="-x ${proxy.url} --cacert ${proxy.ca}"; ${script}`));
  expect(await through(FETCH)).toMatchObject({
    stdout: expect.stringContaining(FETCHED),
    refused: [],
  });
  expect((await asked()).sort()).toEqual([...IN_SCOPE].sort());
  const { refused } = await through(`${OUTSIDE} $CURL`);
  expect(refused).toEqual(['billing.lab.test', 'ads.vendor.test', 'tv.home.test', 'nas']);
  expect(await asked()).toEqual([]);

  const toolbox = new URL('../../../dist/index.js', import.meta.url);
  const program = `const remit = await (await import("${toolbox}")).openEngagement("${engagement.folder}");
    console.log(await remit.fetch("http://db/e").then((reply) => reply.text(), (error) => error.proposal));
    await remit.close();`;
  const agent = () => must([...lab.within, process.execPath, '--input-type=module', '-e', program]);
  const proposal = Number((await agent()).stdout);
  await answerProposal(findEngagement(engagement.folder), proposal, 'approved', { why: 'agreed' });
  expect((await agent()).stdout).toContain('reached /e');
});

test('an address in scope has its name, which allows nothing', async () => {
  const inScope = `nmap -sL app.lab.test 198.51.100.65-66,68 | grep -E 'report|rDNS'; dig +short -x ${ADDRESS.app6}`;
  const others = `dig +short -x ${ADDRESS.hole}; dig +short printer.corp.lab.test >/dev/null; dig +short -x ${ADDRESS.printer}`;
  const control = await lab.outside(inScope);
  expect(control.stdout).toMatch(/db.corp.lab.test \(.*files.corp.lab.test \(.*tv.home.test \(/s);
  expect((await lab.outside(others)).stdout).toBe('hole.corp.lab.test.\nprinter.corp.lab.test.\n');
  await asked();
  const { stdout } = await engagement.sh(`${inScope}; ${others}; curl -s http://tv.home.test/`);
  expect(stdout).toBe(control.stdout);
  const reversed = (await asked()).filter((name) => name.endsWith('.in-addr.arpa'));
  expect(reversed.map((name) => name.split('.')[0]).sort()).toEqual(['10', '65', '68']);
  await engagement.must('verify');
});

test('the records that Kerberos and LDAP tools ask for', async () => {
  const script = `dig +short SRV _ldap._tcp.dc._msdcs.corp.lab.test | sort
    dig +short SRV _kerberos._udp.CORP.LAB.TEST; dig +short TXT _kerberos.corp.lab.test
    dig +short URI _kerberos.corp.lab.test; dig +short MX files.corp.lab.test; host -t SRV _kerberos._udp`;
  const control = await lab.outside(script);
  expect(control.stdout.trim().split('\n')).toHaveLength(25);
  expect((await engagement.sh(script)).stdout).toBe(control.stdout);
});

test('a VPN that comes up changes the servers, the search list, the hosts and the exclusions', async () => {
  onTestFinished(() => replace('/etc/resolv.conf', SEARCH));
  const look = `getent ahostsv4 db.corp.lab.test web new.corp.lab.test | awk '$3 { print $1, $3 }'
    (: </dev/tcp/198.51.100.70/7) 2>/dev/null && echo connected; echo looked`;
  const script = `${look}; read; until grep -q dyn /etc/resolv.conf; do sleep 0.05; done; ${look}`;
  const tool = engagement.start(['exec', '--', 'bash', '-c', script], { keepOpen: true });
  await tool.says(/looked/);
  await shell(`echo ${ADDRESS.db} new.corp.lab.test >>/etc/hosts`);
  await replace('/etc/resolv.conf', `nameserver ${VPN}\nsearch dyn.lab.test\n`);
  tool.child.stdin.end('\n');
  expect((await tool.done).stdout.split('\n')).toEqual([
    ...[`${ADDRESS.db} db.corp.lab.test`, 'connected', 'looked'],
    ...[`${OTHER} db.corp.lab.test`, `${ADDRESS.app} web.dyn.lab.test`],
    ...[`${ADDRESS.db} new.corp.lab.test`, 'looked', ''],
  ]);
});

test.each([
  ['through /var/run', '/var/run/vpn/resolv.conf', []],
  ['through /run', '../run/vpn/resolv.conf', []],
  ['to a file that is not there yet', '/run/vpn/absent.conf', ['--resolver', OFFICE]],
])('a resolv.conf that is linked %s', async (_, link, flags) => {
  await shell(`mount -t tmpfs tmpfs /run; mkdir /run/vpn; ln -sf ${link} /etc/resolv.conf`);
  await replace('/run/vpn/resolv.conf', SEARCH);
  const { stdout } = await engagement.sh('curl -s http://app.lab.test/x', ...flags);
  expect(stdout).toBe('reached /x\n');
});

/** Prints the type of each question, and passes it on to the office's server unless it is `dropped`. */
const DROPPER = `const [address, dropped] = process.argv.slice(1), udp = () => require('dgram').createSocket('udp4');
const own = udp().bind(53, address, () => console.log('started')).on('message', (query, from) => {
  const type = query.readUInt16BE(query.indexOf(0, 12) + 1) === 28 ? 'AAAA' : 'A';
  if (query.includes('\\x02db')) console.log(type);
  if (dropped === 'all' || dropped === type) return;
  udp().on('message', (reply) => own.send(reply, from.port, from.address)).send(query, 53, '${OFFICE}');
});`;

test.each([
  ['a dead first server', '127.0.0.55', 'all', SEARCH],
  ['a server that drops AAAA', '127.0.0.56', 'AAAA', 'search corp.lab.test\n'],
])('%s is not asked again for each request', async (_, address, dropped, rest) => {
  const server = start([...lab.within, process.execPath, '-e', DROPPER, address, dropped]);
  servers.push(server);
  await server.says(/started/);
  await replace('/etc/resolv.conf', `nameserver ${address}\n${rest}`);
  const { stdout } = await engagement.sh('for n in 1 2 3 4 5 6; do curl -s -m 9 http://db/x; done');
  expect(stdout).toBe('reached /x\n'.repeat(6));
  expect([1, 2]).toContain(server.seen.stdout.match(/^AAAA$/gm).length);
});
