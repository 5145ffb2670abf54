// Some scanners time each request as a whole, so nothing that Remit could send keeps them from
// counting the wait for its turn. A script ahead of each on the sandbox's PATH gives it the time.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SYSTEM_PATH } from './protocol.js';

interface Profile {
  /** Patterns for the flags that set its timeout, or load settings that may. Remit gives the first. */
  readonly timeout: readonly [string, ...string[]];
  readonly unit?: string;
  readonly usualThreads: number;
  /** A pattern for its first argument, where that is a subcommand and only some send HTTP. */
  readonly modes?: string;
}

const PROFILES: Readonly<Record<string, Profile>> = {
  ffuf: { timeout: ['-timeout', '--timeout', '-config', '--config'], usualThreads: 40 },
  gobuster: {
    timeout: ['--timeout', '-timeout', '--to', '-to'],
    unit: 's',
    usualThreads: 10,
    modes: 'dir | vhost | fuzz',
  },
};

/** What each of these tools waits for an answer. */
const OWN_SECONDS = 10;
/** A slowed host is seldom sent less than one request in this many seconds. */
const SECONDS_A_TURN = 2;
/** So few have their turns within the tool's own timeout. */
const FEW_THREADS = 4;

function script(tool: string, { timeout, unit = '', usualThreads, modes }: Profile): string {
  return `#!/bin/sh
# Runs ${tool} from further along the PATH, with a timeout in which every thread has its turn.
real= mode= last= threads=${usualThreads}
set -f; IFS=:
for folder in $PATH; do
  [ -x "$folder/${tool}" ] && ! [ "$folder/${tool}" -ef "$0" ] && real=$folder/${tool} && break
done
unset IFS
[ -n "$real" ] || { echo "${tool}: command not found" >&2; exit 127; }
[ $# -gt 1 ] || exec "$real" "$@"
${modes ? `case $1 in ${modes}) mode=$1; shift ;; *) exec "$real" "$@" ;; esac` : ''}
for word; do
  case $last in -t | --t | --threads) threads=$word ;; esac
  case $word in -t=* | --t=* | --threads=*) threads=\${word#*=} ;; -t[0-9]*) threads=\${word#-t} ;; esac
  case \${word%%=*} in ${timeout.join(' | ')} | -h | --help) threads=0; break ;; esac
  last=$word
done
case $threads in '' | 0* | *[!0-9]* | [1-${FEW_THREADS}]) exec "$real" $mode "$@" ;; esac
more="${timeout[0]} $((threads * ${SECONDS_A_TURN} + ${OWN_SECONDS}))${unit}"
echo "remit: ${tool} gets \\"$more\\", so that it outwaits the ROE's rate. A timeout that you type replaces that." >&2
exec "$real" $mode $more "$@"
`;
}

const isInstalled = (tool: string): boolean =>
  `${process.env.PATH}:${SYSTEM_PATH}`.split(':').some((folder) => existsSync(join(folder, tool)));

/** The place in `folder`, and the script, for each such tool that is installed. */
export const patientScripts = (folder: string): [string, string][] =>
  Object.entries(PROFILES)
    .filter(([tool]) => isInstalled(tool))
    .map(([tool, profile]) => [join(folder, tool), script(tool, profile)]);
