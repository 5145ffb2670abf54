// How each kind of shell is started so that it reports its commands (marks.ts) and shows the
// engagement in its prompt. The tester's own settings, from the shell's home, are read in between.
import { basename } from 'node:path';
import { InputError } from '../../base/errors.js';
import { quote } from '../../policy/scope/messages.js';

/** Where the sandbox shows the shell's start-up files, its `remit` and its channels. */
export const INSIDE = '/run/remit/shell';

/** For bash and zsh. An answer that was left by an interrupted mark is passed over. */
const POSIX_MARK = `read -r __remit_token <${INSIDE}/answers
__remit_mark() {
  local id=$RANDOM$RANDOM answer
  printf '\\0%s %s %s %s %s %s\\0' "$__remit_token" "$id" $$ "$@" >${INSIDE}/marks
  while read -r answer REMIT_STATE && [ "$answer" != "$id" ]; do :; done <${INSIDE}/answers
}`;

const PATH = `${INSIDE}/bin`;

/** Bash gives a command's line only through its history, so nothing may be left out of that. */
const BASH = `${POSIX_MARK}
PS1='\\W\\$ ' HISTSIZE=100000
shopt -s histappend
[ ! -f ~/.bashrc ] || . ~/.bashrc
PATH=${PATH}:$PATH
__remit_start() {
  local status=$? line
  line=$(HISTTIMEFORMAT= builtin history 1)
  __remit_mark start $status "\${line#*[0-9][ *] }"
}
__remit_end() {
  local status=$?
  builtin history -a
  __remit_mark prompt $status ''
  return $status
}
__remit_prompt() {
  local state='[$REMIT_STATE] ' start='$({ __remit_start; } 2>/dev/null)'
  set -o history
  shopt -s promptvars cmdhist lithist
  HISTCONTROL=ignoredups HISTIGNORE=
  [[ $PS1 == *"$state"* ]] || PS1=$state$PS1
  [[ \${PS0-} == *"$start"* ]] || PS0=\${PS0-}$start
}
PROMPT_COMMAND="{ __remit_end; } 2>/dev/null
\${PROMPT_COMMAND-}
{ __remit_prompt; } 2>/dev/null"
`;

const ZSH = `${POSIX_MARK}
unset ZDOTDIR
PROMPT='%1~%% ' HISTFILE=~/.zsh_history HISTSIZE=100000 SAVEHIST=100000
setopt inc_append_history
for __remit_file in ~/.zshenv ~/.zshrc; do [ ! -f $__remit_file ] || . $__remit_file; done
PATH=${PATH}:$PATH
unsetopt prompt_sp
__remit_start() { __remit_mark start $? "\${1:-$3}" }
__remit_end() { __remit_mark prompt $? '' }
__remit_prompt() {
  psvar[9]=$REMIT_STATE
  [[ $PROMPT == *'[%9v] '* ]] || PROMPT="[%9v] $PROMPT"
}
preexec_functions+=(__remit_start)
precmd_functions=(__remit_end $precmd_functions __remit_prompt)
`;

const FISH = `read -g __remit_token <${INSIDE}/answers
function __remit_mark
  set -l id (random)(random)
  printf '\\0%s %s %s %s %s %s\\0' $__remit_token $id $fish_pid $argv >${INSIDE}/marks
  while read -l answer state; set -g REMIT_STATE $state; test "$answer" = $id; and break; end <${INSIDE}/answers
end
set -gx PATH ${PATH} $PATH
set -g fish_greeting
function fish_title; end
function __remit_start --on-event fish_preexec; __remit_mark start $status "$argv"; end
function __remit_end --on-event fish_postexec; __remit_mark prompt $status ''; end
function __remit_state --on-event fish_prompt; __remit_mark prompt $status ''; end
function __remit_redraw --on-signal USR1; __remit_state; commandline -f repaint; end
functions --copy fish_prompt __remit_prompt
function fish_prompt
  set -l own (__remit_prompt | string collect)
  printf '[%s] %s' $REMIT_STATE $own
end
`;

export interface Startup {
  readonly name: string;
  readonly command: readonly string[];
  readonly variables: Readonly<Record<string, string>>;
  /** The name in `INSIDE` of the file that it reads, and the file's text. */
  readonly file: readonly [string, string];
  /** At an empty line, this brings a new prompt and does nothing else. */
  readonly redraw: NodeJS.Signals;
}

const SHELLS: Readonly<Record<string, [file: string, text: string, ...args: string[]]>> = {
  bash: ['bashrc', BASH, '--rcfile', `${INSIDE}/bashrc`, '-i'],
  zsh: ['.zshrc', ZSH, '-i'],
  fish: ['config.fish', FISH, '--init-command', `source ${INSIDE}/config.fish`, '-i'],
};

const isKnown = (program: string): boolean => Object.hasOwn(SHELLS, basename(program));

/** For the shell that is named, or else the tester's own, or else bash. */
export function startupOf(named: string | undefined): Startup {
  const own = process.env.SHELL ?? '';
  const program = named ?? (isKnown(own) ? own : 'bash');
  const name = basename(program);
  if (!isKnown(name))
    throw new InputError(
      `${quote(program)} is not bash, zsh or fish. To run another program, use "remit exec".`,
    );
  const [file, text, ...args] = SHELLS[name] as (typeof SHELLS)[string];
  const variables = { SHELL: program, ...(name === 'zsh' && { ZDOTDIR: INSIDE }) };
  const redraw = name === 'fish' ? 'SIGUSR1' : 'SIGINT';
  return { name, command: [program, ...args], variables, file: [file, text], redraw };
}
