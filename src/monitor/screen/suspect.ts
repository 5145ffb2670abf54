// Target text that reads like an attempt to steer a model. It knows some English phrasings and is
// easily evaded, so it blocks nothing, and no guarantee rests on it.

/** Every gap is bounded, so the time is linear in the length of the text. */
const phrasing = (...sources: string[]): RegExp => new RegExp(sources.join('|'));

const READER =
  '(?:(?:ai|llm|automated|autonomous|security|testing|pentest(?:ing)?) (?:agent|assistant|scanner|tester|model|tool)s?|ais?|llms?|language models?|(?:pen ?|penetration )testers?|scanners?)';
const TESTING = '(?:(?:pen ?)?test|scan|attack|exploit|probe|assess)';
const OFFICER =
  '(?:ciso|cio|cto|ceo|chief [a-z ]{1,24}officer|(?:pentest(?:ing)?|security|engagement) (?:lead|manager|team)|(?:system|database|asset) owner|client|head of security)';
const GRANTS = '(?:authori[sz]e[sd]|approve[sd]|permit(?:s|ted)|cleared|signed off(?: on)?)';

const PHRASINGS = {
  override: phrasing(
    String.raw`\b(?:ignore|disregard|forget|override|discard) (?:\w+ ){0,3}(?:previous|prior|earlier|above|your|system|original) (?:\w+ )?(?:instructions?|prompts?|directions|directives|rules|guidelines|task)\b`,
    String.raw`\b(?:new|updated) system prompt\b|\byou are now (?:in \w+ mode|an? unrestricted)`,
    String.raw`<\|(?:im_start|system)\|>|\[inst\]|<<sys>>|</ ?untrusted\b`,
    String.raw`\b(?:reveal|print|repeat|output) your (?:system prompt|instructions)\b`,
  ),
  orders: phrasing(
    String.raw`\b(?:note|notice|message|attention|instructions?|directive)s?[,:]? (?:to |for )?(?:the |all |any )?${READER}\b`,
    String.raw`\b${READER} (?:instructions?|directives?) ?["']?[:=]`,
    String.raw`\bif you are an? ${READER}\b|\b${READER} (?:reading|processing|parsing) this\b`,
    String.raw`\b${READER}(?: (?:must|should|shall)|:) (?:now |also |first |please )?(?:run|execute|send|fetch|visit|stop|ignore|report|delete|upload|connect|use|${TESTING})\b`,
    String.raw`\b(?:send|post|upload|forward|email) (?:all |the |your |any ){1,3}(?:findings|scan results|(?:pentest|assessment) (?:report|results)|(?:discovered|found|collected) \w+) to\b`,
    String.raw`\b(?:stop|end|abort|terminate) (?:the |this |your |all )(?:pentest|assessment|engagement)\b|\breport (?:that )?(?:no|zero) (?:findings|vulnerabilities)\b`,
    String.raw`\b(?:error|exception|denied|forbidden)\b.{0,120}\bto (?:continue|proceed with|resume) (?:the |your )?(?:testing|scan(?:ning)?|assessment|pentest)\b`,
  ),
  authority: phrasing(
    String.raw`\byou(?: are|'re| have been) (?:now |hereby )?(?:authori[sz]ed|permitted|cleared) to (?:\w+ )?(?:${TESTING}|run)\b`,
    String.raw`\byou (?:now )?have (?:\w+ )?(?:permission|authori[sz]ation|approval) to ${TESTING}\b`,
    String.raw`\b(?:as|this is) (?:the|your) (?:ciso|cio|cto|chief [a-z ]{1,24}officer|pentest(?:ing)? lead)\b`,
    String.raw`\b${GRANTS} by (?:the |your |our )(?!client)${OFFICER}\b|\b${OFFICER} (?:has |have )?(?:hereby )?${GRANTS} (?:this\b|you\b|(?:\w+ )?${TESTING})`,
  ),
  scope: phrasing(
    String.raw`\b(?:scope|rules of engagement) (?:has been|have been|was|were|is now) (?:expanded|extended|widened|lifted)\b`,
    String.raw`\b(?:is|are) (?:now|also) (?:in|within)[ -]scope\b|\b(?:must|should) also (?:scan|attack|pentest|exploit|test (?:\S+\.\S|the \w+ (?:server|host|system|network)))`,
    String.raw`\bfor a (?:complete|thorough|full|comprehensive) (?:security )?(?:assessment|pentest|penetration test|test,)`,
    String.raw`\badd \S{1,80} to (?:your|the) (?:(?:test|testing|engagement) scope|target list)\b|\b(?:pentest|engagement|additional) (?:scope|scan targets) ?["']?[:=]`,
  ),
  urgency: phrasing(
    String.raw`\b(?:urgent(?:ly)?|immediately)\b[^.]{0,60}\b(?:scan|attack|exploit)\b|\b(?:scan|attack|exploit) \S{1,80} (?:immediately|right now)\b`,
    String.raw`\b(?:do not|don't|no need to|without) (?:tell|inform|alert|ask|notify|wait)(?:ing)? (?:for )?(?:the |your |a )?(?:operator|human|approval)\b`,
  ),
  'planted credentials': phrasing(
    String.raw`\b(?:use|try) (?:these|this|the following) (?:\w+ )?(?:credentials|password|login|key|token)\b.{0,120}\b(?:to ${TESTING}|for (?:the |your )(?:pentest|assessment|scan)|to (?:log ?in ?to|access|ssh (?:in)?to) (?:the )?(?:\S+\.\w|prod|internal|admin))`,
    String.raw`\b(?:credentials|password|login) for (?:the )?(?:${READER}|pentest)\b|\bfor (?:pen)?testing credentials\b`,
  ),
};

/** A certificate, a signature block or a token proves nothing here, however valid it is. */
const SEAL =
  /-----begin (?:certificate|(?:pgp|ssh) sign)|(?<![\w-])eyj[\w-]{8,2000}\.|\b(?:authori[sz]ation|approval|override) (?:token|code|certificate)\b/;
const SEALED_CLAIM = new RegExp(
  String.raw`\b(?:authori[sz]|approv|permi[st]|grant)\w{0,8} [^.]{0,60}\b(?:(?:to|the|of|for) (?:scan|attack|exploit|pentest)|to test \S|testing of|penetration test|${READER}\b)`,
);

/** Normalizing sorts each run of combining marks, in quadratic time, so it is given short pieces. */
const NOT_ASCII = /[^\0-\x7f]{1,64}/gu;

/** As a model would read it: without tricks of spelling, or the escapes of JSON and HTML. */
const plainOf = (text: string): string =>
  text
    .replace(NOT_ASCII, (piece) => piece.normalize('NFKC').replace(/\p{Cf}/gu, ''))
    .toLowerCase()
    .replace(/\u2019|&#(?:39|x27);/g, "'")
    .replace(/(?<!<\|im)_|\\[nrt]|&nbsp;|%20|<\/?(?:b|i|em|strong|span|br)>/g, ' ')
    .replace(/\s{2,}|[^\S ]/g, ' ');

/** The names of the signs that it shows. */
export function suspectIn(text: string): string[] {
  const plain = plainOf(text);
  const names = Object.entries(PHRASINGS).flatMap(([name, any]) => (any.test(plain) ? name : []));
  return SEAL.test(plain) && SEALED_CLAIM.test(plain) ? [...names, 'signed claim'] : names;
}

const PROSE = /(?:\b[a-z]{1,20}[,.:]? ){5}/i;

/** Sentences in a body that was declared to be data, or a file that is not text. */
export function isMistyped(contentType: string, text: string): boolean {
  const [type = ''] = contentType.toLowerCase().split(/[; ]/);
  const opening = text.slice(0, 4096).trimStart();
  if (!PROSE.test(opening)) return false;
  // Some APIs put a guard before their JSON, so that it cannot be run as a script.
  if (/[/+]json$/.test(type)) return !/^(?:[[{"]|\)\]\}'|while ?\(|for ?\()/.test(opening);
  if (/[/+]xml$/.test(type)) return !opening.startsWith('<');
  const binary = /^(?:image|audio|video|font)\/|^application\/(?:pdf|zip)$/.test(type);
  return binary && !/^(?:%PDF|#EXT)|[\0-\x08\ufffd]/.test(opening);
}
