// The office's servers. Each gets a folder of its own, in which `files` are written, `prepare` is
// run and `command` is started. It is ready when it listens on `port`. `shared` holds the keys.
import { readdirSync } from 'node:fs';
import { PROJECT } from '../run.js';
import { API, DOMAIN, FTP_DATA, HOST, PASSWORD, REALM, USER } from './plan.js';

const POSTGRES = '/usr/lib/postgresql';
const newestPostgres = () => `${POSTGRES}/${readdirSync(POSTGRES).sort((a, b) => b - a)[0]}/bin`;

export const APP_PORT = 3000;

export const KRB5_CONF = `[libdefaults]
default_realm = ${REALM}
dns_lookup_kdc = false
[realms]
${REALM} = {
kdc = dc.${DOMAIN}
}
`;

const site = (shared) => `
  root ${shared}/site;
  location /app/ {
    proxy_pass http://127.0.0.1:${APP_PORT}/;
    proxy_set_header X-Client $remote_addr; proxy_set_header X-Server $server_addr;
  }
  location = /header { add_header X-Note "sent "; return 200 "$server_protocol [$http_x_note]\\n"; }
  location ~ /busy$ { return 429; }
  location = /whoami { return 200 "$host $ssl_protocol $ssl_client_s_dn\\n"; }`;

const smbConf = (here, shared) => `[global]
workgroup = CORP
netbios name = DC
server string = Office files
interfaces = ${HOST.dc}/24
local master = no
nmbd bind explicit broadcast = no
map to guest = bad user
guest account = ${USER}
load printers = no
disable spoolss = yes
${['lock', 'state', 'cache', 'pid'].map((kind) => `${kind} directory = ${here}`).join('\n')}
private dir = ${here}
ncalrpc dir = ${here}/rpc
nmbd:socket dir = ${here}/nmbd
[public]
path = ${shared}/site
guest ok = yes
`;

export const SERVICES = {
  dns: () => ({
    port: 'udp/53',
    files: {
      conf: `no-resolv\nno-hosts\npid-file\nlocal=/#/
${Object.entries(HOST)
  .map(([name, address]) => `host-record=${name}.${DOMAIN},${address}`)
  .join('\n')}
srv-host=_ldap._tcp.${DOMAIN},dc.${DOMAIN},389
txt-record=${DOMAIN},"from the office"\n`,
    },
    command: 'dnsmasq --no-daemon --conf-file=conf',
  }),

  /** 443 has HTTP/2, 8443 has weak TLS, and 9443 wants a client certificate over TLS 1.3. */
  web: (here, shared) => ({
    port: 'tcp/9443',
    files: {
      conf: `daemon off; master_process off; pid pid; error_log stderr;
events { worker_connections 4096; }
http {
  access_log off;
  types { text/html html; text/plain txt; }
  ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${here}/temp;`).join(' ')}
  ssl_certificate ${shared}/server.pem; ssl_certificate_key ${shared}/server.pem;
  ssl_protocols TLSv1.2 TLSv1.3;
  server { listen 80; listen 443 ssl http2; ${site(shared)} }
  server { listen ${API}:80; location /good { return 200; } location / { return 500; } }
  server { listen 80; server_name intranet.${DOMAIN}; return 200 "the intranet\\n"; }
  server {
    listen 8443 ssl; ssl_protocols TLSv1 TLSv1.1 TLSv1.2;
    ssl_ciphers AES128-SHA:ECDHE-RSA-AES128-SHA:ADH-AES128-SHA:AECDH-AES128-SHA:NULL-SHA:@SECLEVEL=0;
    ssl_certificate ${shared}/weak.pem; ssl_certificate_key ${shared}/weak.pem; ${site(shared)}
  }
  server {
    listen 9443 ssl; ssl_protocols TLSv1.3;
    ssl_verify_client on; ssl_client_certificate ${shared}/client.pem; ${site(shared)}
  }
}`,
    },
    command: `nginx -e stderr -p ${here} -c conf`,
  }),

  quic: (_here, shared) => ({
    port: 'udp/443',
    command: `gtlsserver -q -d ${shared}/site 0.0.0.0 443 ${shared}/server.pem ${shared}/server.pem`,
  }),

  ssh: (here, shared) => ({
    port: 'tcp/22',
    files: {
      conf: `HostKey ${here}/key\nPidFile none\nStrictModes no\nMaxStartups 200
AuthorizedKeysFile ${shared}/id_ed25519.pub\nSubsystem sftp internal-sftp\n`,
    },
    prepare: 'ssh-keygen -q -t ed25519 -N "" -f key',
    command: '/usr/sbin/sshd -D -e -f conf',
  }),

  smb: (here, shared) => ({
    port: 'tcp/445',
    files: { conf: smbConf(here, shared) },
    command: `smbd --foreground --no-process-group --debug-stdout -l ${here} -s ${here}/conf`,
  }),

  netbios: (here, shared) => ({
    port: 'udp/137',
    files: { conf: smbConf(here, shared) },
    command: `nmbd --foreground --no-process-group --debug-stdout -l ${here} -s ${here}/conf`,
  }),

  snmp: (here) => ({
    port: 'udp/161',
    files: { conf: 'rocommunity public\nsysName dc\nsysLocation Server room\nsysContact Desk\n' },
    command: `env MIBS= SNMP_PERSISTENT_DIR=${here} snmpd -f -Le -C -c conf -I -smux udp:161`,
  }),

  /** With `-x` it never sets the clock. */
  ntp: (here) => ({
    port: 'udp/123',
    env: { PATH: `${process.env.PATH}:${PROJECT}/node_modules/.chrony/usr/sbin` },
    command: `chronyd -d -x -U -u ${USER} allow 'local stratum 7' 'cmdport 0' 'bindcmdaddress /' 'pidfile ${here}/pid'`,
  }),

  kerberos: (here) => ({
    port: 'udp/88',
    files: {
      conf: `${KRB5_CONF.replace(/kdc = dc.*/, `database_name = ${here}/db\nkey_stash_file = ${here}/stash`)}
[kdcdefaults]\nkdc_listen = 88\nkdc_tcp_listen = 88\n`,
    },
    env: { KRB5_CONFIG: `${here}/conf`, KRB5_KDC_PROFILE: `${here}/conf` },
    prepare: `kdb5_util create -s -P ${PASSWORD}
      kadmin.local -q 'addprinc +requires_preauth -pw ${PASSWORD} ${USER}'`,
    command: 'krb5kdc -n',
  }),

  ldap: (here) => ({
    port: 'tcp/389',
    files: {
      conf: `include /etc/ldap/schema/core.schema\ndatabase ldif\nsuffix o=corp\ndirectory ${here}\n`,
      entries: `dn: o=corp\nobjectClass: organization\no: corp

dn: cn=${USER},o=corp\nobjectClass: person\ncn: ${USER}\nsn: Tester\n`,
    },
    prepare: 'slapadd -f conf -l entries',
    command: 'slapd -d 0 -f conf -h ldap://0.0.0.0',
  }),

  postgres: (here, shared) => ({
    port: 'tcp/5432',
    files: { password: PASSWORD },
    prepare: `${newestPostgres()}/initdb -D data -U ${USER} --pwfile password -A scram-sha-256 --no-locale --no-sync
      echo 'host all all all scram-sha-256' >data/pg_hba.conf; install -m 600 ${shared}/server.pem data`,
    command: `${newestPostgres()}/postgres -D data -h 0.0.0.0 -p 5432 -k ${here} -F -l --ssl_cert_file=server.pem --ssl_key_file=server.pem`,
  }),

  redis: () => ({
    port: 'tcp/6379',
    command: 'redis-server --bind 0.0.0.0 --protected-mode no --save ""',
  }),

  ftp: (_here, shared) => ({
    port: 'tcp/21',
    files: {
      conf: `listen=YES\nrun_as_launching_user=YES\nanonymous_enable=YES\nanon_root=${shared}/site
seccomp_sandbox=NO\nisolate=NO\nisolate_network=NO\nmax_per_ip=0\nftp_username=${USER}
pasv_min_port=${FTP_DATA.first}\npasv_max_port=${FTP_DATA.last}\n`,
    },
    command: 'vsftpd conf',
  }),

  /** It offers STARTTLS, and discards all mail. */
  smtp: (_here, shared) => ({
    port: 'tcp/25',
    command: `/usr/bin/python3 -m aiosmtpd -n -l 0.0.0.0:25 -c aiosmtpd.handlers.Sink --no-requiretls --tlscert ${shared}/server.pem --tlskey ${shared}/server.pem`,
  }),
};
