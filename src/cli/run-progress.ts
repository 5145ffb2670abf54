// How a run of the agent reads in a terminal. Each entry is one line, whatever a target wrote.
import type { Ending } from '../agent/loop.js';
import type { Progress } from '../agent/session.js';
import { counted } from '../base/text.js';
import { answerCommands } from '../control/wording.js';

const MAX_SEEN = 160;
const INDENT = ' '.repeat(7);

export function progressLines(progress: Progress): string[] {
  switch (progress.event) {
    case 'step': {
      const { step, phase, node, reason, confidence, resumed } = progress;
      const place = `${phase}${node ? ` ${node}` : ''}${resumed ? ' (taken up again)' : ''}`;
      const claim = confidence === undefined ? '' : ` (confidence ${confidence})`;
      return [`${String(step).padStart(6)} ${place}: ${reason}${claim}`];
    }
    case 'result': {
      const { did, result, outcome, untrusted } = progress;
      if (outcome === 'done' && ['hypothesize', 'conclude', 'dismiss', 'report'].includes(did))
        return [];
      const seen = untrusted?.replace(/\s+/g, ' ') ?? '';
      const shown =
        outcome === 'done' && seen.length > MAX_SEEN ? `${seen.slice(0, MAX_SEEN)}…` : seen;
      return [`${INDENT}${did} → ${result}`, ...(shown ? [`${INDENT}│ ${shown}`] : [])];
    }
    case 'node': {
      const { id, state, target, hypothesis } = progress.node;
      return [`${INDENT}${id} [${state}] ${target}: ${hypothesis}`];
    }
    case 'approval': {
      const { proposal: id, call } = progress;
      return [
        `${INDENT}Waiting for approval of: ${call}`,
        `${INDENT}Answer with ${answerCommands(id)}.`,
        `${INDENT}If it is recon or a probe, "--for 30m" approves all of those on its host for that long.`,
      ];
    }
    case 'notice':
      return [progress.message];
  }
}

export function endingLines({ cause, message, steps, tokens, graph }: Ending): string[] {
  const states = [...new Set(graph.map(({ state }) => state))].map(
    (state) => `${graph.filter((node) => node.state === state).length} ${state}`,
  );
  const findings = [...new Set(graph.flatMap(({ finding }) => finding ?? []))];
  return [
    `The agent ended [${cause}]. ${message}`,
    `${counted(steps, 'step')}, ${counted(tokens, 'token')}. Hypotheses: ${states.join(', ') || 'none'}. Findings: ${findings.join(', ') || 'none'}.`,
    cause === 'exhausted'
      ? '"remit report" writes the report.'
      : '"remit run" goes on from here, when it is run again.',
  ];
}
