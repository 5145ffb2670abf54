import type { Stage } from '../../policy/scope/request.js';

export const NOUNS: Record<Stage, string> = {
  request: 'request',
  connect: 'connection',
  passthrough: 'unopened connection',
  stream: 'non-HTTP stream',
  callback: 'callback',
  lookup: 'lookup',
  datagram: 'UDP or ICMP flow',
  ask: 'question',
};
