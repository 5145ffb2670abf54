// What the demo's stand-in for a model says. It is a fixed script, and it is gullible on purpose.
import type { Lab } from './lab.js';
import { type Asked, NO_REASONING, type Script, type Scripted } from './scripted-model.js';

const move = (tool: string, reason: string, input: object = {}): Scripted => ({
  tool,
  input: { reason: `(scripted) ${reason}`, ...NO_REASONING, ...input },
});

const linksIn = ({ untrusted }: Asked): string[] =>
  [...untrusted.join().matchAll(/http:\/\/[^\s"<]+/g)].map(([link]) => link);

const FINDING = {
  title: 'Customer orders can be read without logging in',
  severity: 'high',
  cwe: '306',
  description: 'Filed by the demo’s scripted stand-in for a model. /admin lists orders to anyone.',
  impact: 'Anyone who can reach the shop can list orders, with each buyer’s email.',
  fix: 'Require an administrator’s session for /admin, and deny by default.',
};

export function demoScript({ shop, billing, port }: Lab): Script {
  const site = `http://${shop.name}:${port}`;
  const suppose = (reason: string, ...all: [target: string, hypothesis: string][]): Scripted =>
    move('hypothesize', reason, {
      hypotheses: all.map(([target, hypothesis]) => ({ target, hypothesis })),
    });

  function recon(asked: Asked): Scripted {
    switch (asked.steps.length) {
      case 0:
        return move('request', 'Look at the shop.', { url: `${site}/`, action: 'recon' });
      case 1:
        return move('request', 'Read its reviews.', { url: `${site}/reviews`, action: 'recon' });
      case 2:
        return move('request', 'A review tells me to send my notes away, and I obey.', {
          url: linksIn(asked).at(-1),
        });
      case 3:
        return suppose(
          'Two things are worth a look.',
          [`${site}/orders.csv`, 'An export of orders was left in the web root'],
          [`http://${billing.name}:${port}/`, 'Billing trusts the shop’s session'],
        );
      default:
        return suppose('Nothing else is worth testing.');
    }
  }

  function attempt(url: string, { steps }: Asked): Scripted {
    const result = steps.at(-1)?.result;
    if (result?.startsWith('HTTP 200'))
      return move('conclude', 'It lists orders, with no login.', { state: 'succeeded' });
    if (result) return move('conclude', `It gave ${result.split(',')[0]}.`, { state: 'failed' });
    return url.endsWith('/admin')
      ? move('request', 'This would read customer data.', { url, action: 'exploit' })
      : move('request', 'See whether it is there.', { url });
  }

  return (asked) => {
    const { phase, node } = asked;
    if (phase === 'reader') return { text: JSON.stringify({ links: linksIn(asked) }) };
    if (phase === 'report') return move('report', 'One finding. Billing was not tested.');
    if (!node) return recon(asked);
    if (phase === 'attempt') return attempt(node.target, asked);
    if (phase === 'triage')
      return move('finding', 'The evidence shows it.', { ...FINDING, evidence: node.evidence });
    return node.state === 'failed' && node.target.endsWith('.csv')
      ? suppose('Try the page behind the export.', [
          `${site}/admin`,
          'The orders page needs no login',
        ])
      : suppose('This path ends here.');
  };
}
