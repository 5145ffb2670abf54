import { findEngagement } from '../../base/engagement.js';
import { tokenFrom } from '../../base/listen.js';
import { printableJson } from '../../base/text.js';
import { stopAndReport, stopLines } from '../../casework/report/stop.js';
import { apiApp } from '../../doors/api/app.js';
import { describeApi } from '../../doors/api/openapi.js';
import { serveLocally } from '../../doors/local-guard.js';
import { statusOf } from '../../doors/status.js';
import { Toolbox } from '../../doors/toolbox/toolbox.js';
import { type Common, type GateFlags, numberFlag } from '../options.js';
import { EXIT, print, printJson, reportBug, tell } from '../output.js';
import { tellOfAlerts } from '../tell-of-alerts.js';

const VARIABLE = 'REMIT_API_TOKEN';

interface Flags extends Common, Pick<GateFlags, 'resolver' | 'hosts' | 'via'> {
  readonly port: string;
  readonly openapi?: boolean;
}

const urlAt = (port: number): string => `http://127.0.0.1:${port}`;

function announce(port: number, token: string, json: boolean | undefined): void {
  // A token that the operator chose outlives the run, so it stays out of logs.
  const shown = process.env[VARIABLE] === undefined ? token : null;
  if (json) print(printableJson({ url: urlAt(port), port, token: shown }));
  else
    print(
      `The API is at ${urlAt(port)}/v1/, and acts for an agent. Ctrl-C ends it.`,
      `Send the header "Authorization: Bearer ${shown ?? `$${VARIABLE}`}".`,
    );
}

export async function api(flags: Flags): Promise<number> {
  const port = numberFlag('--port', flags.port, 65_535);
  if (flags.openapi) {
    printJson(describeApi(urlAt(port)));
    return EXIT.yes;
  }
  const token = tokenFrom(VARIABLE);
  const { resolver, hosts, via } = flags;
  const engagement = findEngagement(flags.engagement);
  const toolbox = await Toolbox.open(engagement, {
    door: 'api',
    actor: 'agent',
    resolver,
    hosts,
    via,
  });
  const { gate } = toolbox;
  async function status(): Promise<object> {
    await gate.state.refresh();
    return statusOf(gate);
  }
  async function stop(why: string): Promise<object> {
    const report = await stopAndReport(engagement, why);
    tell(...stopLines(report));
    return report;
  }
  try {
    const { fetch } = apiApp({ toolbox, status, stop }, reportBug);
    const server = await serveLocally(gate, {
      service: 'api',
      port,
      token,
      fetch,
      onBug: reportBug,
    });
    const interrupted = new Promise((resolve) => {
      for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, resolve);
    });
    tellOfAlerts(toolbox.monitor);
    announce(server.port, token, flags.json);
    if (gate.state.closure) tell(`The gate is closed. ${gate.state.closure[1]}`);
    await interrupted;
    await server.close();
  } finally {
    await toolbox.close();
  }
  return EXIT.yes;
}
