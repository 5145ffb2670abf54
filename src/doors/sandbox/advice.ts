import { foldTool } from '../../policy/scope/actions.js';

const RAW_TOOLS =
  /^(?:ping6?|fping|arping|traceroute6?|tracepath|mtr|masscan|zmap|hping3|nping|arp-scan|netdiscover|tcpdump|tshark)$/;
const RAW_NMAP =
  /^(?:-s[A-Z]*[SUAWMNFXOYZI][A-Z]*|-O|-P[EPMUYOR].*|--traceroute|--privileged|--send-(?:eth|ip))$/;

/** A word of warning for a command that cannot work in the sandbox. It allows and refuses nothing. */
export function adviceOn([name = '', ...args]: readonly string[]): string | null {
  const tool = foldTool(name);
  const only = 'Only TCP connections and ordinary DNS lookups pass the gate.';
  if (tool === 'sudo') return `sudo does not work in the sandbox, and root would not help. ${only}`;
  if (RAW_TOOLS.test(tool))
    return `${tool} needs raw sockets, ICMP or UDP, which cannot leave the sandbox. ${only}`;
  const flag = tool === 'nmap' && args.find((arg) => RAW_NMAP.test(arg));
  if (!flag) return null;
  return `nmap ${flag} needs raw sockets or UDP, which cannot leave the sandbox, even for root. Use a connect scan: -sT -Pn.`;
}
