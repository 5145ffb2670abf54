// An HTTP/2 exchange with secrets. An answer needs no length here, so it always passes as it arrives.
import type { ServerHttp2Stream } from 'node:http2';
import { canDecode, codingsIn, decoded } from '../../base/content-encoding.js';
import type { BodyTap } from './capture-body.js';
import { type Fields, valueIn } from './http2-fields.js';
import type { Rewrite } from './http2-flow.js';
import { BODY_PACE, MAX_GATHERED } from './limits.js';
import { gather } from './secret-http1.js';
import type { Swap } from './secret-swap.js';

interface Swapped {
  readonly fields: Fields;
  readonly rewrite?: Rewrite;
}

/** A copy of the body, which stays to be read. Null if the tool does not send it in good time. */
function peek(tool: ServerHttp2Stream, length: number): Promise<Buffer | null> {
  return new Promise((resolve) => {
    const done = (body: Buffer | null): void => {
      clearTimeout(timer);
      tool.off('readable', look).off('close', giveUp);
      // Node takes a tick to notice that nobody waits for `readable`, and will not flow until then.
      setImmediate(resolve, body);
    };
    const giveUp = (): void => done(null);
    const look = (): void => {
      const body: Buffer | null = tool.read(length);
      if (!body) return;
      tool.unshift(body);
      done(body.length === length ? body : null);
    };
    const timer = setTimeout(
      giveUp,
      BODY_PACE.behindMs + (length * 1000) / BODY_PACE.bytesPerSecond,
    );
    tool.on('readable', look).once('close', giveUp);
  });
}

/** The request as the target is sent it. Null if its body did not come. */
export async function swapStream(
  swap: Swap,
  tool: ServerHttp2Stream,
  written: Fields,
): Promise<Swapped | null> {
  const fields: Fields = written.flatMap(([name, value]) => {
    const sent = name === ':path' ? swap.target(value) : swap.header(name, value);
    return sent === null ? [] : [[name, sent] as const];
  });
  const putIn = !tool.endAfterHeaders && swap.body(valueIn(written, 'content-type'));
  const length = Number(valueIn(written, 'content-length') ?? Number.NaN);
  if (!putIn || length === 0 || length > MAX_GATHERED) return { fields };
  const rewrite: Rewrite = (body) => putIn.stream(body);
  if (Number.isNaN(length)) return { fields, rewrite };
  const body = await peek(tool, length);
  if (!body) return null;
  const stated = String(putIn.bytes(body).length);
  return {
    fields: fields.map(([name, value]) => [name, name === 'content-length' ? stated : value]),
    rewrite,
  };
}

/** A head or trailers, with secrets taken out. */
export const swapFields = ({ out }: Swap, fields: Fields): Fields =>
  fields.map(([name, value]) => [out.orWithheld(name).toLowerCase(), out.orWithheld(value)]);

/** For an answer that has a body. A compressed one is passed on decoded, and `tap` sees it so. */
export function swapAnswer(swap: Swap, head: Fields, tap: BodyTap | undefined): Swapped {
  const codings = codingsIn(
    head.flatMap(([name, value]) => (name === 'content-encoding' ? value : [])),
  );
  const decodes = canDecode(codings);
  const stale = ['content-length', decodes && 'content-encoding'];
  return {
    fields: head.filter(([name]) => !stale.includes(name)),
    async *rewrite(body) {
      const plain = decodes ? decoded(body, codings) : body;
      const learns = swap.awaits(valueIn(head, 'content-type'));
      const [source, whole] = learns ? await gather(plain) : [plain];
      if (whole) await swap.learn('', whole);
      for await (const piece of swap.out.stream(source)) {
        tap?.add(piece);
        yield piece;
      }
    },
  };
}
