// A completion script for each shell. Each walks the words typed so far to find the command, stepping
// over the values of flags, and never starts Remit.
import { shellQuoted } from '../../base/text.js';
import type { Offer, Place } from './places.js';

const fishQuoted = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;

const valued = ({ flags }: Place): string[] =>
  flags.flatMap(({ names, value }) => (value ? names : []));

const commandNames = ({ commands }: Place): string[] => commands.map(({ name }) => name);

/** The arms of a `case` on "$at $flag", which set `offer`. */
function offerArms(places: readonly Place[]): string {
  const arm = (key: string, offer: Offer | null): string[] => {
    const text = offer === 'files' ? '/' : offer?.join(' ');
    return text ? [`    ${shellQuoted(key)}) offer=${shellQuoted(text)} ;;`] : [];
  };
  return places
    .flatMap(({ path, flags, operand }) => [
      ...arm(`${path} `, operand),
      ...flags.flatMap(({ names, value }) =>
        names.flatMap((name) => arm(`${path} ${name}`, value)),
      ),
    ])
    .join('\n');
}

function bash(places: readonly Place[]): string {
  const arms = places.map((place) => {
    const flags = place.flags.flatMap(({ names }) => names);
    const set = Object.entries({ commands: commandNames(place), flags, valued: valued(place) });
    const values = set.map(([name, words]) => `${name}=${shellQuoted(words.join(' '))}`);
    return `    ${shellQuoted(place.path)}) ${values.join(' ')} ;;`;
  });
  return `# Made by "remit completion bash".
_remit_place() {
  case $at in
${arms.join('\n')}
  esac
}
_remit() {
  local typed=\${COMP_WORDS[COMP_CWORD]} at=remit flag='' offer='' commands flags valued word i
  COMPREPLY=()
  _remit_place
  for ((i = 1; i < COMP_CWORD; i++)); do
    word=\${COMP_WORDS[i]}
    if [[ $flag ]]; then [[ $word == = ]] || flag=''
    elif [[ $word == -- ]]; then
      if [[ $at == 'remit exec' ]] && ((i + 1 == COMP_CWORD)); then COMPREPLY=($(compgen -c -- "$typed")); fi
      return 0
    elif [[ " $valued " == *" $word "* ]]; then flag=$word
    elif [[ $word && " $commands " == *" $word "* ]]; then at+=" $word"; _remit_place
    fi
  done
  [[ $typed == = ]] && typed=''
  case "$at $flag" in
${offerArms(places)}
  esac
  if [[ $flag ]]; then :
  elif [[ $typed == -* ]]; then offer=$flags
  elif [[ $commands ]]; then offer=$commands
  fi
  [[ $offer == / ]] && return 0
  compopt +o default 2>/dev/null
  COMPREPLY=($(compgen -W "$offer" -- "$typed"))
}
complete -o default -F _remit remit
`;
}

function zsh(places: readonly Place[]): string {
  const arms = places.map((place) => {
    const commands = place.commands.map(({ name, about }) => `${name}:${about}`);
    const flags = place.flags.flatMap(({ names, about }) =>
      names.map((name) => `${name}:${about}`),
    );
    const set = Object.entries({ subcommands: commands, flags, valued: valued(place) });
    const values = set.map(([name, words]) => `${name}=(${words.map(shellQuoted).join(' ')})`);
    return `    ${shellQuoted(place.path)}) ${values.join(' ')} ;;`;
  });
  return `#compdef remit
# Made by "remit completion zsh".
_remit_place() {
  case $at in
${arms.join('\n')}
  esac
}
_remit() {
  local at=remit flag='' offer='' word i
  local -a subcommands flags valued
  _remit_place
  for ((i = 2; i < CURRENT; i++)); do
    word=$words[i]
    if [[ -n $flag ]]; then flag=''
    elif [[ $word == -- && $at == 'remit exec' ]]; then
      shift $i words
      ((CURRENT -= i))
      _normal
      return
    elif (($valued[(Ie)$word])); then flag=$word
    elif ((\${\${(@)subcommands%%:*}[(Ie)$word]})); then at+=" $word"; _remit_place
    fi
  done
  if [[ -z $flag && $PREFIX == --*=* ]]; then flag=\${PREFIX%%=*}; compset -P 1 '*='; fi
  case "$at $flag" in
${offerArms(places)}
  esac
  if [[ -z $flag && $PREFIX == -* ]]; then _describe option flags
  elif [[ -z $flag ]] && (($#subcommands)); then _describe command subcommands
  elif [[ $offer == / ]]; then _files
  else compadd -- $=offer
  fi
}
if [[ $funcstack[1] == _remit ]]; then _remit "$@"; else compdef _remit remit; fi
`;
}

function fish(places: readonly Place[]): string {
  const offering = (offer: Offer): string =>
    offer === 'files' ? '-F' : `-f -a ${fishQuoted(offer.join(' '))}`;
  const lines = places.flatMap(({ path, commands, flags, operand }) =>
    [
      offering(operand),
      ...commands.map(({ name, about }) => `-a ${name} -d ${fishQuoted(about)}`),
      ...flags.map(({ names, about, value }) => {
        const spelt = names.map((name) => name.replace(/^--/, '-l ').replace(/^-(\w)$/, '-s $1'));
        return `${spelt.join(' ')}${value ? ` -r ${offering(value)}` : ''} -d ${fishQuoted(about)}`;
      }),
    ].map((rest) => `complete -c remit -n '__remit_at "${path}"' ${rest}`),
  );
  const below = (words: (place: Place) => string[]): string =>
    places.flatMap((place) => words(place).map((word) => `'${place.path} ${word}'`)).join(' ');
  return `# Made by "remit completion fish".
set -g __remit_commands ${below(commandNames)}
set -g __remit_valued ${below(valued)}
function __remit_at
    set -l at remit
    set -l flag
    for word in (commandline -opc)[2..]
        if test -n "$flag"
            set flag
        else if contains -- "$at $word" $__remit_valued
            set flag $word
        else if contains -- "$at $word" $__remit_commands
            set at "$at $word"
        end
    end
    test "$at" = "$argv[1]"
end
complete -c remit -e
${lines.join('\n')}
`;
}

export const SCRIPTS = { bash, zsh, fish } as const;
