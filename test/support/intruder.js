// Someone who reaches a team's database, and has none of an engagement's keys.
import canonicalize from 'canonicalize';
import pg from 'pg';
import { filedAs, isControl } from '../../src/records/events.js';
import { Frontier } from '../../src/records/merkle.js';

/** Runs one statement, and gives its rows. */
export async function ask(url, text, ...values) {
  const client = new pg.Client({ connectionString: url });
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

export async function ledgerOf(ownerUrl, member) {
  const { ledger } = JSON.parse(member.read('.remit/store.json'));
  return (await ask(ownerUrl, 'SELECT * FROM remit.ledgers WHERE name = $1', ledger))[0];
}

/** What `remit.apply` takes to append that event, with its link and the tree's new head right. */
export function forged({ size, frontier, last, time }, event) {
  const stamp = { index: Number(size), time: new Date(Number(time)).toISOString(), prev: last };
  const leaf = canonicalize({ operator: 'tester@alpha', machine: 'alpha', ...event, ...stamp });
  const tree = new Frontier(stamp.index, frontier);
  const hash = tree.appendRecord(leaf);
  return {
    rows: [[stamp.index, leaf, isControl(event), filedAs(event)]],
    head: [tree.size, tree.pack().toString('base64'), hash, Number(time)],
  };
}

/** Appends an event by writing to the tables, as only their owner can. */
export async function forge(ownerUrl, member, event) {
  const ledger = await ledgerOf(ownerUrl, member);
  const { rows, head } = forged(ledger, event);
  const append = `WITH added AS (INSERT INTO remit.records VALUES ($1, $2, $3, $4, $5))
    UPDATE remit.ledgers SET size = $6, frontier = decode($7, 'base64'), last = $8, time = $9 WHERE id = $1`;
  await ask(ownerUrl, append, ledger.id, ...rows[0], ...head);
}
