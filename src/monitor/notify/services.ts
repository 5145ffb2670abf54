// The body that each service takes, and how it says that it took one. Text stays text in all of them.
import type { FORMATS } from '../../ledger/outbox/channels.js';
import { clip, type fieldsOf } from './message.js';

type Fields = ReturnType<typeof fieldsOf>;

export interface Service {
  body(fields: Fields, url: URL): object;
  /** Turns the channel's URL into the one to post to. */
  address?(url: URL): void;
  /** The status that a reply of 2xx really stands for, or null if it confirms nothing. */
  verdict?(status: number, reply: string): number | null;
}

function lineOf({ severity, text, next_step: step, checkpoint }: Fields, length: number): string {
  const whole = checkpoint ? `\n${checkpoint.trimEnd()}` : '';
  const line = `${severity ? `[${severity}] ` : ''}${text}${step ? `\n${step}` : ''}`;
  return clip(line, length - whole.length) + whole;
}

/** https://api.slack.com/docs/message-formatting */
const slack: Service = {
  body(fields) {
    // A block takes 3,000 characters, and escaping can make five of one.
    const text = lineOf(fields, 600)
      .replaceAll('&', '&amp;')
      .replaceAll('<', '&lt;')
      .replaceAll('>', '&gt;');
    return {
      text,
      // Slack makes no links, mentions or markup of plain_text.
      blocks: [{ type: 'section', text: { type: 'plain_text', text, emoji: false } }],
      mrkdwn: false,
      unfurl_links: false,
      unfurl_media: false,
    };
  },
};

/** https://learn.microsoft.com/microsoftteams/platform/webhooks-and-connectors/how-to/connectors-using */
const teams: Service = {
  body(fields) {
    // A message takes 28 KB. A TextRun, unlike a TextBlock, is not read as Markdown.
    // Each line is a block of its own, and a checkpoint must stay in one piece.
    const checkpoint = fields.checkpoint?.replace(/\n+/g, ' ');
    const body = lineOf({ ...fields, ...(checkpoint && { checkpoint }) }, 2000)
      .split('\n')
      .map((text) => ({ type: 'RichTextBlock', inlines: [{ type: 'TextRun', text }] }));
    const $schema = 'http://adaptivecards.io/schemas/adaptive-card.json';
    const content = { $schema, type: 'AdaptiveCard', version: '1.2', body };
    const contentType = 'application/vnd.microsoft.card.adaptive';
    return { type: 'message', attachments: [{ contentType, contentUrl: null, content }] };
  },
  // A workflow answers 202. A connector answers 200 to everything, with "1" or the error as text.
  verdict(status, reply) {
    if (status === 202 || reply.trim() === '1') return status;
    return Number(/HTTP error ([45]\d\d)/.exec(reply)?.[1]) || null;
  },
};

/** https://discord.com/developers/docs/resources/webhook#execute-webhook */
const discord: Service = {
  // It takes 2,000 characters. A code block has no links or markup.
  body: (fields) => ({
    content: `\`\`\`\n${lineOf(fields, 1990).replaceAll('`', "'")}\n\`\`\``,
    allowed_mentions: { parse: [] },
  }),
  // Without this, a message that was not saved gives no error.
  address: (url) => url.searchParams.set('wait', 'true'),
  verdict: (status, reply) => (/"id"\s*:/.test(reply) ? status : null),
};

const PAGERDUTY_SEVERITIES = {
  critical: 'critical',
  high: 'error',
  medium: 'warning',
  low: 'info',
};

/** https://developer.pagerduty.com/docs/events-api-v2/trigger-events */
const pagerduty: Service = {
  body: (fields, url) => ({
    routing_key: url.searchParams.get('routing_key'),
    event_action: 'trigger',
    // A notice that is sent twice opens one alert.
    dedup_key: `remit ${fields.event} ${fields.record} ${fields.time}`,
    payload: {
      summary: clip(fields.text, 1024),
      source: clip(fields.engagement ?? 'Remit', 255),
      severity: PAGERDUTY_SEVERITIES[fields.severity ?? 'low'],
      timestamp: fields.time,
      class: fields.event,
      custom_details: fields,
    },
  }),
  address: (url) => url.searchParams.delete('routing_key'),
  verdict: (status) => (status === 202 ? status : null),
};

export const SERVICES: Record<(typeof FORMATS)[number], Service> = {
  json: { body: (fields) => fields },
  slack,
  teams,
  discord,
  pagerduty,
};
