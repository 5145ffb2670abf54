import { createRequire } from 'node:module';
import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { tokenFrom } from '../../base/listen.js';
import { printableJson } from '../../base/text.js';
import { Coverage } from '../../casework/report/coverage.js';
import type { McpOptions } from '../../doors/mcp/client.js';
import { workFolder } from '../../doors/sandbox/workspace.js';
import { statusOf } from '../../doors/status.js';
import { Gate } from '../../gate/gate.js';
import { jumpHostOf } from '../../gate/network/jump-host.js';
import { Resolver, type ResolverOptions } from '../../gate/network/resolver.js';
import { withReader } from '../../ledger/open.js';
import { type Common, numberFlag } from '../options.js';
import { EXIT, print, reportBug, tell } from '../output.js';

interface Flags extends Common, ResolverOptions {
  readonly port?: string;
  readonly work?: string;
  readonly via?: string;
}

const TOKEN = 'REMIT_MCP_TOKEN';

function optionsOf({ engagement: named, work, resolver, hosts, via }: Flags): McpOptions {
  const engagement = findEngagement(named);
  // A bad flag is refused now, and not at the first call.
  new Resolver({ resolver, hosts });
  jumpHostOf(via);
  if (work !== undefined) workFolder(engagement, work);
  return {
    engagement,
    work,
    resolver,
    hosts,
    via,
    version: createRequire(import.meta.url)('../../../package.json').version,
    status: statusOf,
    statuses: async () => (await withReader(engagement, Coverage.of)).statuses(),
    onBug: reportBug,
  };
}

async function overHttp(gate: Gate, options: McpOptions, flags: Flags, until: Promise<unknown>) {
  const { serveLocally } = await import('../../doors/local-guard.js');
  const { MCP_PATH, Sessions } = await import('../../doors/mcp/http.js');
  const token = tokenFrom(TOKEN);
  const sessions = new Sessions(options);
  const { port, close } = await serveLocally(gate, {
    service: 'mcp',
    port: numberFlag('--port', flags.port ?? '', 65_535),
    token,
    fetch: (request) => sessions.answer(request),
    onBug: reportBug,
  });
  const url = `http://127.0.0.1:${port}${MCP_PATH}`;
  const chosen = process.env[TOKEN] !== undefined;
  if (flags.json) print(printableJson({ url, port, token: chosen ? null : token }));
  else
    print(
      `Listening on ${url}. Ctrl-C ends it.`,
      `Have the client send "Authorization: Bearer ${chosen ? `$${TOKEN}` : token}".`,
    );
  await until;
  await close();
  await sessions.close();
}

export async function mcp(flags: Flags): Promise<number> {
  if (flags.json && flags.port === undefined)
    throw new InputError('--json goes with --port. Without it, the output is the protocol itself.');
  const options = optionsOf(flags);
  const interrupted = new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, resolve);
  });
  const gate = await Gate.open(options.engagement, { door: 'mcp', actor: 'agent' });
  try {
    if (gate.state.closure)
      tell(`The gate is closed [${gate.state.closure[0]}]. ${gate.state.closure[1]}`);
    if (flags.port !== undefined) await overHttp(gate, options, flags, interrupted);
    else {
      if (process.stdin.isTTY)
        tell(
          'Waiting for an MCP client on standard input. To configure one, run "remit setup CLIENT".',
        );
      await (await import('../../doors/mcp/stdio.js')).serveStdio(options, interrupted);
    }
  } finally {
    await gate.close();
  }
  return EXIT.yes;
}
