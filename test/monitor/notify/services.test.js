// Against mocks on loopback that keep to each service's published rules.
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { channelSettings } from '../../../dist/cli/channel-settings.js';
import { tryOnce } from '../../../dist/monitor/notify/delivery.js';
import { until } from '../../support/load.js';
import { startTarget } from '../../support/target.js';
import { engagementWith, stopAt } from './channels.js';

const KEY = '0123456789abcdef0123456789abcdef';
const fits = (value, most) => typeof value === 'string' && value !== '' && value.length <= most;

/** Each gives the status, the reply, and the text that a person then sees. */
const RULES = {
  // A workflow answers before it runs, and posts only Adaptive Cards.
  teams({ type, attachments: [card] = [] }, _, size) {
    const sound =
      type === 'message' &&
      size < 28_000 &&
      card?.contentType === 'application/vnd.microsoft.card.adaptive' &&
      card.content.type === 'AdaptiveCard' &&
      card.content.version;
    // Of a card's elements, only a TextRun is not read as Markdown.
    const runs = sound ? card.content.body.flatMap(({ inlines }) => inlines) : [];
    return [202, '', runs.map((run) => run.type === 'TextRun' && run.text).join('\n')];
  },
  discord({ content, allowed_mentions: mentions }, { searchParams }) {
    if (!fits(content, 2000)) return [400, '{"code":50006}'];
    const seen = mentions?.parse.length === 0 && /^```\n([^`]*)\n```$/.exec(content)?.[1];
    return searchParams.get('wait') === 'true' ? [200, '{"id":"1"}', seen] : [204, '', seen];
  },
  pagerduty({ routing_key, event_action, dedup_key, payload }, { pathname, search }) {
    const sound =
      pathname + search === '/v2/enqueue' &&
      routing_key === KEY &&
      event_action === 'trigger' &&
      fits(dedup_key, 255) &&
      fits(payload.summary, 1024) &&
      fits(payload.source, 255) &&
      ['critical', 'error', 'warning', 'info'].includes(payload.severity);
    return sound ? [202, '{"status":"success"}', payload.summary] : [400, ''];
  },
};

async function service(rule) {
  const shown = [];
  const { url } = await startTarget(async (request, response) => {
    const body = await text(request);
    const asked = new URL(request.url, url);
    const [status, reply, seen] = rule(JSON.parse(body), asked, Buffer.byteLength(body));
    if (seen) shown.push(seen);
    response.writeHead(status).end(reply);
  });
  return { url, shown };
}

test.each([
  ['teams', '/workflows/1?sig=s3cret'],
  ['discord', '/api/webhooks/1/s3cret?thread_id=2'],
  ['pagerduty', `/integration/${KEY}/enqueue`],
  ['pagerduty', '/v2/enqueue', `${KEY}\n`],
])('%s shows a test, a stop and a long text, at %s', async (format, path, input) => {
  const { url, shown } = await service(RULES[format]);
  const engagement = await engagementWith();
  const added = engagement.start(['notify', 'add', url + path, '--format', format], { input });
  expect(await added.done).toMatchObject({ status: 0, output: expect.not.stringContaining(KEY) });
  await engagement.must('notify', 'test');
  await engagement.must('stop', '--reason', '``` @everyone **down**');
  await until(async () => (await engagement.log('--type', 'delivery')).length === 2);
  expect(await engagement.log('--type', 'delivery')).toMatchObject([
    { error: null },
    { error: null },
  ]);
  const settings = await channelSettings(
    { format },
    `${url + path.replace('/v2', `/integration/${KEY}`)}`,
  );
  await tryOnce(settings, { ...stopAt(1), engagement: '語'.repeat(20_000) });
  expect(shown).toEqual([
    expect.stringContaining('This is a test'),
    expect.stringMatching(/STOPPED by .* @everyone \*\*down\*\*/),
    expect.stringContaining('語語'),
  ]);
});

test.each([
  ['teams', 200, '1', { error: null }],
  ['teams', 200, 'Microsoft Teams endpoint returned HTTP error 429 with s3cret', { down: true }],
  ['teams', 200, 'Microsoft Teams endpoint returned HTTP error 413', { error: 'HTTP 413' }],
  ['teams', 200, 'Summary or Text is required.', { error: expect.stringMatching(/confirm/) }],
  ['discord', 204, '', { error: expect.stringMatching(/confirm/) }],
  ['discord', 200, '<html>Sign in', { error: expect.stringMatching(/confirm/) }],
  ['discord', 429, '{}', { error: 'HTTP 429', down: true }],
  ['pagerduty', 200, '', { error: expect.stringMatching(/confirm/) }],
  ['pagerduty', 400, '', { error: 'HTTP 400', waitMs: undefined }],
])('%s answers %i %j', async (format, status, reply, outcome) => {
  const { url } = await service(() => [status, reply]);
  expect(await tryOnce({ url, format }, stopAt(1))).toMatchObject(outcome);
});

// These are only read, and nothing is sent.
test.each([
  ['https://hooks.slack.com/services/T/B/x', 'slack'],
  ['https://acme.webhook.office.com/webhookb2/x', 'teams'],
  ['https://prod-1.westus.logic.azure.com:443/workflows/x', 'teams'],
  ['https://default1.2c.environment.api.powerplatform.com:443/powerautomate/x', 'teams'],
  ['https://discord.com/api/webhooks/1/x', 'discord'],
  ['https://discordapp.com/api/webhooks/1/x/slack', 'slack'],
  [`https://events.eu.pagerduty.com/v2/enqueue?routing_key=${KEY}`, 'pagerduty'],
  ['https://discord.com.lab.test/discord.com/', 'json'],
])('%s is taken for %s', async (url, format) => {
  expect((await channelSettings({}, url)).format).toBe(format);
});

test('a PagerDuty key of the wrong length is refused, and not repeated', async () => {
  const url = 'http://127.0.0.1/v2/enqueue?routing_key=s3cret';
  const { message } = await channelSettings({ format: 'pagerduty' }, url).catch((error) => error);
  expect(message).toMatch(/32 characters/);
  expect(message).not.toContain('s3cret');
});
