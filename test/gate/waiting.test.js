// A tool that waits for its turn finds what it finds outside, or the run names what it lost. @timed
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Engagement } from '../support/engagement.js';
import { append } from '../support/fill-ledger.js';
import { must } from '../support/run.js';
import { startTarget } from '../support/target.js';

async function lab(count, per_host, exists = () => true) {
  const target = await startTarget(({ url }, response) =>
    response.writeHead(exists(url) ? 200 : 404).end(),
  );
  const engagement = await Engagement.authorized({
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { rate: { per_host } },
  });
  const words = Array.from({ length: count }, (_, at) => `w${at}`);
  writeFileSync(join(engagement.work, 'words'), `${words.join('\n')}\n`);
  return { target, engagement, words: words.sort() };
}

const found = (text) => [...new Set(text.match(/\bw\d+\b/g))].sort();

test.each([
  ['ffuf -s -t 100 -w words -u URL/FUZZ', '-timeout 210'],
  ['gobuster dir -q -z -t 100 -w words -u URL', '--timeout 210s'],
])('%s finds on a slowed host the four paths that it finds outside', async (command, added) => {
  const { target, engagement } = await lab(100, '50/s', (url) => /^\/w(5|60|85|99)$/.test(url));
  const script = command.replace('URL', target.url);
  const outside = await must(['sh', '-c', script], { cwd: engagement.work });
  expect(found(outside.stdout)).toHaveLength(4);

  const slowed = { type: 'distress', host: '127.0.0.1', state: 'slowed', rate: 4 };
  await append(engagement, 1, () => slowed);
  const { stdout, stderr } = await engagement.sh(script);
  expect(found(stdout)).toEqual(found(outside.stdout));
  expect(stderr).toContain(`gets "${added}"`);
  expect(await engagement.log('--type', 'incomplete')).toEqual([]);
});

const SCRIPT = `
import sys, urllib.request
from concurrent.futures import ThreadPoolExecutor
def get(word):
    try:
        with urllib.request.urlopen(sys.argv[1] + '/' + word, timeout=2) as answer:
            return word if (answer.status, answer.headers['Remit-Waiting']) == (200, None) else ''
    except OSError:
        return ''
print(*ThreadPoolExecutor(40).map(get, open('words').read().split()))`;

test("a script's timeout does not count the wait for its turn", async () => {
  const { target, engagement, words } = await lab(40, '10/s');
  const command = ['python3', '-c', SCRIPT, target.url];
  const { stdout, stderr } = await engagement.must('exec', ...engagement.dns, '--', ...command);
  expect(found(stdout)).toEqual(words);
  expect(stderr).not.toContain('INCOMPLETE');
});

test('a timeout that was typed stands, and each request that it lost is named', async () => {
  const { target, engagement, words } = await lab(30, '10/s');
  const { stdout, stderr } = await engagement.sh(
    `ffuf -s -t 30 -timeout 1 -w words -u '${target.url}/?a=FUZZ'`,
    '--quiet',
  );
  expect(stderr).toMatch(
    /remit: INCOMPLETE \(ffuf at 127\.0\.0\.1:\d+, \d+ times\): The tool gave up/,
  );
  const [, id] = /remit evidence show (\d+)/.exec(stderr);
  const { text } = await engagement.json('evidence', 'show', id);
  expect(text).toMatch(new RegExp(`^GET ${target.url}/\\?a=w\\d+$`, 'm'));
  expect(found(stdout + text)).toEqual(words);
  expect(found(text).length).toBeLessThan(words.length);
});

const SCANNER = `
import socket, sys, time
for port in sys.argv[1:]:
    with socket.socket() as probe:
        probe.settimeout(1)
        if probe.connect_ex(('127.0.0.1', int(port))) == 0: print(port)
time.sleep(3)`;

test('an open port that a scanner gave up on is named', async () => {
  const targets = await Promise.all([1, 2, 3, 4].map(() => startTarget()));
  const ports = targets.map(({ place }) => place.split(':')[1]).sort();
  const engagement = await Engagement.authorized({
    in_scope_targets: ['127.0.0.1'],
    rules_of_engagement: { rate: { connects: '20/min' } },
  });
  const command = ['python3', '-c', SCANNER, ...ports];
  const { stdout, stderr } = await engagement.must('exec', ...engagement.dns, '--', ...command);
  const lost = /Lost: .*/.exec(stderr)[0].match(/(?<=:)\d+/g);
  expect([...(stdout.match(/\d+/g) ?? []), ...lost].sort()).toEqual(ports);
  expect((await engagement.log('--type', 'incomplete'))[0]).toMatchObject({ cause: 'gave_up' });
});
