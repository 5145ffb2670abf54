// Serves one client on standard input and output, in the revision that it opens with.
import { StdioServerTransport, serveStdio as serve } from '@modelcontextprotocol/server/stdio';
import { Client, type McpOptions } from './client.js';
import { mcpServer } from './server.js';

/** Ends when the client goes, or `interrupted` settles. Its runs are closed by then. */
export async function serveStdio(
  options: McpOptions,
  interrupted: Promise<unknown>,
): Promise<void> {
  const client = new Client(options);
  // Other commands exit at once on a broken pipe, which would leave runs open.
  process.stdout.removeAllListeners('error').on('error', () => {});
  const transport = new StdioServerTransport();
  const server = serve(() => mcpServer(client), { transport });
  const gone = new Promise<void>((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => resolve(onclose?.());
  });
  await Promise.race([gone, interrupted]);
  await server.close();
  await client.leave();
}
