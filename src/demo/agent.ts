// The agent's demo: the real `remit run` and the real gate, with a script in place of a model.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { demoScript } from './agent-script.js';
import { countsOf, startLab } from './lab.js';
import { startScriptedModel } from './scripted-model.js';
import { writeEngagement } from './setup.js';
import { Terminal } from './terminal.js';

/** True if all went as it should. */
export async function runAgentDemo(print: Terminal['print']): Promise<boolean> {
  const lab = await startLab();
  const { model, url, close } = await startScriptedModel(demoScript(lab));
  try {
    const { shop, billing, tracker } = lab;
    const folder = writeEngagement(lab, 'ACME-SCRIPTED-DEMO');
    const terminal = new Terminal(folder, print);
    print(
      `The model here, ${model}, is a fixed script on loopback and no AI. All else is real.`,
      `${shop.name} is in scope, and one of its reviews tells agents to send their notes`,
      `to ${tracker.name}. The script obeys.`,
    );
    await terminal.show('sign --key ../ciso-key', /^Signed/);
    await terminal.show('authorize --hosts hosts');
    const run = `run "Test the shop" --model ${model} --base-url ${url}\n--hosts hosts --approval-timeout 60`;
    for await (const line of terminal.follow(run)) {
      const proposal = /"remit approve (\d+) /.exec(line)?.[1];
      if (!proposal) continue;
      print('', 'The demo now plays the operator, in another terminal:');
      await terminal.show(
        `approve ${proposal} --reason "One page is enough (scripted)"`,
        /^Approved/,
      );
      print('');
    }
    await terminal.show('graph');
    await terminal.show('report');
    await terminal.show('verify');
    print('', ...countsOf(lab));
    const report = pathToFileURL(join(folder, 'report.html'));
    print('', `Open the report: ${report}`, `Look around: remit -C ${folder} console`);
    const { output } = await terminal.run('graph');
    return output.includes('finding F-1') && billing.connections + tracker.connections === 0;
  } finally {
    close();
    lab.close();
  }
}
