import { findEngagement } from '../../base/engagement.js';
import { InputError } from '../../base/errors.js';
import { tokenFrom } from '../../base/listen.js';
import { printableJson } from '../../base/text.js';
import { describeDecision } from '../../casework/report/log.js';
import { Certificates } from '../../doors/proxy/certificates.js';
import { startProxy } from '../../doors/proxy/server.js';
import type { Gate } from '../../gate/gate.js';
import { openDoor } from '../open-door.js';
import { type Common, type GateFlags, numberFlag } from '../options.js';
import { EXIT, print, reportBug, tell } from '../output.js';

const MAX_HOSTS_SHOWN = 1000;
const TELL_INCOMPLETE_MS = 3000;
const VARIABLE = 'REMIT_PROXY_TOKEN';

export async function proxy(flags: Common & GateFlags & { port: string }): Promise<number> {
  const wanted = numberFlag('--port', flags.port, 65_535);
  const token = tokenFrom(VARIABLE);
  const engagement = findEngagement(flags.engagement);
  const door = await openDoor(engagement, 'proxy', flags);
  if (!door) return EXIT.no;
  const { network } = door;
  let status: number = EXIT.usage;
  try {
    const certificates = await Certificates.open(engagement);
    const server = await startProxy(
      { network, certificates, passthrough: flags.passthrough ?? false },
      wanted,
      reportBug,
      { token, onRefused },
    );
    const { via } = network.gate.state.caller;
    if (via?.port === server.port && ['127.0.0.1', 'localhost'].includes(via.host)) {
      await server.close();
      throw new InputError(`The jump host ${via.name} is this very proxy. Choose another --port.`);
    }
    const interrupted = new Promise((resolve) => {
      for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, resolve);
    });
    const ca = await certificates.publish(engagement);
    const login = server.needsToken ? `remit:${encodeURIComponent(token)}@` : '';
    const url = `http://${login}127.0.0.1:${server.port}`;
    if (flags.json) print(printableJson({ url, port: server.port, ca }));
    else {
      print(
        `Listening on ${url} (HTTP, CONNECT and SOCKS5). Ctrl-C ends it.`,
        ...(login
          ? [`Each tool needs that user name and password. Set ${VARIABLE} to keep one password.`]
          : []),
        flags.passthrough
          ? 'Connections are left unopened.'
          : `For HTTPS, have the tool trust ${ca}`,
      );
    }
    narrate(network.gate);
    const telling = setInterval(async () => tell(...(await door.incomplete())), TELL_INCOMPLETE_MS);
    await interrupted;
    clearInterval(telling);
    await server.close();
    status = EXIT.yes;
  } finally {
    tell(...(await door.close(status)), ...door.kept.lines());
  }
  return status;
}

const onRefused = (uid: number | null): void =>
  tell(
    `Refused a connection${uid === null ? '' : ` from user ${uid}`} that did not give the proxy's password. To let it in, start the proxy with ${VARIABLE} set, and give it that password.`,
  );

/** Browsers do not show the answer to a refused CONNECT, so each host's first refusal is shown here. */
function narrate(gate: Gate): void {
  const shown = new Set<string>();
  gate.state.events.on('outcome', ({ event }) => {
    if (
      !event ||
      event.reason === 'ok' ||
      shown.size >= MAX_HOSTS_SHOWN ||
      shown.has(`${event.host} ${event.reason}`)
    )
      return;
    shown.add(`${event.host} ${event.reason}`);
    tell(describeDecision(event));
  });
  let last: string | undefined;
  gate.state.events.on('change', () => {
    const now = gate.state.closure?.[1];
    if (now !== last)
      tell(now === undefined ? 'The gate is open again.' : `The gate is closed. ${now}`);
    last = now;
  });
}
