// The samples are written after each tool's own source and public output.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { readResults } from '../../dist/casework/results/read.js';

const folder = mkdtempSync(join(tmpdir(), 'remit-results-'));
afterAll(() => rmSync(folder, { recursive: true }));

function read(content) {
  const path = join(folder, 'results');
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return readResults(path);
}

const skipped = (words) => ({ skipped: expect.stringContaining(words) });

test("nmap's ports are services, and only a script's weakness is a finding", () => {
  const results = read(`<?xml version="1.0"?><!DOCTYPE nmaprun><nmaprun>
    <hosthint><address addr="2001:db8::1" addrtype="ipv6"/></hosthint>
    <host><address addr="2001:db8::1" addrtype="ipv6"/>
    <hostnames><hostname name="claim.test" type="PTR"/></hostnames><ports>
    <port protocol="udp" portid="53"><state state="open"/><service name="domain" method="table"/></port>
    <port protocol="udp" portid="54"><state state="open|filtered"/></port>
    <port protocol="tcp" portid="443"><state state="open"/>
    <service name="http" tunnel="ssl" product="Shop" version="1.2" method="probed"/>
    <script id="http-title" output="Shop"/>
    <script id="ssl-old" output="Old TLS&#xa;State: VULNERABLE&#xa;Risk factor: High"><table key="CVE-2099-1">
    <elem key="title">Old TLS</elem><elem key="state">VULNERABLE</elem>
    <table key="ids"><elem>CVE:CVE-2099-0001</elem></table></table></script>
    <script id="ssl-new" output=""><table key="NMAP-1">
    <elem key="title">New</elem><elem key="state">NOT VULNERABLE</elem></table></script>
    </port></ports></host>
    <host><address addr="192.0.2.2" addrtype="ipv4"/></host></nmaprun>`);
  expect(results).toMatchObject([
    { target: '[2001:db8::1]:udp/53', service: { name: 'domain', guessed: true } },
    skipped('open|filtered'),
    { service: { name: 'ssl/http', software: 'Shop 1.2', guessed: false } },
    skipped('http-title'),
    { title: 'Old TLS', severity: 'High', description: expect.stringContaining('CVE-2099-0001') },
    skipped('did not find'),
    skipped('no open port'),
  ]);
  expect(results[1].raw).toBe(
    '<port protocol="udp" portid="54"><state state="open|filtered"/></port>',
  );
});

test("nuclei's older JSON, and each generation of its SARIF", () => {
  const info = { name: 'Panel', severity: 'low' };
  const old = JSON.stringify({
    templateID: 'panel',
    info,
    host: 'a.test',
    matched: 'a.test:22',
    matcher_name: 'x',
  });
  const one = {
    source: 'nuclei:panel:x',
    target: 'a.test:22',
    title: 'Panel (x)',
    severity: 'low',
  };
  expect(read(`${old}\n${old}\n`)).toMatchObject([one, one]);

  const found = (ruleId, level, text, host, properties) => ({
    ...{ ruleId, level, properties, message: { text } },
    locations: [{ message: { text: host }, physicalLocation: { artifactLocation: { uri: '.' } } }],
  });
  const rule = (id, text, score) => ({
    id,
    shortDescription: { text },
    properties: { 'security-severity': score },
  });
  const hashed = `panel-${'a'.repeat(40)}`;
  const rules = [
    rule('panel', 'Panel (panel) found on a.test', '9.4'),
    rule('unrated', 'Unrated', '9.5'),
    rule(hashed, 'Panel'),
  ];
  const results = [
    found('panel', 'error', 'Panel (panel) found on b.test', 'b.test'),
    found('unrated', 'none', 'Unrated (unrated) found on \nTarget: c', 'c', {
      'matched-at': 'c.test:22',
    }),
    found(hashed, 'warning', 'https://d.test', 'https://d.test'),
  ];
  expect(
    read({ version: '2.1.0', runs: [{ tool: { driver: { name: 'Nuclei', rules } }, results }] }),
  ).toMatchObject([
    { source: 'nuclei:panel', title: 'Panel', target: 'b.test', score: 9.4 },
    { title: 'Unrated', target: 'c.test:22', severity: 'info' },
    { source: 'nuclei:panel', title: 'Panel', target: 'https://d.test', severity: 'medium' },
  ]);
});

test("ZAP's JSON and XML read alike", () => {
  const alert = {
    pluginid: '1',
    name: 'XSS',
    riskcode: '3',
    cweid: '79',
    desc: '<p>A <b> tag.</p><p>More.</p>',
  };
  const instances = [{ uri: 'https://a.test/x', param: 'q' }, { uri: 'https://a.test/y' }];
  const tags = (fields) =>
    Object.entries(fields)
      .map(([key, text]) => `<${key}>${text.replaceAll('<', '&lt;')}</${key}>`)
      .join('');
  const dismissed = { ...alert, confidence: '0' };
  const shared = { title: 'XSS', severity: 'high', cwe: '79', description: 'A <b> tag.\n\nMore.' };
  for (const file of [
    { '@version': '2.16.1', site: [{ alerts: [{ ...alert, instances }, dismissed] }] },
    `<OWASPZAPReport><site><alerts><alertitem>${tags(alert)}<instances>
     ${instances.map((each) => `<instance>${tags(each)}</instance>`).join('')}</instances></alertitem>
     <alertitem>${tags(dismissed)}</alertitem></alerts></site></OWASPZAPReport>`,
  ]) {
    expect(read(file)).toMatchObject([
      { ...shared, target: 'https://a.test/x', steps: 'Parameter: q' },
      { ...shared, target: 'https://a.test/y' },
      skipped('false positive'),
    ]);
  }
});

test("Burp's issues, with their DTD and a response's raw bytes", () => {
  const issue = (severity) => `<issue><type>5</type><name>Caching</name>
    <host ip="192.0.2.1">https://a.test</host><path><![CDATA[/x]]></path>
    <location><![CDATA[/x [q parameter]]]></location><severity>${severity}</severity><confidence>Firm</confidence>
    <issueBackground><![CDATA[<p>One &amp; two.</p><ul><li>Three</li></ul>]]></issueBackground>
    <vulnerabilityClassifications><![CDATA[<a href="x">CWE-524: Caching</a>]]></vulnerabilityClassifications>
    <requestresponse><response><![CDATA[<!DOCTYPE html>\0]]></response></requestresponse></issue>`;
  const head = '<?xml version="1.1"?>\n<!DOCTYPE issues [\n<!ELEMENT issues (issue*)>\n]>';
  expect(
    read(
      `${head}<issues burpVersion="2025.1">${issue('Information')}${issue('False positive')}</issues>`,
    ),
  ).toMatchObject([
    {
      target: 'https://a.test/x',
      severity: 'info',
      cwe: '524',
      description: 'One & two.\n\n- Three',
      steps: "/x [q parameter] (Burp's confidence: Firm)",
    },
    skipped('false positive'),
  ]);
});

test("Nessus's ports, notes and weaknesses", () => {
  expect(
    read(`<NessusClientData_v2><Report><ReportHost name="a.test">
    <ReportItem port="22" protocol="tcp" svc_name="ssh?" severity="0" pluginFamily="Port scanners"/>
    <ReportItem port="0" protocol="tcp" severity="0" pluginFamily="General"/>
    <ReportItem port="161" protocol="udp" severity="4" pluginID="7" pluginName="Old agent">
    <synopsis>Old.</synopsis><cve>CVE-2099-0001</cve><cwe>20</cwe><solution>n/a</solution>
    <plugin_output>community: hidden</plugin_output></ReportItem>
    <ReportItem port="0" protocol="icmp" severity="1" pluginID="8" pluginName="Timestamp"/>
    </ReportHost></Report></NessusClientData_v2>`),
  ).toMatchObject([
    { target: 'a.test:22', service: { name: 'ssh', guessed: true } },
    skipped('information'),
    {
      target: 'a.test:udp/161',
      severity: 'critical',
      cwe: '20',
      description: 'Old.\n\nCVE-2099-0001',
      fix: undefined,
    },
    { target: 'a.test', source: 'nessus:8', severity: 'low' },
  ]);
});

test("testssl's three forms read alike", () => {
  const checks = [
    { id: 'SSLv2', severity: 'OK', finding: 'not offered' },
    { id: 'SSLv3', severity: 'HIGH', finding: 'offered', cwe: 'CWE-310' },
    { id: 'scanProblem', severity: 'FATAL', finding: 'No connection' },
  ];
  const csv = (mark) =>
    [
      ['id', 'fqdn/ip', 'port', 'severity', 'finding', 'cve', 'cwe'],
      ...checks.map(({ id, severity, finding, cwe = '' }) => [
        id,
        'a.test/192.0.2.1',
        443,
        severity,
        finding,
        '',
        cwe,
      ]),
    ]
      .map((row) => `"${row.join(`"${mark}"`)}"\r\n`)
      .join('');
  const scan = {
    targetHost: 'a.test',
    ip: '192.0.2.1',
    port: '443',
    protocols: checks.slice(0, 2),
  };
  for (const file of [
    checks.map((check) => ({ ...check, ip: 'a.test/192.0.2.1', port: '443' })),
    { scanResult: [scan, checks[2]] },
    csv(','),
    `\ufeff${csv(';')}\r\n`,
  ]) {
    expect(read(file)).toMatchObject([
      skipped('passed'),
      { target: 'a.test:443', title: 'SSLv3: offered', severity: 'HIGH', cwe: '310' },
      { refused: 'testssl gave up: No connection' },
    ]);
  }
});

test.each([
  ['<!DOCTYPE issues [<!ENTITY a "b">]><issues>&a;</issues>', 'undefined entity'],
  ['<a>'.repeat(40), 'nested more than 32'],
  ['<html></html>', 'no format that Remit reads'],
  ['{"findings":[{"name":"x"}]}', 'no format that Remit reads'],
])('%s is refused', (text, cause) => {
  expect(() => read(text)).toThrow(cause);
});
