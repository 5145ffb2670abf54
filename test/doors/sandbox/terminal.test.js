import { hash, randomBytes } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Engagement } from '../../support/engagement.js';
import { ADDRESS, LAB_ROE, startLab } from '../../support/lab.js';
import { REMIT } from '../../support/run.js';
import { openTerminal } from '../../support/terminal.js';

const LEFT = /You have left the gate.*\n+outer\$\s*$/;
const INNER = /remit@remit:.*\$\s*$/;
const FORBIDDEN = `curl -sm5 http://${ADDRESS.billing}/typed`;

let lab;
let engagement;

beforeAll(async () => {
  lab = await startLab();
  engagement = await Engagement.authorized(LAB_ROE, lab);
});
afterAll(() => lab.stop());

const terminalFor = ({ folder, work } = engagement) =>
  openTerminal([...REMIT, '-C', folder], work, lab.within);
const inWork = (name) => join(engagement.work, name);

async function lastOutput() {
  const [{ id }] = (await engagement.json('evidence', 'list', '--limit', '1')).items;
  return (await engagement.must('evidence', 'show', `${id}`)).stdout;
}

test('a shell stays inside the gate, with job control, and leaves nothing for the outer one', async () => {
  const terminal = await terminalFor();
  await lab.seen();
  await terminal.run(FORBIDDEN);
  await terminal.shows('reached /typed');
  await lab.settle();
  expect((await lab.seen()).packets.billing).toBeGreaterThan(0);

  await terminal.run('remit exec -- bash');
  await terminal.shows(INNER);
  await terminal.type(`${FORBIDDEN}; echo refused $?; curl -s http://app.lab.test/ok\n`);
  await terminal.shows(/refused 7\nreached \/ok/);
  await terminal.type(`sh -c 'echo slee""ping; exec sleep 99'\n`);
  await terminal.shows('sleeping');
  await terminal.keys('C-z');
  await terminal.shows(/Stopped.*\nremit@remit/);
  await terminal.type('fg\n');
  await terminal.shows(/fg\n.*sleep 99'\n/);
  await terminal.keys('C-c');
  await terminal.shows(/\^C\nremit@remit/);
  await terminal.tmux('resize-window', '-x', '101');
  await terminal.type('until [ "$(stty size)" = "50 101" ]; do :; done; echo re""sized\n');
  await terminal.shows('resized');
  // More than both terminals hold.
  await terminal.type(`exit 3\n${`${FORBIDDEN}\n`.repeat(5000)}${FORBIDDEN}`);
  await terminal.shows(LEFT);
  await terminal.type('echo status $?\n');
  await terminal.shows('status 3');
  expect((await lab.seen()).packets.billing).toBe(0);
});

test('what is typed for a tool that is stopped, crashes or never starts is dropped', async () => {
  const own = await Engagement.authorized(LAB_ROE, lab);
  const terminal = await terminalFor(own);
  await lab.seen();
  await terminal.run(`remit exec -- sh -c 'echo u""p; read line; kill -SEGV $$' 2>/dev/null`);
  await terminal.shows('up');
  await terminal.type(`go\n${FORBIDDEN}\n`);
  await terminal.shows(LEFT);

  await terminal.run(`remit exec --quiet -- sh -c 'echo u""p; sleep 99'`);
  await terminal.shows('up');
  await terminal.type(`${FORBIDDEN}\n`);
  await own.must('stop', '--reason', 'drill');
  await terminal.shows(/^remit: The tool was ended.*\n.*You have left the gate.*\nouter\$\s*$/m);

  await terminal.run(`remit exec -- bash\n${FORBIDDEN}`);
  await terminal.shows(/Nothing was started.*\n.*was dropped\.\nouter\$\s*$/);
  await terminal.run('echo do""ne');
  await terminal.shows('done');
  expect((await lab.seen()).packets.billing).toBe(0);
});

test('Ctrl-Z suspends the run, fg and bg resume it, and Ctrl-C ends a loop of runs', async () => {
  const terminal = await terminalFor();
  await terminal.run(
    `modes=$(stty -g); remit exec -- sh -c 'echo u""p; read a; echo got $a; until [ -e go ]; do :; done; echo on""ward; read a; exit 4'`,
  );
  await terminal.shows('up');
  await terminal.keys('C-z');
  await terminal.shows(/outside the gate.*Stopped/s);
  await terminal.run('[ $modes = $(stty -g) ] && echo re""stored; fg');
  await terminal.shows(/restored\nremit exec/);
  await terminal.type('one\n');
  await terminal.shows('got one');
  await terminal.keys('C-z');
  await terminal.shows(/got one.*Stopped/s);
  await terminal.run('bg; touch go');
  await terminal.shows('onward');
  await terminal.type('echo mi""ne; fg; echo status $?\n');
  await terminal.shows(/mine\nremit exec/);
  await terminal.type('two\n');
  await terminal.shows('status 4');

  await terminal.run(
    `sh -c 'for n in 1 2; do remit exec -- sh -c "echo round \\$0; exec sleep 99" $n; done'`,
  );
  await terminal.shows('round 1');
  await terminal.keys('C-c');
  await terminal.shows(LEFT);
  expect(await terminal.screen()).not.toContain('round 2');
});

test('a stop ends a run in the background, and one that is suspended', async () => {
  const own = await Engagement.authorized(LAB_ROE, lab);
  const terminal = await terminalFor(own);
  await terminal.run(`stty tostop; remit exec -- sh -c 'echo fi""rst; cat'`);
  await terminal.shows('first');
  await terminal.keys('C-z');
  await terminal.run(`remit exec -- sh -c 'echo sec""ond; cat' &`);
  await terminal.shows('second');
  await terminal.type('remit stop --reason drill; kill -CONT %1\n');
  await terminal.shows(/Exit 125.*Exit 125/s);
});

test('a password prompt works between pipes, which stay exact, and the password is not kept', async () => {
  const terminal = await terminalFor();
  const bytes = randomBytes(200_000);
  writeFileSync(inWork('in'), bytes);
  writeFileSync(
    inWork('ask.py'),
    `import getpass, shutil, sys
word = getpass.getpass("Secret word: ")
shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer); print(len(word), file=sys.stderr)`,
  );
  await terminal.run('cat in | remit exec --quiet -- /usr/bin/python3 ask.py 2>err | cat >out');
  await terminal.shows('Secret word:');
  await terminal.type('hunter2\n');
  await terminal.shows(/outer\$\s*$/);
  expect(await terminal.screen()).not.toContain('hunter2');
  expect(hash('sha256', readFileSync(inWork('out')))).toBe(hash('sha256', bytes));
  expect(readFileSync(inWork('err'), 'utf8')).toMatch(/^7\n/);

  // The first is typed too early, so the terminal echoes it.
  await terminal.run(
    `remit exec -- bash -c 'echo u""p; read a; read -sp "Ag""ain:" b; echo " \${#a} \${#b}"'`,
  );
  await terminal.shows('up');
  await terminal.type('hunter2\n');
  await terminal.shows('Again:');
  await terminal.type('hunter22\n');
  await terminal.shows(LEFT);
  const kept = await lastOutput();
  expect(kept).toContain('up\n\nAgain: 7 8\n');
  expect(kept).not.toContain('hunter');
});

test('in a pipeline, a pager keeps its keys, and a tool gets lines and their end', async () => {
  const terminal = await terminalFor();
  await terminal.run(
    `modes=$(stty -g); remit exec --quiet -- sh -c 'seq 300; until [ -e paged ]; do sleep 0.05; done' | less`,
  );
  await terminal.shows(/^49\n/m);
  await terminal.keys('Space');
  await terminal.shows(/^98\n/m);
  writeFileSync(inWork('paged'), '');
  await terminal.keys('q');
  await terminal.run(
    `[ $modes = $(stty -g) ] && remit exec -- sh -c 'echo u""p >&2; cat' | tr a-z A-Z`,
  );
  await terminal.shows('up');
  await terminal.type('a line\n');
  await terminal.keys('C-z');
  await terminal.run('fg');
  await terminal.shows('tr a-z');
  await terminal.type('another\n');
  await terminal.keys('C-d');
  await terminal.shows(/ANOTHER\n.*outer\$\s*$/s);
  expect((await terminal.screen()).match(/another/g)).toHaveLength(1);
});

test('vim, more and tmux work', async () => {
  const terminal = await terminalFor();
  await terminal.run('remit exec -- vim -u NONE notes');
  await terminal.shows(/^~$/m);
  await terminal.keys('i', 'kept', 'Escape');
  await terminal.shows(/^kept$/m);
  await terminal.keys('C-z');
  await terminal.run('fg');
  await terminal.shows(/^kept$/m);
  await terminal.type(':wq\n');
  await terminal.run('remit exec -- sh -c "seq 300 | more"');
  expect(readFileSync(inWork('notes'), 'utf8')).toBe('kept\n');
  await terminal.shows('--More--');
  await terminal.keys('q');
  await terminal.run('remit exec -- tmux');
  await terminal.shows(/\[0\] 0:/);
  await terminal.type('hostname >from-tmux; exit\n');
  await terminal.shows(LEFT);
  expect(existsSync(inWork('from-tmux'))).toBe(true);
});
