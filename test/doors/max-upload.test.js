import { expect, onTestFinished, test } from 'vitest';
import { openEngagement } from '../../dist/index.js';
import { engagementAt } from '../support/agent.js';
import { startApi } from '../support/api.js';
import { overStdio } from '../support/mcp.js';
import { startTarget } from '../support/target.js';

test('max_upload holds through MCP, the API and the library', async () => {
  const rules_of_engagement = { max_autonomy: 'L3', rate: { max_upload: 100 } };
  const [engagement, site] = [
    await engagementAt('L3', { rules_of_engagement }),
    await startTarget(),
  ];
  const [mcp, api] = await Promise.all([overStdio(engagement), startApi(engagement)]);
  const remit = await openEngagement(engagement.folder, { resolver: '127.0.0.1:9' });
  onTestFinished(() => Promise.all([api.end(), remit.close()]));
  const { url } = site;
  const send = async (body) => {
    const call = { url, method: 'POST', body };
    const fetched = (body) =>
      remit.fetch(url, { method: 'POST', body, duplex: 'half' }).catch((error) => error);
    const answers = [
      await mcp.call('http_request', call),
      (await api.call('/v1/requests', call)).json,
      await fetched(body),
      await fetched(new Blob([body]).stream()),
    ];
    return answers.map(({ status, reason }) => status ?? reason);
  };
  expect(await send('é'.repeat(51))).toEqual(Array(4).fill('over_budget'));
  expect(site.requests).toEqual([]);
  expect(await send('é'.repeat(50))).toEqual(Array(4).fill(200));
  expect(site.requests).toHaveLength(4);
  expect((await mcp.call('status')).rate.max_upload).toBe(100);
});
