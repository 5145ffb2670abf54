// A team's database, and folders that stand for its machines.
import { join } from 'node:path';
import { Engagement } from './engagement.js';
import { PASSWORD, startPostgres } from './postgres.js';
import { must, REMIT, scratch } from './run.js';

/** A server with the schema, and a role `gate` that may only run gates. */
export async function teamDatabase(settings, env) {
  const postgres = await startPostgres({ settings: { fsync: 'off', ...settings }, env });
  await postgres.sql(`CREATE ROLE gate LOGIN PASSWORD '${PASSWORD}'`);
  await must([...REMIT, 'store', 'init', postgres.url()]);
  await must([...REMIT, 'store', 'grant', 'gate', '--store', postgres.url()]);
  return { ...postgres, gateUrl: postgres.url('postgres', 'gate') };
}

export const remitOn = (machine) => [
  'env',
  `PGPASSWORD=${PASSWORD}`,
  `REMIT_MACHINE=${machine}`,
  `REMIT_OPERATOR=tester@${machine}`,
  ...REMIT,
];

/** Gives `join` the passphrase that `store invite` printed. */
class Member extends Engagement {
  async remit(...args) {
    const input = args[0] === 'join' ? `${this.passphrase}\n` : '';
    const result = await this.start(args, { input }).done;
    this.passphrase = /^Passphrase: (.*)$/m.exec(result.stdout)?.[1] ?? this.passphrase;
    return result;
  }

  async must(...args) {
    const result = await this.remit(...args);
    if (result.status !== 0) throw new Error(`${args.join(' ')} failed:\n${result.output}`);
    return result;
  }
}

/** The same engagement as `remit` sees it in another folder, on the machine of that name. */
export function seenFrom(engagement, machine, folder = join(scratch(), 'joined')) {
  const command = [...remitOn(machine), '-C', folder];
  return Object.assign(Object.create(Member.prototype), engagement, { folder, command });
}

/** An engagement that is authorized on the machine "alpha", with an invite. */
export async function founded(url, fields) {
  const files = new Engagement(fields);
  const first = seenFrom(files, 'alpha', files.folder);
  first.sign();
  await first.must('authorize', '--store', url, ...first.dns);
  first.invite = join(scratch(), 'invite');
  await first.must('store', 'invite', '--out', first.invite);
  return first;
}

export async function joined(first, machine) {
  const member = seenFrom(first, machine);
  await member.must('join', first.invite, member.folder);
  return member;
}
