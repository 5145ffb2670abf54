import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import canonicalize from 'canonicalize';
import { stringify } from 'yaml';
import { jsonLines, must, REMIT, run, scratch, start } from './run.js';

export const CISO = 'ciso@acme.test';

/** Nothing listens here, so a test on loopback can never send a name to a real resolver. */
export const NO_DNS = ['--resolver', '127.0.0.1:9'];

export const fromNow = (seconds) => new Date(Date.now() + seconds * 1000).toISOString();

export function sshKey(email, ...type) {
  const path = join(scratch(), 'key');
  execFileSync('ssh-keygen', [
    '-q',
    '-N',
    '',
    '-C',
    'test',
    '-f',
    path,
    ...(type.length ? type : ['-t', 'ed25519']),
  ]);
  return { email, path, line: `${email} ${readFileSync(`${path}.pub`, 'utf8')}` };
}

export const sshSign = (key, text, namespace = 'remit-roe') =>
  execFileSync('ssh-keygen', ['-q', '-Y', 'sign', '-n', namespace, '-f', key.path], {
    input: text,
    encoding: 'utf8',
    stdio: 'pipe',
  });

export const roeWith = (fields = {}) => ({
  engagement_id: 'ACME-TEST',
  type: 'web',
  authorizer: { name: 'Client', email: CISO, organization: 'Acme' },
  in_scope_targets: ['app.lab.test'],
  time_window: { start: fromNow(-3600), end: fromNow(7200) },
  emergency_contact: { name: 'Duty desk', phone: '+1 555 0100' },
  ...fields,
});

/** What `remit authorize` does, without the cost of starting a process for each test. */
export async function authorizeHere(folder) {
  const { authorize } = await import('../../dist/authoring/authorize/authorize.js');
  const { engagementAt } = await import('../../dist/base/engagement.js');
  const { Resolver } = await import('../../dist/gate/network/resolver.js');
  const resolver = new Resolver({ resolver: NO_DNS[1] });
  const { record } = await authorize(engagementAt(folder), { resolver });
  if (!record.authorized) throw new Error(`not authorized: ${JSON.stringify(record.errors)}`);
}

export class Engagement {
  /** `within` is a command that the `remit` command runs under, such as a lab's. */
  constructor(fields, { within = [], folder = join(scratch(), 'engagement') } = {}) {
    this.folder = folder;
    this.work = scratch();
    this.command = [...within, ...REMIT, '-C', folder];
    this.dns = within.length > 0 ? [] : NO_DNS;
    this.key = sshKey(CISO);
    mkdirSync(folder, { recursive: true });
    this.write('allowed-authorizers', this.key.line);
    this.roe = roeWith(fields);
    this.write('roe.yaml', stringify(this.roe));
  }

  /** Signed and in force. */
  static async authorized(fields, options) {
    const engagement = new Engagement(fields, options);
    engagement.sign();
    if (options?.within?.length > 0) await engagement.must('authorize');
    else await authorizeHere(engagement.folder);
    return engagement;
  }

  path(name) {
    return join(this.folder, name);
  }

  read(name) {
    return readFileSync(this.path(name), 'utf8');
  }

  write(name, text) {
    writeFileSync(this.path(name), text);
    return this.path(name);
  }

  /** Signs as a client would, with nothing of Remit's. */
  sign(changes = {}, { key = this.key, file = 'roe.yaml' } = {}) {
    const roe = {
      ...this.roe,
      ...changes,
      signature_block: { signer: key.email, signed_at: fromNow(0) },
    };
    roe.signature_block.signature = sshSign(key, canonicalize(roe));
    return this.write(file, stringify(roe));
  }

  /** Puts a signed amendment in force, from a second file. */
  async amend(changes) {
    const { roe_digest } = await this.json('status');
    const file = this.sign({ ...changes, supersedes: roe_digest }, { file: 'next.yaml' });
    await this.must('authorize', file, ...this.dns);
  }

  remit(...args) {
    return run([...this.command, ...args], { cwd: this.work });
  }

  must(...args) {
    return must([...this.command, ...args], { cwd: this.work });
  }

  start(args, options) {
    return start([...this.command, ...args], { cwd: this.work, ...options });
  }

  async json(...args) {
    return JSON.parse((await this.remit(...args, '--json')).stdout);
  }

  async log(...filters) {
    return jsonLines((await this.must('log', '--json', ...filters)).stdout);
  }

  /** Runs a shell script in the sandbox. */
  sh(script, ...flags) {
    return this.remit('exec', ...this.dns, ...flags, '--', 'bash', '-c', script);
  }

  /** Starts `remit proxy`, and gives its port and how to end it. */
  async proxy(...flags) {
    const process = this.start(['proxy', '--port', '0', '--json', ...this.dns, ...flags]);
    const { port, url, ca } = JSON.parse((await process.says(/^\{.*\}$/m))[0]);
    const end = () => {
      process.child.kill('SIGTERM');
      return process.done;
    };
    return { ...process, port, url, ca, end };
  }
}

/** For a test or benchmark that needs more traffic than the default budgets allow. */
export const UNLIMITED = {
  type: 'lab',
  rules_of_engagement: {
    rate: { per_host: 'unlimited', connects: 'unlimited', concurrency: 'unlimited' },
  },
};
