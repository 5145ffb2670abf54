import { readFileSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Draft } from '../../dist/policy/roe/draft.js';
import { TYPES } from '../../dist/policy/roe/schema.js';
import { Engagement } from '../support/engagement.js';
import { must, REMIT, run, scratch } from '../support/run.js';

test.each(TYPES)('the %s template fails lint until it is filled in', async (type) => {
  const folder = join(scratch(), 'acme');
  await must([...REMIT, 'init', folder, '--type', type]);
  const text = readFileSync(join(folder, 'roe.yaml'), 'utf8');
  const errors = (yaml) => new Draft('roe.yaml', yaml).lint().filter((r) => r.severity === 'error');
  expect(errors(text).map(({ message }) => message)).toContain('"in_scope_targets" is missing');
  expect(errors(text).filter(({ message }) => !/is missing$/.test(message))).toEqual([]);
  const filled = text
    .replace(/^ {2}# /gm, '  ')
    .replace(/ (name|phone):$/gm, ' $1: Duty desk')
    .replace(' email:', ' email: ciso@acme.test')
    .replace(/ (start|end):$/gm, ' $1: 2026-06-01T00:00:00Z');
  expect(errors(filled)).toEqual([]);
});

test('init leaves an ROE that exists, and names the types', async () => {
  const engagement = new Engagement();
  const before = engagement.read('roe.yaml');
  expect((await engagement.remit('init')).status).toBe(2);
  expect(engagement.read('roe.yaml')).toBe(before);
  expect((await run([...REMIT, 'init', scratch(), '--type', 'wifi'])).stderr).toMatch(
    /web, internal/,
  );
});

test('lint gives file, line and fix for the ROE and the list', async () => {
  const engagement = new Engagement();
  expect((await engagement.remit('lint')).status).toBe(0);
  engagement.write(
    'roe.yaml',
    `# scope\nout_of_scope_target: [a.test]\n${engagement.read('roe.yaml')}`,
  );
  engagement.write('allowed-authorizers', '\nthe CISO\n');
  const { status, stdout } = await engagement.remit('lint');
  expect(status).toBe(1);
  expect(stdout).toContain(
    'roe.yaml:2:1 error: unknown key "out_of_scope_target"\n  Did you mean "out_of_scope_targets"?',
  );
  expect(stdout).toContain('allowed-authorizers:2:1 error');
});

test('an ROE past the size limit is refused', async () => {
  const engagement = new Engagement();
  truncateSync(engagement.path('roe.yaml'), 2 ** 30);
  expect(await engagement.remit('lint')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('limit of 16 MiB'),
  });
});
