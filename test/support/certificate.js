import { execFileSync } from 'node:child_process';

/** A self-signed key and certificate, as TLS options. Whoever trusts it accepts it for `names`. */
export function selfSigned(...names) {
  const args = 'req -x509 -newkey rsa:2048 -nodes -keyout - -subj /CN=lab -days 2'.split(' ');
  if (names.length > 0)
    args.push('-addext', `subjectAltName=${names.map((name) => `DNS:${name}`)}`);
  // rustls refuses a server's certificate that says it is an authority.
  if (names.length > 0) args.push('-addext', 'basicConstraints=critical,CA:FALSE');
  const pem = execFileSync('openssl', args, { encoding: 'utf8', stdio: 'pipe' });
  return { key: pem, cert: pem };
}
