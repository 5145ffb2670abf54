import { counted } from '../../base/text.js';
import type { AgentEvent } from '../../records/agent-events.js';
import type { LedgerRecord } from '../../records/events.js';

export function describeAgentRecord(record: LedgerRecord<AgentEvent>): string {
  switch (record.type) {
    case 'step': {
      const { phase, node, model, move, confidence, tokens } = record;
      const claim = confidence === undefined ? '' : `confidence ${confidence}, `;
      const spent = counted(tokens.input + tokens.output, 'token');
      return `${phase}${node ? ` on ${node}` : ''}: ${model} chose ${move ?? 'nothing usable'} (${claim}${spent})`;
    }
    case 'step_end': {
      const { step, outcome, evidence, reader } = record;
      const kept = evidence === undefined ? '' : ` (evidence ${evidence})`;
      return `step ${step} ${outcome}${kept}${reader ? `, read by ${reader.model}` : ''}`;
    }
    case 'phase':
      return `from ${record.from} to ${record.to}: ${record.why}`;
    case 'steer':
      return 'what' in record
        ? `${record.what} ${record.kind === 'drop' ? 'dropped' : `put ${record.kind}`} by ${record.operator}`
        : `${record.kind} given to the agent by ${record.operator}`;
    case 'agent_end':
      return `the agent ended [${record.cause}] after ${counted(record.steps, 'step')} and ${counted(record.tokens, 'token')}`;
  }
}
