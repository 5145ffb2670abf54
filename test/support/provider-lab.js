// A lab in which the providers' own names lead to scripted models.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { AGENT_PROGRAMS } from './agent-programs.js';
import { selfSigned } from './certificate.js';
import { startLab } from './lab.js';
import { jsonLines, must, scratch, start } from './run.js';

const NAMES = ['api.anthropic.com', 'api.openai.com', 'generativelanguage.googleapis.com'];
const [ADDRESS, PORT] = ['198.51.100.90', '9443'];
const SERVER = fileURLToPath(new URL('./scripted-providers.js', import.meta.url));
export const KEY = 'made-up-key-5f0c1e77b2';

export async function startProviderLab() {
  const [lab, folder, certificate] = [await startLab(), scratch(), selfSigned(...NAMES)];
  const write = (name, text) => writeFileSync(join(folder, name), text);
  const trusted = join(folder, 'trusted.pem');
  write('trusted.pem', certificate.cert);
  write('certificate.json', JSON.stringify(certificate));
  const server = start([...lab.beyond, process.execPath, SERVER, folder, PORT], { keepOpen: true });
  const redirect = `-t nat -A PREROUTING -d ${ADDRESS} -p tcp --dport 443 -j REDIRECT --to-port ${PORT}`;
  await must([...lab.beyond, 'iptables', ...redirect.split(' ')]);
  for (const name of NAMES) await lab.setName(name, [ADDRESS]);
  await server.says(/listening/);
  return {
    ...lab,
    /** A user whose home holds only `files`. Their commands run under `within`. */
    user(files = {}) {
      const home = scratch();
      for (const [name, text] of Object.entries(files)) {
        mkdirSync(dirname(join(home, name)), { recursive: true });
        writeFileSync(join(home, name), text);
      }
      const variables = {
        HOME: home,
        PATH: `${AGENT_PROGRAMS}:${dirname(process.execPath)}:/usr/bin:/bin:/usr/sbin:/sbin`,
        NODE_EXTRA_CA_CERTS: trusted,
        CODEX_CA_CERTIFICATE: trusted,
        ANTHROPIC_API_KEY: KEY,
        CODEX_API_KEY: KEY,
        GEMINI_API_KEY: KEY,
      };
      const settings = Object.entries(variables).map((entry) => entry.join('='));
      return { home, within: [...lab.within, 'env', '-i', ...settings] };
    },
    /** Has the model make these calls, and forgets what has arrived so far. */
    async script(calls) {
      write('calls.json', JSON.stringify(calls));
      write('asked.jsonl', '');
      await lab.seen();
    },
    asked: () => jsonLines(readFileSync(join(folder, 'asked.jsonl'), 'utf8')),
    stop() {
      server.child.stdin.end();
      lab.stop();
    },
  };
}
