import { findEngagement } from '../../base/engagement.js';
import { printableJson } from '../../base/text.js';
import { serveConsole } from '../../console/server.js';
import { type Common, type GateFlags, numberFlag } from '../options.js';
import { EXIT, print, reportBug } from '../output.js';

export async function serve(
  flags: Common & GateFlags & { port: string; key?: string },
): Promise<number> {
  const { resolver, hosts, key } = flags;
  const options = {
    port: numberFlag('--port', flags.port, 65_535),
    resolver,
    hosts,
    key,
    reportBug,
  };
  await serveConsole(findEngagement(flags.engagement), options, (address) => {
    const interrupted = new Promise<void>((resolve) => {
      for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => resolve());
    });
    if (flags.json) print(printableJson(address));
    else
      print(
        `The console is at ${address.url}`,
        'Whoever has that link can stop, resume, approve and read the evidence. Ctrl-C ends the console, and nothing else.',
      );
    return interrupted;
  });
  return EXIT.yes;
}
