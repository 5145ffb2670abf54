// Remit's MCP tools, for an agent in the sandbox. They need the ledger and its keys, so they run
// outside: each connection to a socket that only this sandbox is shown gets its own `remit mcp`.
import { spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';

const MAX_CLIENTS = 8;
const MAX_SAID = 4000;
const RELAY =
  "process.stdin.pipe(require('net').connect(process.argv[1])).on('close',process.exit).pipe(process.stdout)";

/** The command that joins its standard input and output to the socket in `folder`. */
export const relayTo = (folder: string) => ({
  command: process.execPath,
  args: ['-e', RELAY, `${folder}/socket`],
});

/** Gives the way to end it, which gives what the servers had to say. */
export function serveTools(
  folder: string,
  [program = '', ...args]: readonly string[],
  via = process.env.REMIT_VIA,
): () => Promise<string[]> {
  const running = new Map<Socket, Promise<unknown>>();
  let said = '';
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    if (running.size >= MAX_CLIENTS) return void socket.destroy();
    // A jump host's login stays out of the process list.
    const env = { ...process.env, REMIT_VIA: via };
    // In a session of its own, so that Ctrl-C is the agent's alone. It ends with its connection.
    const child = spawn(program, args, { stdio: [socket, socket, 'pipe'], detached: true, env });
    child.stderr.setEncoding('utf8').on('data', (text) => {
      said = (said + text).slice(0, MAX_SAID);
    });
    const ended = new Promise((resolve) => child.on('close', resolve).on('error', resolve));
    running.set(socket, ended);
    void ended.then(() => running.delete(socket.destroy()));
  });
  // A socket's path may have 107 bytes, and an engagement's may be longer.
  const opened = openSync(folder, 'r');
  server.listen(`/proc/self/fd/${opened}/socket`);
  return async () => {
    server.close();
    closeSync(opened);
    await Promise.all(running.values());
    return [...new Set(said.split('\n'))].flatMap((line) => line.replace(/^remit: /, '') || []);
  };
}
