// A ZAP context. ZAP matches each expression against a whole URL, less its query.
import { hasPort } from '../../policy/scope/ports.js';
import { numbers } from '../import/regex/fragments.js';
import { type WebRule, webRules } from './web-rules.js';
import { asLines, distinct, type Writer } from './writer.js';

function urlRegexes({ host, unless, ports, path }: WebRule): string[] {
  const url = (scheme: string, bare: boolean): string => {
    const port = `(?::${ports ? numbers(ports) : '[1-9]\\d*'})${bare ? '?' : ''}`;
    const spared = unless ? `(?!${unless}(?:[:/]|$))` : '';
    return `${scheme}://${spared}${host}${port}${path ?? '(?:/.*)?'}`;
  };
  const [http, https] = [!ports || hasPort(ports, 80), !ports || hasPort(ports, 443)];
  return http === https ? [url('https?', http)] : [url('http', http), url('https', https)];
}

const element = (name: string, text: string): string => {
  const content = text.replace(/\p{Cc}/gu, ' ').replace(/[&<>]/g, (c) => `&#${c.charCodeAt(0)};`);
  return `    <${name}>${content}</${name}>`;
};

const PARSER = 'org.zaproxy.zap.model.StandardParameterParser';
const parser = (name: string): string[] => [
  `    <${name}>`,
  `  ${element('class', PARSER)}`,
  `  ${element('config', '{"kvps":"&","kvs":"=","struct":[]}')}`,
  `    </${name}>`,
];

export const writeZap: Writer = ({ roe, terms }, losses) => {
  const rules = webRules(terms.scope, losses);
  const include = distinct(rules.include.flatMap(urlRegexes));
  const text = asLines([
    '<?xml version="1.0" encoding="UTF-8" standalone="no"?>',
    '<configuration>',
    '  <context>',
    // ZAP would expand `${…}` in a name.
    element('name', roe.engagement_id?.replaceAll('$', '_').trim() || 'Remit'),
    element('desc', 'Exported by Remit from the rules of engagement.'),
    element('inscope', 'true'),
    ...include.map((regex) => element('incregexes', regex)),
    ...distinct(rules.exclude.flatMap(urlRegexes)).map((regex) => element('excregexes', regex)),
    '    <tech>',
    ...['Db', 'Language', 'OS', 'SCM', 'WS'].map((tech) => `  ${element('include', tech)}`),
    '    </tech>',
    ...parser('urlparser'),
    ...parser('postparser'),
    '  </context>',
    '</configuration>',
  ]);
  return { text, count: include.length };
};
