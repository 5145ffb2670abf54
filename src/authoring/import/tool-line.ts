// One line of another tool's output: the target that it names, and the line with another target.
import { type Malformed, parseTarget, type Target } from '../../policy/scope/target.js';

export interface ToolLine {
  readonly text: string;
  readonly target: Target | Malformed;
  /** Another host that the line names, which the next tool might use instead. */
  readonly also?: (Target | Malformed)[] | undefined;
  readonly json: boolean;
  with(target: string): string;
}

/** Where subfinder, httpx, naabu, katana, nuclei, amass and ffuf put it, the most exact first. */
const FIELDS = [
  'matched-at',
  'url',
  'request.endpoint',
  'endpoint',
  'target',
  'host',
  'hostname',
  'name',
  'domain',
  'ip',
  'address',
];

/** What httpx and dnsx print after a target, such as ` [200] [nginx]`. */
const ANNOTATED = /^(\S+)(?:\s+\[[^[\]]*\])+$/;

type Data = Record<string, unknown>;

function holderOf(data: Data, field: string): [Data | undefined, string] {
  const steps = field.split('.');
  const key = steps.pop() as string;
  return [steps.reduce<Data | undefined>((at, step) => at?.[step] as Data, data), key];
}

/** The next tool may split a line at white space, so a target with any is not one target. */
const oneTarget = (text: string): Target | Malformed =>
  /[\s\p{Cc}]/u.test(text) ? { kind: 'malformed', flaw: 'ambiguous_text' } : parseTarget(text);

export function readToolLine(line: string, field?: string): ToolLine {
  if (line.startsWith('{')) return readJsonLine(line, field);
  const text = ANNOTATED.exec(line)?.[1] ?? line;
  return { text, target: oneTarget(text), json: false, with: (target) => target };
}

function readJsonLine(line: string, wanted?: string): ToolLine {
  let data: Data = {};
  try {
    data = JSON.parse(line) as Data;
  } catch {
    // It then has none of the fields, and is refused as naming no host.
  }
  const places = (wanted ? [wanted] : FIELDS).map((field) => holderOf(data, field));
  const [holder, key = ''] =
    places.find(([at, name]) => typeof at?.[name] === 'string' && at[name]) ?? [];
  if (!holder) {
    const target = { kind: 'malformed', flaw: 'no_host' } as const;
    return { text: line, target, json: true, with: () => line };
  }
  const text = holder[key] as string;
  let target = oneTarget(text);
  let also: (Target | Malformed)[] | undefined;
  if (target.kind === 'name' || target.kind === 'address') {
    const port = Number(data.port);
    if (target.port === null && Number.isInteger(port) && port > 0 && port < 65_536) {
      target = { ...target, port, protocol: data.protocol === 'udp' ? 'udp' : target.protocol };
    }
    // Beside a URL, some tools put the address that it resolved to under `host`. That is no target.
    const host = !wanted && typeof data.host === 'string' && data.host && oneTarget(data.host);
    if (host && host.kind === 'name' && host.host !== target.host) {
      also = [{ ...host, port: target.port, path: target.path }];
    }
  }
  const replace = (narrower: string): string => {
    holder[key] = narrower;
    return JSON.stringify(data);
  };
  return { text, target, also, json: true, with: replace };
}
