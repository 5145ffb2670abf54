// What `remit --help` prints: every command, in the order of an engagement.

type Row = readonly [commands: string, about: string];

export const STAGES: Readonly<Record<string, readonly Row[]>> = {
  '1. Get permission': [
    ['init, import, schema', 'start the rules of engagement (ROE)'],
    ['lint, sign, authorize', 'check the ROE, sign it, and put it in force'],
    ['amend, renew, diff', 'change it, and see what changes'],
    ['revoke, authorizers', 'withdraw it; change who may sign'],
  ],
  '2. Test': [
    ['check, filter, export', 'ask what is in scope; write it for other tools'],
    ['shell, exec, mounts', 'run tools with the gate as their only network'],
    ['proxy, ca, support', 'put Burp, ZAP or a browser behind the gate'],
    ['identity', 'add test accounts, and keep their secrets'],
    ['mine', "list a site's endpoints"],
    ['agent, run', "run Claude Code, Codex, Gemini or Remit's agent"],
    ['setup, mcp, hook, api', 'connect another agent or program'],
  ],
  '3. Watch and control': [
    ['status, console, notify', 'see what is in force and what is happening'],
    ['log, skips, graph', 'see what was sent, left out and tried'],
    ['approvals, approve, reject', 'answer what waits for a person'],
    ['approver', 'say whose key signs those answers'],
    ['stop, pause, resume', 'cut all traffic, hold it, or go on'],
  ],
  '4. Report and close': [
    ['evidence, finding, retest', 'keep what you found; test it again'],
    ['report, disclosure', 'write it up; track publication dates'],
    ['checkpoint, bundle, prove', 'give the client proof of what was done'],
    ['verify', 'check such a proof'],
    ['cleanup, hold, close', 'tidy up, and end the engagement'],
  ],
  'At any time': [
    ['store, join', 'share an engagement with a team'],
    ['backup, restore', 'save an engagement, and bring it back'],
    ['doctor', 'check this machine, and say how to mend a fault'],
    ['demo', 'see it work, on a lab on this machine'],
    ['completion', 'complete commands in bash, zsh or fish'],
  ],
};

const row = ([left, right]: Row): string => `  ${left.padEnd(28)}${right}`;

export function overview(about: string, flags: readonly Row[]): string {
  const sections = Object.entries({ ...STAGES, Options: flags }).flatMap(([stage, rows]) => [
    stage,
    ...rows.map(row),
    '',
  ]);
  return [
    'Usage: remit [options] <command>',
    '',
    about,
    '',
    ...sections,
    'New here? Run "remit demo", then "remit init acme".',
    '"remit COMMAND --help" gives the flags of a command, and an example.',
    '',
  ].join('\n');
}
