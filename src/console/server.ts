import { accessSync, constants, readFileSync } from 'node:fs';
import { Hono } from 'hono';
import type { Engagement } from '../base/engagement.js';
import { InputError, messageOf } from '../base/errors.js';
import { newToken } from '../base/listen.js';
import { serveLocally } from '../doors/local-guard.js';
import { Gate } from '../gate/gate.js';
import { Resolver } from '../gate/network/resolver.js';
import { withReader } from '../ledger/open.js';
import { type ApiOptions, api, reply } from './api.js';
import { HEADERS } from './headers.js';
import { PREVIEW_PATH, Previews } from './preview.js';
import { Visits } from './visits.js';
import { Watch } from './watch.js';

export interface ConsoleOptions extends ApiOptions {
  readonly port: number;
  readonly reportBug: (error: unknown) => void;
}

export interface ConsoleAddress {
  /** The token is in the fragment, which a browser sends to nobody. */
  readonly url: string;
  readonly port: number;
  readonly token: string;
}

const FILES = [
  ['/', 'index.html', 'text/html'],
  ['/main.js', 'main.js', 'text/javascript'],
  ['/main.css', 'main.css', 'text/css'],
  ['/icon.svg', 'icon.svg', 'image/svg+xml'],
] as const;

function site(watch: Watch, visits: Visits, options: ConsoleOptions) {
  const app = new Hono<{ Bindings: { address: string } }>();
  for (const [path, file, type] of FILES) {
    const text = readFileSync(new URL(`page/${file}`, import.meta.url), 'utf8');
    app.get(path, (c) => c.body(text, 200, { 'Content-Type': `${type}; charset=utf-8` }));
  }
  const previews = new Previews();
  app.get(PREVIEW_PATH, (c) => previews.take(c.req.query('ticket')));
  app.use('/api/*', async (c, next) => {
    const recorded = visits.admitted(c.env.address);
    // Nothing may hold up a stop.
    if (c.req.path !== '/api/stop') await recorded;
    await next();
  });
  app.route('/api', api(watch, previews, options));
  return app.onError((error, c) => {
    if (error instanceof InputError) return reply(c, { error: error.message }, 400);
    options.reportBug(error);
    return reply(c, { error: messageOf(error) }, 500);
  });
}

/** Serves the console until `whileOpen` ends. Its port is on record before anyone is told of it. */
export function serveConsole(
  engagement: Engagement,
  options: ConsoleOptions,
  whileOpen: (address: ConsoleAddress) => Promise<void>,
): Promise<void> {
  // A bad flag is refused now, and not at the first resume or approval.
  new Resolver(options);
  if (options.key !== undefined) accessSync(options.key, constants.R_OK);
  return withReader(engagement, async (ledger) => {
    const gate = await Gate.open(engagement, { door: 'check' });
    const watch = new Watch(gate, ledger);
    const visits = new Visits(gate);
    try {
      const [app, token] = [site(watch, visits, options), newToken()];
      const { port, close } = await serveLocally(gate, {
        service: 'console',
        port: options.port,
        token,
        open: [...FILES.map(([path]) => path), PREVIEW_PATH],
        headers: HEADERS,
        fetch: (request, address) => app.fetch(request, { address }),
        onRefused: (address) => visits.refused(address),
        onBug: options.reportBug,
      });
      watch.start();
      await whileOpen({ url: `http://127.0.0.1:${port}/#token=${token}`, port, token }).finally(
        close,
      );
    } finally {
      await visits.end();
      await watch.end();
      await gate.close();
    }
  });
}
