import { describe, expect, test } from 'vitest';
import { readBurp } from '../../../src/authoring/import/burp.js';
import { readZap } from '../../../src/authoring/import/zap.js';

const r = String.raw;
const file = (text, encoding) => ({ name: 'scope', bytes: Buffer.from(text, encoding) });
const burpText = (key, rule) =>
  JSON.stringify({ target: { scope: { [key]: [{ enabled: true, ...rule }] } } });
const zapText = (inner) =>
  `<?xml version="1.0"?>\n<configuration><context><inscope>true</inscope>\n${inner}</context></configuration>`;

/** The meaning in short, after `?` where there is a doubt. */
const told = ({ entries: [{ meaning = [], doubt }] }) =>
  [...(doubt ? ['?'] : []), ...meaning.map((e) => e.host + (e.ports ? `[${e.ports}]` : ''))].join(
    ' ',
  );

describe('Burp', () => {
  test.each([
    ['include', { prefix: 'https://x.example/app/' }, 'https://x.example/app[443]'],
    [
      'include',
      { prefix: 'x.example', include_subdomains: true },
      'x.example[80,443] *.x.example[80,443]',
    ],
    ['exclude', { prefix: 'https://x.example/log' }, 'https://x.example/log*'],
    ['include', { host: r`^.*\.x\.example$`, port: '^443$', file: '^/.*' }, '*.x.example[443]'],
    ['include', { host: r`(^|\.)x\.example$`, protocol: 'any' }, 'x.example *.x.example'],
    ['include', { host: r`^(a|b[1-2])\.example$` }, 'a.example b1.example b2.example'],
    ['include', { host: r`^x\.example$`, port: r`^(80|81\d\d)$` }, 'x.example[80,8100-8199]'],
    ['include', { host: r`^x\.example$`, protocol: 'https' }, 'x.example[443]'],
    ['include', { host: '10.1.1-2.1-127' }, '10.1.1.1-10.1.1.127 10.1.2.1-10.1.2.127'],
    ['include', { host: '192.0.2.0/24' }, '192.0.2.0/24'],
    ['include', { host: r`^x\.example$`, file: '^/v2(/.*)?$' }, 'https://x.example/v2[1-65535]'],
    ['include', { host: r`^x\.example$`, file: '^/v2$' }, '?'],
    ['include', { host: r`^x\.example$`, file: '^/$' }, '?'],
    ['include', { host: r`^x\.example$`, enabled: false }, '?'],
    ['include', { host: r`x\.example` }, '?'],
    ['include', { host: '^a.x.example$' }, '?'],
    ['include', { host: r`^.*x\.example$` }, '?'],
    ['include', { host: r`^[^.]+\.x\.example$` }, '?'],
    ['include', { host: r`^.*\.co\.uk$` }, '?'],
    ['include', { host: '' }, '?'],
    ['exclude', { host: r`^x\.example$`, file: '^/logout.*' }, 'https://x.example/logout*'],
    ['exclude', { host: '^a.x.example$' }, '? a.x.example'],
    ['exclude', { host: r`(?<=a)\w+\.x\.example(` }, '? x.example'],
    ['exclude', { host: r`^x\.example$`, file: '(' }, '? x.example'],
  ])('%s %j', (key, rule, meaning) => {
    expect(told(readBurp(file(burpText(key, rule))))).toBe(meaning);
  });

  test('UTF-16 is read, other JSON is passed over, and a misspelt list is an error', () => {
    const text = burpText('include', { prefix: 'http://x.example' });
    expect(told(readBurp(file(`\uFEFF${text}`, 'utf16le')))).toBe('x.example[80]');
    expect(readBurp(file('{"target":{"host":"x.example"}}'))).toBeNull();
    expect(() => readBurp(file(burpText('excludes', {})))).toThrow('"excludes"');
    const commented = '// ours\n{"target":{"scope":{"advanced_mode":true}}}';
    expect(() => readBurp(file(commented))).toThrow('not valid JSON');
  });
});

describe('ZAP', () => {
  test.each([
    ['inc', r`https?://x\.example(/.*)?`, 'x.example[80,443]'],
    ['inc', r`\Qhttps://x.example:8443/app/\E.*`, 'https://x.example/app[8443]'],
    ['inc', r`https://([a-z0-9_-]+\.)*x\.example/.*`, 'x.example[443] *.x.example[443]'],
    ['inc', r`http://192\.0\.2\.\d+/.*`, '192.0.2.0/24[80]'],
    ['inc', r`https://x\.example.*`, 'x.example[443]'],
    ['inc', r`https://.*\.x\.example/.*`, '*.x.example[443]'],
    ['inc', r`\Qhttps://x.example\E.*`, 'x.example[443]'],
    ['inc', 'https://app.x.example.*', 'app.x.example[443]'],
    ['inc', 'http://192.0.2.1.*', '192.0.2.1[80]'],
    ['inc', 'http://shop:3000.*', 'shop[3000]'],
    ['inc', 'https://x.example/v1.2.*', 'https://x.example/v1.2[443]'],
    ['inc', 'http://192.0.2.*', '?'],
    ['inc', 'https://app.*', '?'],
    ['inc', 'https://.*x.example.*', '?'],
    ['inc', 'https://.*', '?'],
    ['exc', 'https://a.x.example/logout.php.*', 'https://a.x.example/logout.php*[443]'],
    ['inc', '.*', '?'],
    ['exc', r`https://x\.example/logout.*`, 'https://x.example/logout*[443]'],
    ['exc', 'https://pay.x.example.*', 'pay.x.example'],
    ['exc', 'https://pay.*', '? pay'],
    ['exc', r`.*pay\.x\.example.*`, '? pay.x.example'],
    ['exc', '.*logout.*', '? https://*/*logout*'],
  ])('%s %s', (tag, regex, meaning) => {
    expect(told(readZap(file(zapText(`<${tag}regexes>${regex}</${tag}regexes>`))))).toBe(meaning);
  });

  test('a context that is not in scope includes nothing', () => {
    const text = zapText(r`<incregexes>https://x\.example/.*</incregexes>`);
    expect(told(readZap(file(text.replace('true', 'false'))))).toBe('?');
  });

  test.each([
    ['DOCTYPE', '<!DOCTYPE c [<!ENTITY a "b">]><context>&a;</context>'],
    ['nested more than 32', zapText('<a>'.repeat(1_000_000))],
    ['200000 elements', zapText('<a/>'.repeat(1_000_000))],
    ['not well-formed', zapText('<excregexes>x')],
    [
      'too many different hosts',
      zapText(r`<incregexes>https://\d\d\d\d\d\.x\.example/.*</incregexes>`.repeat(1000)),
    ],
  ])('refused: %s', (says, text) => {
    expect(() => readZap(file(text))).toThrow(says);
  });
});
