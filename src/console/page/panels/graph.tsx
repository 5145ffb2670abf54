import { useEffect, useMemo, useState } from 'preact/hooks';
import type { GraphNode, NodeState } from '../../../casework/evidence/graph.js';
import {
  countStates,
  type GraphRow,
  layOut,
  notesOf,
  pathsTo,
  STATES,
} from '../../../casework/report/graph-layout.js';
import { ask, type Failure } from '../client.js';
import { whole } from '../format.js';
import { Badge, Choice, Panel, type Tone } from '../parts.js';

const AT_ONCE = 500;
const REREAD_MS = 1000;

const TONES: Record<NodeState, Tone> = {
  succeeded: 'good',
  failed: 'plain',
  out_of_scope: 'bad',
  dropped: 'plain',
  attempting: 'warn',
  unexplored: 'plain',
};

function Row({ row }: { row: GraphRow }) {
  const { node, rails, opens } = row;
  const { mark, name } = STATES[node.state];
  return (
    <li class={`${node.state} ${TONES[node.state]}`}>
      {rails.map((rail, column) => (
        <i key={column} class={rail} />
      ))}
      <i class={opens ? 'mark opens' : 'mark'} aria-hidden="true">
        <b>{mark}</b>
      </i>
      <div>
        <b>
          {node.id} {name}:
        </b>{' '}
        {node.hypothesis} {node.finding && <Badge tone="warn">Finding {node.finding}</Badge>}
        <p class="quiet small">
          <code>{node.target}</code>
          {notesOf(row).map((note) => ` · ${note}`)}
        </p>
        {node.outcome && <p class="quiet small">→ {node.outcome}</p>}
      </div>
    </li>
  );
}

/** Reads the graph until it has the version asked for, one request at a time. */
function useGraph(version: number): { nodes: GraphNode[]; fault?: string } {
  const [read, setRead] = useState<{ version?: number; nodes: GraphNode[]; fault?: string }>({
    nodes: [],
  });
  const stale = read.version !== version;
  useEffect(() => {
    if (!stale) return;
    const reread = (): Promise<void> =>
      ask<typeof read>('graph').then(setRead, ({ message }: Failure) =>
        setRead({ nodes: read.nodes, fault: message }),
      );
    const timer = setTimeout(reread, read.fault ? REREAD_MS : REREAD_MS / 10);
    return () => clearTimeout(timer);
  }, [stale, read]);
  return read;
}

export function Graph({ version }: { version: number }) {
  const { nodes, fault } = useGraph(version);
  const [only, choose] = useState<NodeState | null>(null);
  const [shown, show] = useState(AT_ONCE);
  const rows = useMemo(
    () => layOut(pathsTo(nodes, ({ state }) => !only || state === only)),
    [nodes, only],
  );
  const drawn = useMemo(
    () => rows.slice(0, shown).map((row) => <Row key={row.node.id} row={row} />),
    [rows, shown],
  );
  if (nodes.length === 0 && !fault) return null;
  const options = (Object.entries(countStates(nodes)) as [NodeState, number][])
    .filter(([state, count]) => count > 0 || state === only)
    .map(
      ([state, n]) => [state, `${STATES[state].mark} ${whole(n)} ${STATES[state].name}`] as const,
    );
  return (
    <Panel
      title="Attack graph"
      tools={
        <Choice<NodeState | null>
          label="Show the paths to"
          options={[[null, `All ${whole(nodes.length)}`], ...options]}
          value={only}
          choose={choose}
        />
      }
    >
      {fault && <p class="notice bad">The graph may be out of date. {fault}</p>}
      <ol class="graph">{drawn}</ol>
      {rows.length > shown && (
        <div class="foot">
          <span>
            {whole(shown)} of {whole(rows.length)} hypotheses
          </span>
          <button type="button" onClick={() => show(shown + AT_ONCE)}>
            Show more
          </button>
        </div>
      )}
    </Panel>
  );
}
