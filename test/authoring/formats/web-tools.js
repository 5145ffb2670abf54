// What Burp and ZAP make of a scope file, by their documented matching rules.
import { DOMParser } from '@xmldom/xmldom';

/** Both ignore case. Node 20 lacks `(?-i:`, and the URLs given here have their hosts in lower case. */
const compile = (source) =>
  new RegExp(source.replace('(?-i:', '(?:'), source.includes('(?-i:') ? '' : 'i');

export function burpScope(text) {
  const { include, exclude } = JSON.parse(text).target.scope;
  const matcher = (rule) => {
    const [host, port, file] = [rule.host, rule.port, rule.file].map((s) => compile(s ?? ''));
    return (url) => {
      const [, scheme, name, written, path] = /^(\w+):\/\/(\[.*?\]|[^:/]+):?(\d*)(.*)$/.exec(url);
      const number = written || (scheme === 'http' ? '80' : '443');
      return host.test(name) && port.test(number) && file.test(path || '/');
    };
  };
  return scopeOf(include.map(matcher), exclude.map(matcher));
}

export function zapScope(text) {
  const document = new DOMParser().parseFromString(text, 'text/xml');
  const matchers = (tag) =>
    [...document.getElementsByTagName(tag)].map(({ textContent }) => {
      const regex = compile(`^(?:${textContent})$`);
      return (url) => regex.test(url);
    });
  return scopeOf(matchers('incregexes'), matchers('excregexes'));
}

const scopeOf = (include, exclude) => (url) =>
  include.some((matches) => matches(url)) && !exclude.some((matches) => matches(url));
