// Each case is a command that must give the same result inside the gate as outside.
//
//   tool, does  its row in docs/parity.md
//   run         a shell command, aimed at $HOST
//   at          the value of $HOST
//   keep        the parts of the output that are compared (by default, all of it)
//   anyOrder    the tool prints them as they come
//   shows       what those parts must hold outside, so that two failures never pass as equal
//   slows       Remit must slow the whole host. In other cases it may not.
//   flags       for `remit exec`
//   says        what Remit must tell the tester
//   instead     the result cannot be the same, and this is the manual's word on what happens
//   guesses     it tries HTTP or TLS on ports that greet it. A try that Remit cuts must be marked.
//   incomplete  the cause with which the run must be marked. In other cases it may not be.
import { API, DOMAIN, HOST, PASSWORD, REALM, USER } from '../support/office.js';

const { dc, web, firewalled } = HOST;
const OFFICE = '192.0.2.0/24';

const PORTS = /^(\d+\/(tcp|udp) |Not shown|\|).*/gm;
const HOSTS_UP = /^Nmap scan report.*/gm;
const THREE_HOSTS = /\.10\)\n.*\.20\)\n.*\.30\)$/;
const FOUR_PATHS = /^\W*admin.*\n\W*backup.*\n\W*login.*\n\W*notes.txt.*$/;
const NOTES = 'The printer is on the second floor.';
const SSH = '-F none -i id_ed25519 -o StrictHostKeyChecking=no -o UserKnownHostsFile=known';

/** Listens, asks the target's webhook to call, and prints what arrives. */
const callback = (port) => `nc -nlv ${port} >heard 2>&1 &
  until grep -qs Listening heard; do sleep 0.1; done
  curl -fs http://$HOST/app/call/${port} >/dev/null && timeout 5 tail --pid $! -f /dev/null
  kill $! 2>/dev/null; cat heard`;

const DISCOVERY = [
  {
    tool: 'nmap',
    does: 'with no flags: open, closed and filtered ports',
    run: 'nmap $HOST',
    at: dc,
    keep: PORTS,
    shows: /994 closed.*445\/tcp +open.*3389\/tcp +filtered/s,
  },
  {
    tool: 'nmap',
    does: '`-sn` on a /24: three live hosts, one of them firewalled, and their names',
    run: 'nmap -sn $HOST',
    at: OFFICE,
    keep: HOSTS_UP,
    shows: THREE_HOSTS,
  },
  {
    tool: 'nmap',
    does: '`-sS` on a firewalled host, 20 ports',
    run: 'nmap -sS --top-ports 20 $HOST',
    at: firewalled,
    keep: PORTS,
    shows: /21\/tcp +filtered.*22\/tcp +open/s,
    says: /full TCP connection/,
  },
  {
    tool: 'nmap',
    does: '`-sT`, 100 ports',
    run: 'nmap -sT -F $HOST',
    at: web,
    keep: PORTS,
    shows: /closed.*22\/tcp +open.*3389\/tcp +filtered/s,
  },
  {
    tool: 'nmap',
    does: '`-sU`, 20 ports: open, closed and filtered',
    run: 'nmap -sU --top-ports 20 $HOST',
    at: dc,
    keep: PORTS,
    shows: /69\/udp +closed.*161\/udp +open .*500\/udp +open\|filtered/s,
  },
  {
    tool: 'nmap',
    does: '`-sV`: FTP, SSH, SMTP, HTTP, HTTPS and Redis',
    run: 'nmap -sV -p 21,22,25,80,443,6379 $HOST',
    guesses: true,
    at: web,
    keep: PORTS,
    shows: /vsftpd.*OpenSSH.*nginx/s,
  },
  {
    tool: 'nmap',
    does: '`-sC`: SSH, HTTP and HTTPS',
    run: 'nmap -sC -p 22,80,443 $HOST',
    guesses: true,
    at: web,
    keep: PORTS,
    anyOrder: true,
    shows: /^(?=.*ED25519)(?=.*http-title: Office)(?=.*commonName=web)/s,
  },
  {
    tool: 'nmap',
    does: '`-p-`: all 65,535 ports',
    run: 'nmap -p- $HOST',
    at: web,
    keep: PORTS,
    shows: /655\d\d closed.*3389\/tcp +filtered.*9443\/tcp +open/s,
    says: /this scan takes at least .* for 65,535 ports/,
  },
  {
    tool: 'nmap',
    does: "`-sV` through Kali's wrapper, which adds `--privileged`",
    run: 'kali/nmap -sV -p 22,23 $HOST',
    at: web,
    keep: PORTS,
    shows: /22\/tcp +open.*OpenSSH.*23\/tcp +closed/s,
  },
  {
    tool: 'nmap',
    does: "`-sn` on a /27 through Kali's wrapper",
    run: 'kali/nmap -sn $HOST',
    at: '192.0.2.0/27',
    keep: HOSTS_UP,
    shows: THREE_HOSTS,
  },
  {
    tool: 'ping',
    does: 'replies, and their TTL',
    run: 'ping -n -c 3 -i 0.2 -w 20 $HOST',
    at: firewalled,
    keep: /\d+ bytes from .* icmp_seq=[123] ttl=\d+/g,
    shows: 'icmp_seq=3 ttl=64',
  },
  {
    tool: 'fping',
    does: 'the live hosts of a /27',
    run: 'fping -a -q -g $HOST',
    at: '192.0.2.0/27',
    anyOrder: true,
    shows: `${dc}\n${web}\n${firewalled}`,
  },
  {
    tool: 'hping3',
    does: 'raw SYNs to an open and a closed port',
    run: 'for port in 22 23; do hping3 -n -S -c 1 -p $port $HOST; done',
    at: web,
    keep: /sport=\d+ flags=\w+/g,
    shows: 'sport=22 flags=SA\nsport=23 flags=RA',
  },
];

const SERVICES = [
  {
    tool: 'dig',
    does: '`@server`, over UDP and TCP',
    run: `dig @$HOST +noall +answer _ldap._tcp.${DOMAIN} SRV ${DOMAIN} TXT +tcp`,
    at: dc,
    shows: /389 dc\.corp.*from the office/s,
  },
  {
    tool: 'host',
    does: 'a reverse lookup at a named server',
    run: `host ${web} $HOST`,
    at: dc,
    shows: `pointer web.${DOMAIN}`,
  },
  {
    tool: 'getent',
    does: 'a short name from the search list, and a reverse lookup',
    run: 'getent hosts web $HOST; nc -z $HOST 22',
    at: firewalled,
    shows: /20 +web\.corp.*30 +firewalled\.corp/s,
  },
  {
    tool: 'snmpwalk',
    does: 'the system group',
    run: 'snmpwalk -v2c -c public $HOST 1.3.6.1.2.1.1',
    at: dc,
    keep: /^iso\S+( = STRING.*)?/gm,
    shows: 'Server room',
  },
  {
    tool: 'nmblookup',
    does: 'NetBIOS names',
    run: 'nmblookup -A $HOST',
    at: dc,
    shows: /CORP +<00>/,
  },
  {
    tool: 'ntpdig',
    does: 'the stratum (`ntpdate -q` calls it)',
    run: 'ntpdig -j $HOST',
    at: dc,
    keep: /"ip".*/g,
    shows: '"stratum":7',
  },
  {
    tool: 'kinit',
    does: 'a Kerberos ticket',
    run: `sed -i "s/kdc = dc.*/kdc = $HOST/" krb5.conf; echo ${PASSWORD} | kinit ${USER} && klist`,
    at: dc,
    keep: /krbtgt.*/g,
    shows: `krbtgt/${REALM}`,
  },
  {
    tool: 'smbclient',
    does: 'a file from a share',
    run: "smbclient -N //$HOST/public -c 'get notes.txt' >/dev/null 2>&1; cat notes.txt",
    at: dc,
    shows: NOTES,
  },
  {
    tool: 'rpcclient',
    does: '`srvinfo`',
    run: 'rpcclient --option={lock,state,cache}directory=$PWD --option=privatedir=$PWD -N -U % $HOST -c srvinfo',
    at: dc,
    keep: /^\t.*/gm,
    shows: 'Office files',
  },
  {
    tool: 'ldapsearch',
    does: "a directory's entries",
    run: 'ldapsearch -x -H ldap://$HOST -b o=corp',
    at: dc,
    shows: 'sn: Tester',
  },
  {
    tool: 'ssh',
    does: 'a command, with a key',
    run: `ssh ${SSH} ${USER}@$HOST id`,
    at: web,
    shows: `uid=1000(${USER})`,
  },
  {
    tool: 'ssh-keyscan',
    does: 'the host key',
    run: 'ssh-keyscan $HOST',
    at: firewalled,
    anyOrder: true,
    shows: 'ssh-ed25519 AAAA',
  },
  {
    tool: 'psql',
    does: 'a query, over TLS with channel binding',
    run: `psql -XAt "host=$HOST user=${USER} dbname=postgres channel_binding=require" -c 'select 6 * 7'`,
    at: web,
    shows: /^42$/,
  },
  { tool: 'redis-cli', does: '`PING`', run: 'redis-cli -h $HOST ping', at: web, shows: 'PONG' },
  {
    tool: 'curl',
    does: 'a file by passive FTP',
    run: 'curl -sS ftp://$HOST/notes.txt',
    at: web,
    shows: NOTES,
  },
  {
    tool: 'swaks',
    does: "a message over STARTTLS, and the server's certificate",
    run: `swaks -tls --server $HOST --helo tester --from a@${DOMAIN} --to b@${DOMAIN}`,
    at: web,
    keep: /^(<|=== TLS).*/gm,
    shows: /CN=web\.corp.*250 OK/s,
  },
  {
    tool: 'nc',
    does: 'an open and a closed port',
    run: 'nc -nvz $HOST 22 23',
    at: web,
    shows: /22 port.*succeeded.*23.*refused/s,
  },
  {
    tool: 'socat',
    does: 'a closed UDP port',
    run: 'echo hello | socat -t 20 - UDP:$HOST:69',
    at: dc,
    keep: /Connection refused/g,
    shows: 'Connection refused',
  },
  {
    tool: 'nc',
    does: '`-l` gets a callback, with `--listen`',
    run: callback(4444),
    flags: ['--listen', '4444'],
    at: web,
    keep: /received on \S+|calling back/g,
    shows: `received on ${web}\ncalling back`,
  },
];

const TLS = [
  {
    tool: 'openssl',
    does: "`s_client`: the target's certificate",
    run: 'openssl s_client -connect $HOST:443',
    at: web,
    keep: /^(subject=.*|New, .*|-----BEGIN[^-]+-----[^-]+)/gm,
    shows: /subject=CN ?= ?web\.corp/,
  },
  {
    tool: 'gnutls-cli',
    does: "the target's certificate",
    run: 'gnutls-cli $HOST',
    at: web,
    keep: /^ ?- (subject|Description).*/gm,
    shows: 'CN=web.corp',
  },
  {
    tool: 'sslscan',
    does: 'old protocols, weak ciphers and a weak key',
    run: 'sslscan --no-colour $HOST:8443',
    at: web,
    shows: /TLSv1.0 +enabled.*NULL.*RSA Key Strength: +1024/s,
  },
  {
    tool: 'testssl',
    does: '`--protocols`',
    run: 'testssl --protocols --color 0 --nodns none --warnings off $HOST:8443',
    at: web,
    keep: /^ (SSLv|TLS 1|ALPN).*/gm,
    shows: /TLS 1 +offered.*TLS 1.3 +not offered/s,
  },
  {
    tool: 'nmap',
    does: '`ssl-cert` and `ssl-enum-ciphers`: grade F',
    run: 'nmap -p 8443 --script ssl-cert,ssl-enum-ciphers $HOST',
    at: web,
    keep: PORTS,
    anyOrder: true,
    shows: /^(?=.*commonName=legacy)(?=.*least strength: F)/s,
  },
  {
    tool: 'python3',
    does: "a script of the tester's own that reads the certificate",
    run: `python3 -c "import ssl; print(ssl.get_server_certificate(('$HOST', 443)))"`,
    at: web,
    shows: 'BEGIN CERTIFICATE',
  },
  {
    tool: 'curl',
    does: 'a TLS 1.3 site that wants a client certificate, with `--client-cert`',
    flags: ['--client-cert', `${web}:9443=client.pem`],
    run: 'curl -sS --cert client.pem https://$HOST:9443/whoami',
    at: web,
    shows: 'TLSv1.3 CN=tester',
  },
];

const WEB = [
  {
    tool: 'curl',
    does: 'HTTP/2 header values with a trailing space, both ways',
    run: "curl -sSi -H 'X-Note: asked ' https://$HOST/header",
    at: web,
    keep: /^(x-note|HTTP\/2).*/gm,
    shows: 'x-note: sent \nHTTP/2.0 [asked ]',
  },
  {
    tool: 'curl',
    does: 'another `Host` at an address in scope',
    run: `curl -sS -H 'Host: intranet.${DOMAIN}' http://$HOST/`,
    at: web,
    shows: 'the intranet',
  },
  {
    tool: 'curl',
    does: 'a page while four long polls are open',
    run: `for poll in 1 2 3 4; do curl -sS http://$HOST/app/wait/15000 & done
      sleep 2; curl -sS http://$HOST/notes.txt; wait`,
    at: web,
    shows: new RegExp(`^${NOTES}(\nGET /wait/15000){4}$`),
  },
  {
    tool: 'wget',
    does: 'a recursive download',
    run: 'wget -q -r -nH http://$HOST/; cat notes.txt',
    at: web,
    shows: NOTES,
  },
  {
    tool: 'nghttp',
    does: 'a page over HTTP/2',
    run: `nghttp -H ':authority: web.${DOMAIN}' https://$HOST/notes.txt`,
    at: web,
    shows: NOTES,
  },
  {
    tool: 'gtlsclient',
    does: 'a page over HTTP/3',
    run: 'gtlsclient -q --exit-on-all-streams-close --download . $HOST 443 https://$HOST/notes.txt; cat notes.txt',
    at: web,
    shows: NOTES,
  },
  {
    tool: 'gobuster',
    does: 'four paths among 20',
    run: 'gobuster dir -q -z --no-color -w 20-words -u http://$HOST/',
    at: web,
    keep: /\/\S+ +\(Status.*/g,
    anyOrder: true,
    shows: FOUR_PATHS,
  },
  {
    tool: 'ffuf',
    does: '`-t 100` on a host that has just answered 429: four paths among 120',
    run: `ffuf -s -w 20-words -u http://$HOST/FUZZ >/dev/null; ffuf -s -w 40-numbers -u http://$HOST/FUZZ/busy
      ffuf -s -t 100 -w 120-words -u http://$HOST/FUZZ`,
    slows: true,
    at: web,
    anyOrder: true,
    shows: FOUR_PATHS,
  },
  {
    tool: 'ffuf',
    does: 'POST to 60 good paths, and then to 80 that answer 500, as `/` does',
    run: 'ffuf -s -X POST -mc 200,500 -w good-then-broken -u http://$HOST/FUZZ',
    at: API,
    anyOrder: true,
    shows: /^(broken\d+\n){80}(good\d+\n?){60}$/,
  },
  {
    tool: 'ffuf',
    does: '40 requests to a slow folder, between two quick searches',
    run: `search() { ffuf -s -w 20-words -u http://$HOST/FUZZ; }
      search; ffuf -s -w 40-numbers -u http://$HOST/app/wait/1500/FUZZ -mc 200; search`,
    at: web,
    anyOrder: true,
    shows: /^(\d+\n){40}admin\nadmin\n/,
  },
  {
    tool: 'whatweb',
    does: "the server's fingerprint",
    run: 'whatweb --color never http://$HOST/',
    at: web,
    keep: /^http.*/gm,
    shows: /nginx.*Title\[Office\]/,
  },
  {
    tool: 'python3',
    does: '`requests` over HTTPS',
    run: `python3 -c "import requests; print(requests.get('https://$HOST/notes.txt').text)"`,
    at: web,
    shows: NOTES,
  },
  {
    tool: 'java',
    does: 'a page over HTTPS',
    run: 'java Get.java https://$HOST/notes.txt',
    at: web,
    shows: NOTES,
  },
];

const NOT_THE_SAME = [
  {
    tool: 'nmap',
    does: '`-O`',
    run: 'nmap -O --max-os-tries 1 -p 22,23 $HOST',
    at: web,
    shows: /Network Distance: \d/,
    instead: 'Its probes are not sent',
    says: /-O.* were not sent/,
    incomplete: 'crafted_packet',
  },
  {
    tool: 'traceroute',
    does: 'the hops to a host',
    run: 'traceroute -n -q 1 -m 3 $HOST',
    at: web,
    shows: ` 1  ${web}`,
    instead: 'Its probes are not sent',
    says: /cannot show the hops/,
    incomplete: 'low_ttl',
  },
  {
    tool: 'hping3',
    does: 'raw packets with a forged source',
    run: 'hping3 -n -S -c 1 -p 22 -a 192.0.2.77 $HOST',
    at: web,
    shows: '1 packets transmitted',
    instead: 'They are not sent',
    says: /forged source/,
    incomplete: 'forged_source',
  },
  {
    tool: 'nc',
    does: '`-l` without `--listen`',
    run: callback(4445),
    at: web,
    shows: 'calling back',
    instead: 'Nothing can connect in',
    says: /--listen 4445/,
    incomplete: 'unreachable_listener',
  },
  {
    tool: 'curl',
    does: '`--cert` without `--client-cert`',
    run: 'curl -sS --cert client.pem https://$HOST:9443/whoami',
    at: web,
    shows: 'TLSv1.3 CN=tester',
    instead: 'The tool gets a 502',
    says: /--client-cert/,
    incomplete: 'client_certificate',
  },
  {
    tool: 'curl',
    does: 'a site whose certificate does not verify',
    run: 'curl -sS https://$HOST:8443/notes.txt',
    at: web,
    shows: /\(60\) SSL certificate problem/,
    instead: "The tool sees Remit's certificate, and gets the page",
    says: /has a certificate that does not verify/,
  },
];

const under = (template, cases) => cases.map((each) => ({ template, ...each }));

export const CASES = [
  ...under('internal', [...DISCOVERY, ...SERVICES, ...NOT_THE_SAME]),
  ...under('web', [...TLS, ...WEB]),
];
