// ZAP's traditional reports, in JSON and in XML, which name their fields alike.
import { cweAmong, listAt, type Result, textAt, titled, valueAt } from './result.js';
import { below, type XmlNode } from './xml.js';

const RISKS = ['info', 'low', 'medium', 'high'];

export const isZap = (report: unknown): boolean =>
  valueAt(report, 'site') !== undefined && valueAt(report, '@version') !== undefined;

export const zapResults = (report: unknown): Result[] =>
  listAt(report, 'site').flatMap((site, s) =>
    listAt(site, 'alerts').flatMap((alert, n) =>
      alertResults(alert, `site ${s + 1}, alert ${n + 1}`, textAt(site, '@name')),
    ),
  );

const fieldsOf = ({ children }: XmlNode): object =>
  Object.fromEntries(children.map(({ name, text }) => [name, text]));

export const zapXmlResults = (root: XmlNode): Result[] =>
  below(root, 'site').flatMap((site) =>
    below(site, 'alerts', 'alertitem').flatMap((item) => {
      const instances = below(item, 'instances', 'instance').map(fieldsOf);
      return alertResults({ ...fieldsOf(item), instances }, item.at, site.attributes.name);
    }),
  );

/** ZAP wraps each line in `<p>`, and any other markup is part of what it says. */
const prose = (alert: unknown, key: string): string | undefined =>
  textAt(alert, key)
    ?.replaceAll('</p><p>', '\n\n')
    .replace(/<\/?p>/g, '');

/** One for each instance. */
function alertResults(alert: unknown, at: string, site: string | undefined): Result[] {
  if (textAt(alert, 'confidence') === '0') {
    return [{ at, raw: '', skipped: 'It is marked as a false positive.' }];
  }
  const title = titled(textAt(alert, 'name') ?? textAt(alert, 'alert') ?? '');
  const shared = {
    at,
    tool: 'zap',
    // One plugin raises several kinds of alert.
    source: `zap:${textAt(alert, 'pluginid')}:${title}`,
    title,
    severity: RISKS[Number(textAt(alert, 'riskcode'))],
    cwe: cweAmong([`cwe-${textAt(alert, 'cweid')}`]),
    description: prose(alert, 'desc'),
    fix: prose(alert, 'solution'),
  };
  const instances = listAt(alert, 'instances');
  return (instances.length > 0 ? instances : [alert]).map((instance) => {
    const parameter = textAt(instance, 'param');
    return {
      ...shared,
      raw: JSON.stringify({ alert: title, ...(instance as object) }, null, 2),
      target: textAt(instance, 'uri') ?? site,
      steps: parameter && `Parameter: ${parameter}`,
    };
  });
}
