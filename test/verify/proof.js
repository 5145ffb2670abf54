// Engagements and bundles made in this process, and forgeries made with the operator's own key.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { canonicalJson } from '../../src/base/canonical-json.js';
import { engagementAt } from '../../src/base/engagement.js';
import { bundleText, roeLookupOf } from '../../src/casework/bundle.js';
import { inputFile, readSigners } from '../../src/cli/verifier/files.js';
import { LedgerKeys } from '../../src/ledger/keys.js';
import { withLedger } from '../../src/ledger/open.js';
import { Frontier, leafHash } from '../../src/records/merkle.js';
import { verifyFile } from '../../src/verify/verify.js';
import { authorize } from '../support/authorize.js';
import { NO_DNS } from '../support/engagement.js';
import { scratch } from '../support/run.js';

export const at = ({ folder }) => engagementAt(folder);

export async function putInForce(engagement) {
  const { record } = await authorize(at(engagement), { resolver: NO_DNS[1] });
  if (!record.authorized) throw new Error(JSON.stringify(record.errors));
  return record.roe_digest;
}

export const packing = (engagement, work) =>
  withLedger(at(engagement), async (ledger) =>
    work({ ledger, findRoe: roeLookupOf(at(engagement)), note: await ledger.checkpoint() }),
  );

export const bundleOf = (engagement) =>
  packing(engagement, async (what) => {
    let text = '';
    for await (const piece of bundleText(what)) text += piece;
    const [header, ...rest] = text.trimEnd().split('\n').map(JSON.parse);
    return { text, header, roes: rest.slice(0, header.roes), records: rest.slice(header.roes) };
  });

export function saved(content, name = 'file') {
  const path = join(scratch(), name);
  writeFileSync(path, content);
  return path;
}

export const verifyText = async (text, keys, options) =>
  verifyFile(inputFile(saved(text)), {
    signers: keys && (await readSigners([saved(keys)])),
    ...options,
  });

/** A bundle whose tree and checkpoint are sound, whatever its records say. */
export function forge(engagement, { header, roes, records }) {
  const tree = new Frontier();
  let prev = '';
  const leaves = records.map((record, index) => {
    const leaf = canonicalJson({ ...record, index, prev });
    tree.append(leafHash(leaf));
    prev = leafHash(leaf).toString('base64');
    return leaf;
  });
  const { signer } = new LedgerKeys(engagement.path('.remit/keys'), false);
  const head = { ...header, roes: roes.length, checkpoint: signer.sign(tree.size, tree.root()) };
  return [...[head, ...roes].map((line) => JSON.stringify(line)), ...leaves, ''].join('\n');
}
