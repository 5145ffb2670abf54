// Things that are tested without sending anything to the site that names them.
import { hasKnownSuffix, partsOf } from './names.js';

const MOBILE = 'mobile app';
const SOURCE = 'source code';
const SOFTWARE = 'software';
const CONTRACT = 'smart contract';
export const DOCUMENT = 'document';

type Kinds = readonly (readonly [kind: string, test: RegExp])[];

const BY_TYPE: Kinds = [
  [
    MOBILE,
    /\b(?:android|ios|apk|ipa|testflight|google play|apple store|mobile(?! (?:api|web|back)))\b/,
  ],
  [SOURCE, /\b(?:source ?code|repository|repo|library|sdk)\b/],
  ['hardware', /\b(?:hardware|iot|firmware)\b|^device$/],
  [CONTRACT, /\bsmart ?contract\b/],
  [SOFTWARE, /\b(?:executables?|desktop|binary|app store|thick client|extension)\b/],
  ['AI model', /\bai model\b/],
];

/** Each site's pattern ends where the listing begins, so the site alone never matches. */
const pages = (...sites: string[]): RegExp =>
  new RegExp(`^(?:www\\.)?(?:${sites.join('|').replaceAll('.', '\\.')})/(?!\\*?$)`, 'i');

const BY_SITE: Kinds = [
  [
    SOURCE,
    pages(
      '(?:gist.)?github.com|raw.githubusercontent.com|gitlab.com|bitbucket.org|codeberg.org',
      'gitee.com|git.sr.ht|sourceforge.net|dev.azure.com|[\\w-]+.googlesource.com|huggingface.co',
      'npmjs.(?:com|org)|pypi.org|pypi.python.org|rubygems.org|crates.io|nuget.org|packagist.org',
      'pkg.go.dev|pub.dev|hex.pm|cocoapods.org|mvnrepository.com|search.maven.org',
      'central.sonatype.com|hub.docker.com|ghcr.io|quay.io|registry.terraform.io',
    ),
  ],
  [
    MOBILE,
    pages(
      'play.google.com|market.android.com|(?:apps|(?:geo.)?itunes|testflight).apple.com',
      'appgallery(?:.cloud)?.huawei.com|galaxystore.samsung.com|galaxy.store|apps.samsung.com',
      'f-droid.org|apkpure.com|apkmirror.com|install.appcenter.ms|[\\w-]+.app.link',
    ),
  ],
  [
    SOFTWARE,
    pages(
      'marketplace.(?:atlassian.com|visualstudio.com|zoom.us)|plugins.jetbrains.com',
      'chrome.google.com|chromewebstore.google.com|addons.(?:mozilla.org|opera.com)',
      '(?:microsoftedge|apps|appsource|azuremarketplace).microsoft.com|apps.shopify.com',
      'microsoft.com(?:/[a-z]{2}-[a-z]{2})?/(?:p|store)|(?:workspace|gsuite).google.com/marketplace',
      'aws.amazon.com/marketplace|amazon.[a-z]{2,3}(?:.[a-z]{2})?(?:/[^/]+)?/(?:dp|gp/product)',
      'appexchange.salesforce.com|(?:[\\w-]+.)?slack.com/(?:apps|marketplace)|snapcraft.io',
      'wordpress.org/(?:plugins|themes)|zendesk.com/marketplace|splunkbase.splunk.com',
      'store.steampowered.com|channelstore.roku.com|flathub.org|open-vsx.org',
    ),
  ],
  [
    CONTRACT,
    pages(
      '(?:[\\w-]+.)?(?:(?:ether|bsc|polygon|arbi|base|sol)scan.(?:io|com|org))/(?:address|token|account)',
    ),
  ],
  [DOCUMENT, pages('(?:docs|drive).google.com|dropbox.com/(?:s|sh|scl)|1drv.ms|forms.gle')],
  [SOURCE, /^git@|\/[^?#]*[^/]\.git\/?$/i],
];

const firstKind = (kinds: Kinds, text: string): string | null =>
  kinds.find(([, test]) => test.test(text))?.[0] ?? null;

/** The kind of asset that a source's word for a type stands for. Null for web, network or other. */
export function kindOfType(type = ''): string | null {
  const words = type.toLowerCase().replace(/[_-]/g, ' ');
  return /\b(?:web|website|api|url|ip)\b/.test(words) ? null : firstKind(BY_TYPE, words);
}

/** The kind of asset whose page this is, in a repository, store or marketplace. */
export function kindOfListing(word: string): string | null {
  const [, authority, rest] = partsOf(word);
  return firstKind(BY_SITE, authority.replace(/\.?(?::443|:80)?$/, '') + rest);
}

/** The kind of asset that a bare package name, file name or contract address stands for. */
export function kindOfName(word: string): string | null {
  if (/^0x[\da-f]{40}$/i.test(word)) return CONTRACT;
  if (/^[\w. -]+\.(?:apk|ipa)$/i.test(word)) return MOBILE;
  if (/^[\w. -]+\.(?:exe|msi|dmg|pkg|deb|rpm|jar|dll)$/i.test(word)) return SOFTWARE;
  if (!/^(?:com|org|net|io|[a-z]{2})(?:\.[\w-]+){2,}$/i.test(word)) return null;
  if (/^(?:com|org)\..*\.(?!(?:com|org|net|edu|gov|example)$)\w{3,}$/i.test(word)) return MOBILE;
  const backwards = /^(?:com|org|net|io)\.|\.(?:android|ios)\b/i.test(word);
  return backwards && !hasKnownSuffix(word) ? MOBILE : null;
}
