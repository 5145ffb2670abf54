import * as current from '@modelcontextprotocol/client';
import * as currentStdio from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { onTestFinished } from 'vitest';

/** Each of these speaks only its own revision. */
const SDKS = {
  '2025-11-25': {
    client: (info) => new Client(info),
    callTool: (client, call, options) => client.callTool(call, undefined, options),
    Stdio: StdioClientTransport,
    Http: StreamableHTTPClientTransport,
  },
  '2026-07-28': {
    client: (info) =>
      new current.Client(info, { versionNegotiation: { mode: { pin: '2026-07-28' } } }),
    callTool: (client, call, options) => client.callTool(call, options),
    Stdio: currentStdio.StdioClientTransport,
    Http: current.StreamableHTTPClientTransport,
  },
};

/** The official client. Once it has listed the tools, it checks each result against its schema. */
async function connect(sdk, transport) {
  const client = sdk.client({ name: 'test', version: '1' });
  const errors = [];
  client.onerror = (error) => errors.push(error);
  await client.connect(transport);
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  async function call(name, input = {}, options = undefined) {
    const result = await sdk.callTool(client, { name, arguments: input }, options);
    return result.structuredContent ?? { error: result.content[0].text };
  }
  return { client, tools, errors, call };
}

export function overStdio({ command: [command, ...args], dns, work }, revision = '2025-11-25') {
  const sdk = SDKS[revision];
  const env = { PATH: `${process.env.PATH}:/usr/sbin:/sbin` };
  return connect(sdk, new sdk.Stdio({ command, args: [...args, 'mcp', ...dns], cwd: work, env }));
}

export async function overHttp(engagement, revision = '2025-11-25') {
  const sdk = SDKS[revision];
  const server = engagement.start(['mcp', '--port', '0', '--json', ...engagement.dns]);
  const end = () => server.child.kill('SIGTERM') && server.done;
  onTestFinished(end);
  const { url, port, token } = JSON.parse((await server.says(/^\{.*\}$/m))[0]);
  const requestInit = { headers: { Authorization: `Bearer ${token}` } };
  const transport = new sdk.Http(new URL(url), { requestInit });
  return { ...(await connect(sdk, transport)), url, port, token, end };
}
