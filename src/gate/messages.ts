// What the gate says when the budget, or its own state, refuses a request.
import { counted } from '../base/text.js';

export const gateSays = {
  leaseLapsed: "the database did not answer in time, and this gate's lease ran out",
  waitedTooLong: (seconds: number): string =>
    `This waited ${seconds} seconds for its turn within the rate limit. Slow the tool down.`,
  queueFull: (limit: number): string =>
    `${limit} requests are already waiting for their turn within the rate limit. Slow the tool down.`,
  abandoned:
    'The tool gave up while this waited for its turn within the rate limit. Slow the tool down.',
  full: (host: string, count: number): string =>
    `${host} has left ${counted(count, 'request')} unanswered, and may be sent no more at once, so others wait. If those are long polls, have the ROE's rate.concurrency raised.`,
  leftInPause: 'The tool gave up while the engagement was paused.',
  requestCap: (limit: number): string =>
    `The ROE's cap of ${limit.toLocaleString('en')} requests has been reached. Only a signed amendment can raise it.`,
  closing: 'The gate closed before this had its turn.',
};
