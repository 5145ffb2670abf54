// remit log --oplog, after real commands. Python's CSV reader reads it as Ghostwriter does.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Engagement } from '../support/engagement.js';
import { ADDRESS, LAB_ROE, startLab } from '../support/lab.js';
import { overStdio } from '../support/mcp.js';
import { must } from '../support/run.js';
import { openShell } from '../support/shell.js';

const COLUMNS =
  'entry_identifier,start_date,end_date,source_ip,dest_ip,tool,user_context,command,description,output,comments,operator_name,tags';
const READ = `import csv, io, json, sys
text = sys.stdin.buffer.read().decode('iso-8859-1')
print(json.dumps(list(csv.DictReader(io.StringIO(text, newline='')))))`;

let lab;
beforeAll(async () => {
  lab = await startLab();
});
afterAll(() => lab.stop());

async function oplog(engagement, ...flags) {
  const { stdout: input } = await engagement.must('log', '--oplog', ...flags);
  expect(input.split('\r\n')[0]).toBe(COLUMNS);
  return JSON.parse((await must(['python3', '-c', READ], { input })).stdout);
}

test('a command of exec, of a shell and of an agent is one row each, with no secret', async () => {
  const rules = { ...LAB_ROE.rules_of_engagement, max_autonomy: 'L3' };
  const engagement = await Engagement.authorized({ ...LAB_ROE, rules_of_engagement: rules }, lab);
  const curl = ['curl', '-s', '-u', 'ann:Winter-pw-1', 'app.lab.test/a'];
  await engagement.must('exec', '--reason', 'log in', '--', ...curl);
  const shell = await openShell(engagement, { within: lab.within });
  await shell.run(`curl -s -u bob:Winter-pw-2 app.lab.test/b; curl -s ${ADDRESS.billing}`);
  const { call } = await overStdio(engagement);
  await call('run_command', { command: ['curl', '-s', 'app.lab.test/c?password=Winter-pw-3'] });

  const rows = await oplog(engagement);
  expect(JSON.stringify(rows)).not.toContain('Winter');
  const [exec, typed, agent] = rows;
  expect(rows).toHaveLength(3);
  expect(exec).toMatchObject({
    command: expect.stringMatching(/^curl -s -u .*REDACTED.* app.lab.test\/a$/),
    tool: 'curl',
    dest_ip: 'app.lab.test',
    description: 'log in',
    comments: 'Exit status 0.',
    tags: 'remit',
  });
  expect(Date.parse(exec.end_date)).toBeGreaterThan(Date.parse(exec.start_date));
  expect((await engagement.must(...exec.output.split(' ').slice(1))).stdout).toContain(
    'reached /a',
  );
  expect(typed).toMatchObject({
    command: expect.stringMatching(/^curl -s -u .*REDACTED.* app.lab.test\/b; curl -s [\d.]+$/),
    dest_ip: 'app.lab.test',
    comments: 'Exit status 7. 1 refusal.',
  });
  expect(agent).toMatchObject({ dest_ip: 'app.lab.test', tags: 'remit,agent' });
  expect(new Set(rows.map((row) => row.entry_identifier)).size).toBe(3);
  expect(await oplog(engagement, '--refused')).toEqual([typed]);
  expect(await oplog(engagement, '--since', agent.start_date)).toEqual([agent]);
});

test('text stays text, and destroyed evidence leaves the row without its line', async () => {
  const engagement = await Engagement.authorized(LAB_ROE, lab);
  await engagement.sh('echo "é,\n=1"', '--reason', '=1+1 <b>');
  await engagement.sh(`: ${'ab '.repeat(20_000)}`);
  const [row, long] = await oplog(engagement);
  expect(row).toMatchObject({ command: `echo "\\u00e9,\n'=1"`, description: "'=1+1 &lt;b>" });
  expect(long.command).toMatch(/^.{30000} \[cut short\]$/);

  await engagement.must(
    'evidence',
    'destroy',
    row.output.split(' ').at(-1),
    '--reason',
    'asked',
    '--yes',
  );
  expect((await oplog(engagement))[0]).toEqual({
    ...row,
    command: '',
    output: '',
    comments: 'Exit status 0. Its evidence is destroyed or locked.',
  });
  const both = await engagement.remit('log', '--oplog', '--json');
  expect(both.stderr).toContain('Leave out --json');
});
