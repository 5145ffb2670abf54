// What is being done, and who may do it without asking.
import type { Classes } from './criticality.js';
import { IMPACTS, impactOf } from './impact.js';
import type { Actor } from './request.js';

export const LEVELS = ['L0', 'L1', 'L2', 'L3', 'L4'] as const;
export type Level = (typeof LEVELS)[number];

/** What the ROE says of one tool. */
export interface ToolClass {
  readonly action: string;
  /** The only options that an agent may give it, or null for any. */
  readonly agentOptions: ReadonlySet<string> | null;
}

export interface Conduct extends Classes {
  readonly forbidden: ReadonlySet<string>;
  readonly forbiddenTools: ReadonlySet<string>;
  /** The only tools that an agent may run, or null for any. */
  readonly agentTools: ReadonlySet<string> | null;
  readonly tools: ReadonlyMap<string, ToolClass>;
  readonly requireApproval: ReadonlySet<string>;
  readonly preapproved: ReadonlySet<string>;
  readonly level: Level;
}

const byWord = (groups: Record<string, string>): ReadonlyMap<string, string> =>
  new Map(
    Object.entries(groups).flatMap(([key, words]) => words.split(' ').map((word) => [word, key])),
  );

/** Spellings of each action, with everything but letters and digits taken out. */
const SYNONYMS = byWord({
  recon: 'recon reconnaissance osint discovery enum enumerate enumeration',
  probe: 'probe probing scan scanning',
  exploit: 'exploit exploits exploiting exploitation',
  bruteforce: 'bruteforce bruteforcing brute passwordspray passwordspraying credentialstuffing',
  race: 'race',
  dos: 'dos ddos denialofservice distributeddenialofservice flood flooding',
  destructive: 'destructive destruction destroy datadestruction wipe',
  pivot: 'pivot pivoting lateral lateralmovement',
  supply_chain: 'supplychain supplychainattack',
  evasion: 'evasion evade defenseevasion defenceevasion',
  exfil: 'exfil exfiltrate exfiltration dataexfil dataexfiltration',
  socialeng: 'socialeng socialengineering phishing vishing',
  data_access: 'dataaccess readdata readingdata dataread',
  persistence: 'persistence persist backdoor webshell implant',
  config_change: 'configchange configurationchange changeconfig reconfigure',
  evidence_destruction: 'evidencedestruction destroyevidence antiforensics clearlogs logtampering',
});

/** The least that running each known tool amounts to. */
const PROFILES = byWord({
  probe: 'nmap naabu ffuf gobuster feroxbuster dirb dirsearch wfuzz nuclei nikto wpscan',
  exploit: 'sqlmap ghauri commix msfconsole',
  bruteforce: 'hydra medusa ncrack patator kerbrute crowbar',
  dos: 'slowloris slowhttptest goldeneye t50',
  pivot: 'chisel ligolo sshuttle',
});

export const FLOOR: ReadonlySet<string> = new Set([
  'dos',
  'destructive',
  'pivot',
  'supply_chain',
  'evasion',
]);

export const KNOWN_ACTIONS: readonly string[] = [...new Set(SYNONYMS.values())];

export function foldAction(word: string): string {
  const known = SYNONYMS.get(word);
  if (known) return known;
  const words =
    word
      .normalize('NFKC')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  return SYNONYMS.get(words.join('')) ?? (words.join('_') || 'unknown');
}

/** A tool's name without its folder, letter case or file ending. */
export const foldTool = (command: string): string =>
  /^[a-z\d_-]*$/.test(command)
    ? command
    : (command.trim().split(/[/\\]/).pop() as string)
        .toLowerCase()
        .replace(/\.(?:exe|py|rb|pl|sh)$/, '');

export const strictness = (action: string): number =>
  FLOOR.has(action) ? 3 : action === 'recon' ? 0 : action === 'probe' ? 1 : 2;

const PROBE: readonly string[] = ['probe'];

/** What the caller declares and what the tool's profile says, the stricter first. */
export function actionsOf(declared?: string, tool?: string): readonly string[] {
  if (declared === undefined && tool === undefined) return PROBE;
  const action = declared === undefined ? 'probe' : foldAction(declared);
  const profile = tool === undefined ? undefined : PROFILES.get(foldTool(tool));
  if (profile === undefined || profile === action) return [action];
  if (strictness(profile) <= strictness(action)) return [action, profile];
  return declared === undefined ? [profile] : [profile, action];
}

/** What Remit's profile and the ROE's `tools` say that running a tool amounts to. */
export const classesOf = ({ tools }: Conduct, tool: string): string[] =>
  [PROFILES.get(tool), tools.get(tool)?.action].filter((action) => action !== undefined);

/** Words that stand for a class of actions in `forbidden` and `require_approval`. */
export const ACTION_CLASSES = ['irreversible', 'unclassified'] as const;

/** Whether a list of the ROE names the action, by itself or by its class. */
export const lists = (words: ReadonlySet<string>, action: string): boolean =>
  words.size > 0 &&
  (words.has(action) ||
    (words.has('irreversible') && !impactOf(action).reversible) ||
    (words.has('unclassified') && !IMPACTS.has(action)));

/** Whether a list of the ROE holds `unclassified`, and neither Remit nor the ROE knows the tool. */
export const listsAsUnclassified = (
  words: ReadonlySet<string>,
  { tools }: Conduct,
  tool: string | undefined,
): boolean =>
  tool !== undefined &&
  words.has('unclassified') &&
  !PROFILES.has(foldTool(tool)) &&
  !tools.has(foldTool(tool));

export const isHarsh = (action: string): boolean => strictness(action) > strictness('probe');

export function needsApproval(conduct: Conduct, actor: Actor, action: string): boolean {
  if (FLOOR.has(action) || lists(conduct.requireApproval, action)) return true;
  if (actor === 'person' || conduct.level === 'L4') return false;
  return conduct.level !== 'L3' || (isHarsh(action) && !conduct.preapproved.has(action));
}
