// What the page asks for. Each control calls the function that its command calls.
import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { z } from 'zod';
import { authorize } from '../authoring/authorize/authorize.js';
import { InputError } from '../base/errors.js';
import { printable } from '../base/text.js';
import { gravestFirst, readFindings } from '../casework/evidence/finding.js';
import { secondsIn } from '../control/approvals/approvals.js';
import { liftHalt, pause } from '../control/controls.js';
import { recordNotified } from '../control/stop.js';
import type { ResolverOptions } from '../gate/network/resolver.js';
import { Resolver } from '../gate/network/resolver.js';
import { withLedger } from '../ledger/open.js';
import { inOneLine } from '../policy/roe/diagnostic.js';
import { answerEach } from './approvals.js';
import { FindingForm, saveFinding } from './findings.js';
import { readItem } from './item.js';
import type { Previews } from './preview.js';
import { askScope } from './scope-question.js';
import { Query, search } from './search.js';
import type { Watch } from './watch.js';

const MAX_BODY = [64 * 1024, 'That is over 64 KB. Write something shorter.'] as const;
/** Base64 makes a picture a third longer. */
const MAX_FINDING = [41e6, 'The pictures are over 30 MB. Add fewer at a time.'] as const;

/** Lines and tabs stay. Other control characters, and those that reorder a line, are spelt out. */
export function reply(c: Context, value: object, status: ContentfulStatusCode = 200): Response {
  const text = JSON.stringify(value, (_, each: unknown) =>
    typeof each === 'string' ? each.replace(/[^\n\t]+/g, printable) : each,
  );
  return c.body(text, status, { 'Content-Type': 'application/json' });
}

async function bodyOf<Shape extends z.ZodRawShape>(c: Context, shape: Shape) {
  const parsed = z.object(shape).safeParse(await c.req.json().catch(() => undefined));
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(
    ({ path, message }) => `${path.join('.') || 'The JSON body'}: ${message}.`,
  );
  throw new InputError(faults.join(' '));
}

const reason = z
  .string()
  .optional()
  .transform((text) => text?.trim().toWellFormed() || 'no reason given');

export interface ApiOptions extends ResolverOptions {
  /** The OpenSSH key of an approver whom the ROE names. */
  readonly key?: string | undefined;
}

export function api(watch: Watch, previews: Previews, { resolver, hosts, key }: ApiOptions): Hono {
  const { gate, ledger } = watch;
  const { engagement } = gate.state;
  const app = new Hono();
  const post = <Shape extends z.ZodRawShape>(
    path: string,
    shape: Shape,
    answer: (body: z.output<z.ZodObject<Shape>>) => Promise<object>,
  ): void => {
    app.post(path, async (c) => reply(c, await answer(await bodyOf(c, shape))));
  };
  app.use((c, next) => {
    const [maxSize, error] = c.req.path === '/api/finding' ? MAX_FINDING : MAX_BODY;
    return bodyLimit({ maxSize, onError: () => reply(c, { error }, 413) })(c, next);
  });

  app.get('/state', async (c) => reply(c, await watch.state()));
  app.get('/graph', async (c) => reply(c, await watch.graph()));
  post('/search', Query.shape, (query) => search(watch, query));
  post('/item', { id: z.int().min(0), reveal: z.boolean().default(false) }, ({ id, reveal }) =>
    withLedger(engagement, (ledger) => readItem(ledger, id, reveal)),
  );
  // These go into a form and come back, so nothing in them is spelt out.
  app.post('/findings', async (c) =>
    c.json((await withLedger(engagement, readFindings)).sort(gravestFirst)),
  );
  post('/finding', FindingForm.shape, (form) => saveFinding(engagement, form));
  post('/preview', {}, () => previews.make(engagement));
  post('/check', { target: z.string() }, ({ target }) => askScope(gate, target.trim()));

  post(
    '/answer',
    {
      proposals: z.array(z.object({ id: z.int(), digest: z.string() })).min(1),
      verdict: z.enum(['approved', 'rejected']),
      reason: z.string(),
      passphrase: z.string().default(''),
      only: z.string().default(''),
      for: z.string().trim().default(''),
    },
    ({ proposals, verdict, reason: why, passphrase, only, for: length }) =>
      answerEach(engagement, proposals, verdict, {
        why: why.toWellFormed(),
        only: only.toWellFormed().match(/[^\s,]+/g) ?? [],
        seconds: length ? secondsIn(length) : undefined,
        passphrase,
        key,
      }),
  );

  post('/stop', { reason }, (body) => watch.stop(body.reason));
  post(
    '/notified',
    { reason: z.string().trim().min(1, 'say who was told, and how') },
    async (body) => {
      const { stop } = await recordNotified(engagement, body.reason.toWellFormed());
      return { stop: stop.index };
    },
  );
  post('/pause', { reason }, async (body) => ({ record: await pause(engagement, body.reason) }));
  post('/dismiss', { through: z.int().min(0), reason }, async ({ through, reason: why }) => {
    const row = await ledger.nextOfType('alert', through);
    if (row?.index !== through) throw new InputError(`Record ${through} is not an alert.`);
    const event = { type: 'dismissal', through, why } as const;
    return { record: await withLedger(engagement, (ledger) => ledger.record(event)) };
  });
  post('/lift', { host: z.string(), reason }, (body) =>
    liftHalt(engagement, body.host, body.reason),
  );
  post('/resume', { reason, lifts: z.int() }, async (body) => {
    await gate.state.refresh();
    const { controlState } = gate.state.snapshot;
    if ((controlState.stops.at(-1) ?? controlState.pause)?.index !== body.lifts) {
      throw new InputError('Someone has stopped, paused or resumed since. Close this, and look.');
    }
    const { record } = await authorize(engagement, {
      resolver: new Resolver({ resolver, hosts }),
      resume: body.reason,
    });
    if (record.authorized) return { record: record.ledger_index };
    throw new InputError(`Not resumed. ${record.errors.slice(0, 3).map(inOneLine).join(' ')}`);
  });
  return app;
}
