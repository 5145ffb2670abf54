import { Agent, request } from 'node:http';

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Waits until `ready` gives something true, and gives that. */
export async function until(ready) {
  for (; ; await sleep(20)) {
    const value = await ready();
    if (value) return value;
  }
}

/** One GET through a proxy. Gives the status and Remit's refusal, or the error's code. */
export function getThrough(proxy, url, { agent = false, timeout, method } = {}) {
  return new Promise((resolve) => {
    const options = { host: '127.0.0.1', port: proxy.port, path: url, agent, timeout, method };
    const sent = request({ ...options, headers: { host: new URL(url).host } }, (response) => {
      const outcome = { status: response.statusCode, refusal: response.headers['remit-refusal'] };
      response.resume().on('close', () => resolve({ ...outcome, whole: response.complete }));
    });
    sent.on('timeout', () => sent.destroy()).on('error', ({ code }) => resolve({ error: code }));
    sent.end();
  });
}

/** Keeps `threads` requests going until `urlOf` gives nothing or Remit refuses. Gives the last outcome. */
export async function hammer(proxy, urlOf, { threads = 8, timeout, method } = {}) {
  const agent = new Agent({ keepAlive: true });
  let [count, last] = [0, {}];
  const thread = async () => {
    for (let url = urlOf(count++); url && !last.refusal; url = urlOf(count++)) {
      const outcome = await getThrough(proxy, url, { agent, timeout, method });
      if (!last.refusal) last = outcome;
    }
  };
  await Promise.all(Array.from({ length: threads }, thread));
  agent.destroy();
  return last;
}

/** The most of these times that fall within any span of this length. */
export function busiest(times, spanMs) {
  let [from, most] = [0, 0];
  times.forEach((time, at) => {
    while (time - times[from] >= spanMs) from++;
    most = Math.max(most, at - from + 1);
  });
  return most;
}
