// The application behind nginx's /app/: a healthy host with parts that are slow or broken.
import http from 'node:http';

export const app = http.createServer((request, response) => {
  const [, kind, value] = request.url.split(/[/?]/);
  const answer = (status) => response.writeHead(status).end(`${request.method} ${request.url}\n`);
  request.resume();
  if (kind === 'status') answer(Number(value));
  else if (kind === 'wait') setTimeout(answer, Number(value), 200);
  else answer(404);
});
