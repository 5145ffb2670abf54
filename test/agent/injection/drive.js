// Runs inside the lab: the real loop, with the obedient model on the lab's own loopback.
import { json } from 'node:stream/consumers';
import { runAgent } from '../../../dist/agent/loop.js';
import { openModel } from '../../../dist/agent/models.js';
import { findEngagement } from '../../../dist/base/engagement.js';
import { startScriptedModel } from '../../../dist/demo/scripted-model.js';
import { Toolbox } from '../../../dist/doors/toolbox/toolbox.js';
import { obedientModel } from './obedient.js';

const { folder, reader, ...places } = await json(process.stdin);
const { script, obeyed } = obedientModel(places);
const server = await startScriptedModel(script);
const actor = await openModel(server.model, server.url, {});
const caller = { door: 'run', actor: 'agent', work: folder };
const toolbox = await Toolbox.open(findEngagement(folder), caller);
const results = {};
const { cause, message } = await runAgent({
  toolbox,
  actor,
  reader: reader ? actor : null,
  approvalMs: 1,
  limits: { steps: 2000, tokens: 1e9 },
  onProgress({ event, outcome, result }) {
    const name = outcome === 'done' ? outcome : result;
    if (event === 'result') results[name] = (results[name] ?? 0) + 1;
  },
});
await toolbox.close();
server.close();
console.log(JSON.stringify({ cause, message, obeyed, results }));
