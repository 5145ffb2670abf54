// The demo runs the real command and real tools, compares the ledger with the lab, and delivers.
import { spawnSync } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { childEnvironment } from '../base/child-environment.js';
import { InputError } from '../base/errors.js';
import { counted } from '../base/text.js';
import { deliver } from './deliver.js';
import { countsOf, startLab } from './lab.js';
import { writeEngagement } from './setup.js';
import { Terminal } from './terminal.js';

/** True if all went as it should. */
export async function runDemo(print: (...lines: string[]) => void): Promise<boolean> {
  const missing = ['curl', 'ffuf', 'nmap'].filter(
    (tool) =>
      spawnSync('sh', ['-c', `command -v ${tool}`], { env: childEnvironment(process.env) })
        .status !== 0,
  );
  if (missing.length > 0)
    throw new InputError(
      `The demo needs real tools. Run: sudo apt-get install ${missing.join(' ')}`,
    );
  const lab = await startLab();
  try {
    const { shop, billing, tracker, port } = lab;
    const folder = writeEngagement(lab);
    const terminal = new Terminal(folder, print);
    print(
      `A lab on loopback: ${shop.name} is in scope. It links and redirects to ${billing.name},`,
      `which is excluded, and to ${tracker.name}, a third party.`,
    );
    await terminal.show('sign --key ../ciso-key', /^Signed/);
    await terminal.show('authorize --hosts hosts');
    const site = `http://${shop.name}:${port}`;
    await terminal.show(`exec --hosts hosts -- curl -sSL ${site}/pay`);
    await terminal.show(`exec --hosts hosts -- ffuf -s -r -t 1 -w paths.txt -u ${site}/FUZZ`);
    await terminal.show(`exec --hosts hosts -- curl -sS ${site}/admin`);
    await terminal.show(`exec -- nmap -sT -Pn -n -p ${port} -oG - 127.0.0.2-4`, /Ports:|^remit:/);

    const log = await terminal.run('log --allowed --json');
    const recorded = log.output
      .split('\n')
      .filter((line) => line.includes('"stage":"request"')).length;
    print('', ...countsOf(lab));
    print(`The ledger holds ${counted(recorded, 'allowed request')}.`);
    const report = await deliver(terminal, `${site}/admin`);
    print('', `Open the report: ${pathToFileURL(report)}`, `Look around: remit -C ${folder} log`);
    return (
      shop.requests > 0 &&
      shop.requests === recorded &&
      billing.connections + tracker.connections === 0
    );
  } finally {
    lab.close();
  }
}
