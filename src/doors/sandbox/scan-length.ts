// How long the ROE's rate makes an nmap scan, from its arguments. It allows and refuses nothing.
import { counted, duration, perSecond } from '../../base/text.js';

const ALL_PORTS = 65_535;
const [DEFAULT_PORTS, FAST_PORTS] = [1000, 100];
/** A ping, and two connections. nmap sends them twice to an address that does not answer. */
const PROBES_TO_FIND = 3;
const LONG_SECONDS = 60;
const OCTETS = /^(?:[\d,*-]+\.){3}[\d,*-]+$/;
/** Options whose value can look like a target. */
const NOT_TARGETS = /^(?:--?(?:exclude|dns-servers|script-args|proxies)|-[SDb]|-o[NXGAS])$/;

/** How many numbers a list such as `1,5-9,200-` holds. */
function sizeOf(list: string, first: number, last: number): number {
  const sizes = list.split(',').map((item) => {
    const [, from, to] = /^(\d*)-(\d*)$/.exec(item.replace('*', '-').replace(/^[A-Z]:/, '')) ?? [];
    return from === undefined ? 1 : Math.max(0, Number(to || last) - Number(from || first) + 1);
  });
  return sizes.reduce((sum, size) => sum + size);
}

function addressesIn(target: string): number {
  const [base = '', bits] = target.split('/');
  if (!OCTETS.test(base)) return 0;
  if (bits && Number(bits) <= 32) return 2 ** (32 - Number(bits));
  return base.split('.').reduce((count, octet) => count * sizeOf(octet, 0, 255), 1);
}

function portsIn(args: readonly string[]): number {
  const line = ` ${args.join(' ')} `;
  if (/ -s[nPL] /.test(line)) return 0;
  const list = / -p ?((?:[TUS]:)?[\d-]\S*)/.exec(line)?.[1];
  const top = Number(/ --?top-ports[ =](\d+)/.exec(line)?.[1]);
  const usual = line.includes(' -F ') ? FAST_PORTS : DEFAULT_PORTS;
  const each = top || (list ? sizeOf(list, 1, ALL_PORTS) : usual);
  const both = / -s\w*U/.test(line) && / -s\w*[ST]/.test(line) && !list?.includes(':');
  return both ? 2 * each : each;
}

const lasting = (seconds: number): string => duration(Math.max(1, seconds) * 1000);

/** Null for a scan that is short, however many of its hosts are up. */
export function scanLength(args: readonly string[], rate: number): string | null {
  const targets = args.filter((_, at) => !NOT_TARGETS.test(args[at - 1] ?? ''));
  const addresses = targets.reduce((sum, arg) => sum + addressesIn(arg), 0);
  const [ports, hosts] = [portsIn(args), Math.max(1, addresses)];
  const skipsFinding = args.some((arg) => /^-P[nN0]$/.test(arg));
  const finding = skipsFinding ? 0 : (hosts * PROBES_TO_FIND) / rate;
  if (finding + (hosts * ports) / rate < LONG_SECONDS) return null;
  const parts =
    addresses === 1 || (skipsFinding && addresses > 0)
      ? [`${lasting((hosts * ports) / rate)} for ${counted(hosts * ports, 'port')}`]
      : [
          finding >= 1 && `${lasting(finding)} to try ${hosts.toLocaleString('en')} addresses`,
          ports > 0 && `${lasting(ports / rate)} for ${counted(ports, 'port')} on each live host`,
        ];
  return `At the ROE's rate of ${perSecond(rate)}, this scan takes at least ${parts.filter(Boolean).join(', then ')}.`;
}
