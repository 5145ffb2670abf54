// Sends one datagram to each place through a gate of its own, and prints what came of each:
// node flow-client.js FOLDER PLACE…
import { engagementAt } from '../../dist/base/engagement.js';
import { Gate } from '../../dist/gate/gate.js';
import { isFlow } from '../../dist/gate/network/flow.js';
import { Network } from '../../dist/gate/network/network.js';
import { Resolver } from '../../dist/gate/network/resolver.js';
import { parseTarget } from '../../dist/policy/scope/target.js';

const [folder, ...places] = process.argv.slice(2);
const gate = await Gate.open(engagementAt(folder), { door: 'library' });
const network = new Network(gate, new Resolver({ resolver: '127.0.0.1:9' }));
gate.state.events.on('incomplete', ({ message }) => console.error(message));

for (const place of places) {
  const first = Buffer.from(`${place.startsWith('[') ? '80' : '08'}0000001234000761626364`, 'hex');
  const flow = await network.openFlow({ target: parseTarget(place) }, { first, source: 'one' });
  const outcome = await new Promise((settle) => {
    if (!isFlow(flow)) return settle(flow.reason);
    flow.on('reply', (bytes, { ttl }) => settle(`${bytes.toString('hex')} ttl ${ttl}`));
    flow.on('failure', ({ failed }, about) => settle(about.equals(first) && failed));
    flow.send(first);
  });
  console.log(outcome);
}
await network.close();
await gate.close();
