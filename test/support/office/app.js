// The application behind nginx's /app/: a healthy host with parts that are slow or broken, and
// a webhook.
import http from 'node:http';
import net from 'node:net';

/** Connects to a port of whoever asked, from the address that was asked. */
function callBack({ headers }, port) {
  const ends = { host: headers['x-client'], port, localAddress: headers['x-server'] };
  return net
    .connect(ends)
    .end('calling back\n')
    .resume()
    .on('error', () => {});
}

export const app = http.createServer((request, response) => {
  const [, kind, value] = request.url.split(/[/?]/);
  const answer = (status) => response.writeHead(status).end(`${request.method} ${request.url}\n`);
  request.resume();
  if (kind === 'status') answer(Number(value));
  else if (kind === 'wait') setTimeout(answer, Number(value), 200);
  else if (kind === 'call') callBack(request, Number(value)).on('close', () => answer(200));
  else answer(404);
});
