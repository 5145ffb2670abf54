import type { Link } from '../model/authority.js';
import type { Account } from '../model/report.js';
import { type Block, bullets, facts, note, type Section, section, text } from './blocks.js';
import { notableEvents } from './conduct.js';
import { moment } from './words.js';

function link({ time, roe, assurance, signer, key, attests, amendment }: Link): Block {
  const name = amendment === 0 ? 'Original rules' : `Amendment ${amendment}`;
  const by =
    assurance === 'signed'
      ? `Signed by ${signer}.`
      : `Attested by ${signer}, who states that a document of the client’s agrees to this. No key of the client’s signed it.`;
  return facts({
    [name]: `${by} In force from ${moment(time)}.`,
    'Signer’s key': { code: key },
    'Digest of the rules': { code: roe },
    Document: attests && { code: `${attests.file}\n${attests.sha256}` },
  });
}

export const authorization = ({ authorizations, authority }: Account): Section =>
  section(
    'Authorization',
    authorizations.map(link),
    // Every engagement starts by pinning its list of keys, which is no change.
    notableEvents({
      ...authority,
      items: authority.items.filter(({ record }) => record > (authorizations[0]?.record ?? 0)),
    }),
  );

export const rules = ({ rules }: Account): Section =>
  section(
    'Rules',
    facts(Object.fromEntries(rules.enforced.map(({ name, value }) => [name, value]))),
    note(
      'Remit enforced these on the traffic that it carried. Rules on actions and tools go by what the tester declared and by the tool’s name: Remit does not judge what a request is for.',
    ),
    rules.prose.length && [
      text('These rules were also agreed. Keeping them was up to the testers.'),
      ...bullets(...rules.prose),
    ],
  );
