// What the gate says when the budget, or its own state, refuses a request.

export const gateSays = {
  leaseLapsed: "the database did not answer in time, and this gate's lease ran out",
  waitedTooLong: (seconds: number): string =>
    `This waited ${seconds} seconds for its turn within the rate limit. Slow the tool down.`,
  queueFull: (limit: number): string =>
    `${limit} requests are already waiting for their turn within the rate limit. Slow the tool down.`,
  abandoned:
    'The tool gave up while this waited for its turn within the rate limit. Slow the tool down.',
  leftInPause: 'The tool gave up while the engagement was paused.',
  requestCap: (limit: number): string =>
    `The ROE's cap of ${limit.toLocaleString('en')} requests has been reached. Only a signed amendment can raise it.`,
  closing: 'The gate closed before this had its turn.',
};
