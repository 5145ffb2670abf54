// Turns HTTP into calls of the routes. Who may call is settled before this, by `serveLocally`.
import { type Context, Hono } from 'hono';
import type { z } from 'zod';
import { InputError, messageOf } from '../../base/errors.js';
import { describeApi } from './openapi.js';
import { ROUTES, type Route, type Services } from './routes.js';
import { Id, MAX_INPUT, Wait } from './schemas.js';

const MAX_FAULTS = 5;
const MAX_FAULT = 200;
/** A body up to this size is read to its end, since many clients hear no answer until then. */
const MAX_SKIPPED = 8 * MAX_INPUT;

class TooLarge extends InputError {}

function checked<Schema extends z.ZodType>(schema: Schema, value: unknown, name: string) {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const faults = result.error.issues
    .slice(0, MAX_FAULTS)
    .map(({ path, message }) => `${path.join('.') || name}: ${message}`.slice(0, MAX_FAULT));
  throw new InputError(`${faults.join('. ')}. /v1/openapi.json describes each field.`);
}

async function jsonOf({ body, headers }: Request): Promise<unknown> {
  const tooLarge = new TooLarge('The body is over 4 MiB. Send only the part that matters.');
  if (Number(headers.get('content-length')) > MAX_SKIPPED) throw tooLarge;
  const chunks: Uint8Array[] = [];
  let length = 0;
  try {
    for await (const chunk of body?.values({ preventCancel: true }) ?? []) {
      length += chunk.length;
      if (length > MAX_SKIPPED) break;
      if (length <= MAX_INPUT) chunks.push(chunk);
    }
    if (length <= MAX_INPUT)
      return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)));
  } catch {
    throw new InputError('The body is not JSON in UTF-8. Send one JSON object.');
  }
  throw tooLarge;
}

async function bodyFor({ input, lenient }: Route, request: Request): Promise<unknown> {
  if (!input) return undefined;
  const reading = jsonOf(request).then((body) => checked(input, body, 'The body'));
  return lenient ? reading.catch(() => ({})) : reading;
}

async function answer(route: Route, services: Services, c: Context): Promise<Response> {
  const found = await route.answer({
    ...services,
    id: checked(Id, c.req.param('id') ?? 0, 'id'),
    wait: route.waits ? checked(Wait, c.req.query('wait'), 'wait') : 0,
    body: await bodyFor(route, c.req.raw),
    signal: c.req.raw.signal,
  });
  // This also leaves out whatever the description does not promise.
  return c.json(route.output.parse(found) as object);
}

export function apiApp(services: Services, onBug: (error: unknown) => void): Hono {
  const app = new Hono().use(async (c, next) => {
    await next();
    // The rest of the body may be unread, so this connection can carry nothing more.
    if (c.res.status === 413) c.header('Connection', 'close');
    c.header('Cache-Control', 'no-store');
    c.header('X-Content-Type-Options', 'nosniff');
  });
  app.get('/v1/openapi.json', (c) => c.json(describeApi(new URL(c.req.url).origin)));
  for (const route of ROUTES) {
    const [path, method] = [route.path.replace('{id}', ':id'), route.method.toUpperCase()];
    app.on(method, path, (c) => answer(route, services, c));
    app.all(path, (c) =>
      c.json({ error: `${route.path} takes ${method}.` }, 405, { Allow: method }),
    );
  }
  app.notFound((c) => c.json({ error: 'No such route. /v1/openapi.json lists them.' }, 404));
  return app.onError((error, c) => {
    const failure = { error: messageOf(error) };
    if (error instanceof TooLarge) return c.json(failure, 413);
    if (error instanceof InputError) return c.json(failure, 400);
    onBug(error);
    return c.json(failure, 500);
  });
}
