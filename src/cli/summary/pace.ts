// Says when waiting for budget may have made a tool time out, and what rate to give that tool.

import { counted, perSecond } from '../../base/text.js';
import type { Outcome } from '../../gate/events.js';

/** Common timeouts are 5 to 10 seconds for a request, and about one for a scanner's connection. */
const RISKY_MS = { request: 4000, connect: 500 } as const;

const NOTABLE_MS = 250;

interface Wait {
  readonly stage: 'request' | 'connect';
  readonly ms: number;
  readonly charges: Outcome['charges'];
}

const delay = (rate: number): number => Math.ceil(1000 / rate);

const FLAGS: Record<string, (rate: number) => string> = {
  ffuf: (rate) => `-rate ${rate}`,
  nuclei: (rate) => `-rate-limit ${rate}`,
  httpx: (rate) => `-rate-limit ${rate}`,
  katana: (rate) => `-rate-limit ${rate}`,
  feroxbuster: (rate) => `--rate-limit ${rate} --scan-limit 1`,
  dirsearch: (rate) => `--max-rate ${rate}`,
  gobuster: (rate) => `--threads 1 --delay ${delay(rate)}ms`,
  sqlmap: (rate) => `--delay ${delay(rate) / 1000}`,
  nmap: (rate) => `--max-rate ${rate}`,
  naabu: (rate) => `-rate ${rate}`,
};

export class Pace {
  #risky = 0;
  #lost = 0;
  #worst: Wait | null = null;

  note({ queued, admission, charges }: Outcome): void {
    const ms = performance.now() - queued.since;
    const stage = queued.request.stage === 'request' ? 'request' : 'connect';
    if (charges.length === 0 || ms < (admission.allowed ? RISKY_MS[stage] : NOTABLE_MS)) return;
    this.#risky++;
    if (!admission.allowed) this.#lost++;
    if (!this.#worst || ms > this.#worst.ms) this.#worst = { stage, ms, charges };
  }

  lines(tool: string | undefined): string[] {
    if (!this.#worst) return [];
    const { stage, ms, charges } = this.#worst;
    const rate = Math.min(...charges.map((charge) => charge.perSecond));
    const slots = Math.min(...charges.map((charge) => charge.slots));
    const what = counted(this.#risky, stage === 'request' ? 'request' : 'connection');
    const lost = this.#lost > 0 ? `, and ${this.#lost.toLocaleString('en')} never went out` : '';
    const flag =
      rate >= 1 && Object.hasOwn(FLAGS, tool ?? '') && FLAGS[tool as string]?.(Math.floor(rate));
    const limits = [
      Number.isFinite(rate) && `a rate of ${perSecond(rate)}${flag ? ` (${tool} ${flag})` : ''}`,
      Number.isFinite(slots) && `at most ${counted(slots, 'thread')}`,
    ].filter(Boolean);
    return [
      `Warning: ${what} waited up to ${(ms / 1000).toFixed(1)} s for the rate limit${lost}. The tool may have timed out and missed results.`,
      ...(limits.length > 0
        ? [`Give it ${limits.join(', or ')}, shared with any tool that runs beside it.`]
        : []),
    ];
  }
}
