// Burp's project settings, holding only an advanced target scope.
import { numbers } from '../import/regex/fragments.js';
import { type WebRule, webRules } from './web-rules.js';
import { asJson, distinct, type Writer } from './writer.js';

const burpRule = ({ host, unless, ports, path }: WebRule) => ({
  enabled: true,
  protocol: 'any',
  host: `^${unless ? `(?!${unless}$)` : ''}${host}$`,
  port: ports ? `^${numbers(ports)}$` : undefined,
  file: path ? `^${path}$` : undefined,
});

export const writeBurp: Writer = ({ terms }, losses) => {
  const rules = webRules(terms.scope, losses);
  const include = distinct(rules.include.map(burpRule));
  const exclude = distinct(rules.exclude.map(burpRule));
  const scope = { advanced_mode: true, include, exclude };
  return { text: asJson({ target: { scope } }), count: include.length };
};
