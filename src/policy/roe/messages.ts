// Everything that is said about an ROE, its signature and the authorizer list.
import { shellWord } from '../../base/text.js';
import { type DiagnosticText, note, quote } from '../scope/messages.js';

export const fileFaults = {
  noRoe: (folder: string): DiagnosticText =>
    note(
      `there is no ROE in ${folder}`,
      'Start one with "remit init", or name the engagement with -C DIR.',
    ),
  noList: note(
    'there is no list of who may authorise',
    'Create allowed-authorizers beside the ROE, with a line such as: ciso@acme.example ssh-ed25519 AAAA…',
  ),
  twoLists: note('.allowed-authorizers exists too', 'Keep one of the two lists.'),
};

const SYNTAX_FIXES: Record<string, string> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  TAG_RESOLVE_FAILED: 'Put a value that starts with "!" in quotes.',
};

export const yamlFaults = {
  syntax: (code: string, message: string): DiagnosticText =>
    note(
      `this is not valid YAML: ${message.split(/[;\n]/, 1).join()}`,
      SYNTAX_FIXES[code] ??
        'Check the indentation, and put values with "*", ": " or "#" in straight quotes.',
    ),
  twoDocuments: note(
    'a second YAML document starts here',
    'Keep one ROE in a file: remove this "---".',
  ),
  fence: note('the ROE is inside a Markdown code fence', 'Remove the lines that start with ```.'),
  tooMany: (limit: number): DiagnosticText =>
    note(
      `a list has more than the limit of ${limit} entries`,
      'Use ranges and wildcards, or split the engagement.',
    ),
  tooLong: (limit: number): DiagnosticText =>
    note(
      `it has more than the limit of ${limit} YAML tokens`,
      'Use ranges and wildcards, or split the engagement.',
    ),
  notAMap: note('this is not an ROE: it has no keys', '"remit init" writes one to start from.'),
  bareStar: (rest: string): DiagnosticText =>
    note(`YAML reads an unquoted "*" as an alias`, `Put it in quotes: ${quote(`*${rest}`)}.`),
  aliases: (cause: string, limit: number): DiagnosticText =>
    note(
      `its aliases cannot be expanded: ${cause}`,
      `Write the values out. The limit is ${limit}.`,
    ),
  tooDeep: (limit: number): DiagnosticText =>
    note(`it nests deeper than ${limit} levels`, 'Flatten it.'),
  notJson: (source: string): DiagnosticText =>
    note(`${quote(source)} cannot be signed exactly`, 'Put it in quotes.'),
  twice: (key: string): DiagnosticText =>
    note(`the key ${quote(key)} appears twice`, 'Merge the two.'),
};

const KINDS: Record<string, string> = {
  string: 'text',
  array: 'a list',
  object: 'a set of keys',
  record: 'a set of keys',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
};

const HINTS: Record<string, string> = {
  in_scope_targets: 'List at least one target.',
  'time_window.start': 'Add it, as in 2026-06-01T00:00:00Z.',
  'time_window.end': 'Add it, as in 2026-06-14T23:59:59Z.',
  'emergency_contact.phone': 'Add a phone number in quotes, or an email.',
  'coordination_contact.phone': 'Add a phone number in quotes, or an email.',
};

export const shapeFaults = {
  unknownKey: (key: string, meant: string | null, known: readonly string[]): DiagnosticText =>
    note(
      `unknown key ${quote(key)}`,
      meant
        ? `Did you mean "${meant}"?`
        : `Start a key of your own with "x-".${known.length < 10 ? ` Known here: ${known.join(', ')}.` : ''}`,
    ),
  missing: (name: string): DiagnosticText =>
    note(`"${name}" is missing`, HINTS[name] ?? 'Fill it in.'),
  wrongType: (name: string, expected: string, found: unknown): DiagnosticText => {
    const message = `"${name}" must be ${KINDS[expected] ?? expected}`;
    if (found === null) return note(`${message}, and is blank`, 'Fill it in, or remove it.');
    if (/\.rate\./.test(name) && expected === 'string')
      return note(message, 'Give it a unit, as in 10/s.');
    return note(
      message,
      expected === 'string' ? 'Put it in quotes.' : 'See docs/roe-keys.md for its form.',
    );
  },
  wrongValue: (name: string, expected: string, found: unknown): DiagnosticText =>
    note(`"${name}" cannot be ${quote(String(found))}`, `Write ${expected}.`),
};

const TIME_FLAWS = {
  no_zone: 'has no time zone',
  ambiguous: 'could have its day or its month first',
  invalid: 'is not a date and time',
};

export const termFaults = {
  toolAction: (word: string, known: readonly string[]): DiagnosticText =>
    note(
      `${quote(word)} is not an action with a known impact`,
      `Write one of ${known.join(', ')}.`,
    ),
  toolTwice: (tool: string): DiagnosticText => note(`${quote(tool)} is classed twice`, 'Keep one.'),
  notAnOption: (word: string): DiagnosticText =>
    note(`${quote(word)} is not one option`, 'Write a list, such as [-sT, -p, --open].'),
  looseOptions: note(
    'an agent can start this tool from a shell, with any options',
    'List what an agent may run under agent_tools, and no shell.',
  ),
  classedPath: (text: string): DiagnosticText =>
    note(`${quote(text)} has a path, and only hosts and ports have a class`, 'Remove the path.'),
  time: (text: string, flaw: keyof typeof TIME_FLAWS): DiagnosticText =>
    note(
      `${quote(text)} ${TIME_FLAWS[flaw]}`,
      'Write it as 2026-06-14T23:59:59Z, or with an offset such as +02:00.',
    ),
  dateOnly: (text: string, edge: string, time: number): DiagnosticText =>
    note(
      `${quote(text)} has no time, so it means the ${edge} of that day in UTC, ${new Date(time).toISOString()}`,
      'Add a time and zone if you mean another moment.',
    ),
  backwards: note('the end is before the start', 'Correct one of them.'),
  blackout: (what: string): DiagnosticText =>
    note(
      `this blackout ${what}`,
      'Write {days: [mon, tue], from: "09:00", to: "17:00", zone: Europe/Berlin}, or {start: …, end: …}.',
    ),
  levelFour: note(
    'L4 is only for "type: lab", with every target on a private or loopback address',
    'Use L3, or give each name a private "resolves_to".',
  ),
  floor: (word: string): DiagnosticText =>
    note(`${quote(word)} always needs a person's approval`, 'Remove it from "preapproved".'),
  rate: (text: string): DiagnosticText =>
    note(`${quote(text)} is not a rate`, 'Write 10/s, 600/min or 1000/h.'),
  bandwidth: (text: string): DiagnosticText =>
    note(
      `${quote(text)} is not a bandwidth of 1 KB/s or more`,
      'Write 500 KB/s or 10 MB/s, in bytes.',
    ),
  range: (text: string): DiagnosticText =>
    note(`${quote(text)} is not a range of addresses`, 'Write 10.1.0.0/16 or 10.1.0.1-10.1.0.50.'),
  check: (text: string): DiagnosticText =>
    note(
      `${quote(text)} is not a port of a target in scope, or a URL there that allows GET`,
      'Write https://app.acme.example/health or db.acme.example:5432, with no password.',
    ),
  concurrency: (text: string): DiagnosticText =>
    note(`${quote(text)} is not a number of requests at once`, 'Write a whole number, such as 4.'),
  destroyedEarly: note(
    'this is before the window ends. From then on no traffic is captured, and no proposal can be approved',
    'Give a date after the end of time_window, with time to write the report.',
  ),
  bodySize: (text: string): DiagnosticText =>
    note(`${quote(text)} is not a size of 16 MiB or less`, 'Write 0, 16 KB or 1 MB.'),
  unlimited: note('only an ROE of type "lab" can lift a limit', 'Write a number, however high.'),
  size: (text: string): DiagnosticText =>
    note(`${quote(text)} is not a size`, 'Write 500 MB, 2 GB or 1 GiB.'),
  header: (name: string): DiagnosticText =>
    note(
      `${quote(name)} cannot be added to requests`,
      'Use a header of your own, such as X-Pentest, with one line of ASCII as its value.',
    ),
};

export const lintFaults = {
  twin: (key: string): DiagnosticText =>
    note(
      'this rule is prose, which Remit shows but cannot enforce',
      `To have it enforced, set "${key}" under rules_of_engagement.`,
    ),
  action: (word: string, meant: string): DiagnosticText =>
    note(`${quote(word)} is not an action that Remit knows`, `Did you mean "${meant}"?`),
  actions: (words: string): DiagnosticText =>
    note(
      `${quote(words)} is read as one name, which nothing will match`,
      'Give each its own list item, as in [dos, exfil].',
    ),
  tools: (words: string): DiagnosticText =>
    note(
      `${quote(words)} is read as the name of one command`,
      'Give each command its own list item, as in [hydra, sqlmap].',
    ),
  unreadExclusion: (text: string): DiagnosticText =>
    note(
      `${quote(text)} may be an exclusion that could not be read, and needs review`,
      'Import it again at a terminal, or write what it means in the scope lists and delete it from needs_review.',
    ),
  unreviewed: (text: string): DiagnosticText =>
    note(
      `${quote(text)} needs review`,
      'Correct the scope if it needs it, then delete this from needs_review.',
    ),
  vendor: note(
    'a SaaS engagement has no "vendor_notification"',
    "The client's permission is not the vendor's. Record that the vendor was told, or its testing policy.",
  ),
  unreached: (recipient: string): DiagnosticText =>
    note(
      `checkpoints are to go to ${recipient}, and no channel on this machine sends them there`,
      recipient.includes('@')
        ? `Add your mail server: remit notify add smtps://USER@HOST --to ${shellWord(recipient)} --on checkpoints`
        : 'Ask the client for the URL, and paste it into: remit notify add - --on checkpoints',
    ),
  hopLimit: note(
    '"hop_limit" is signed, but not enforced',
    'Remit cannot see hops behind a target.',
  ),
};

export const signatureFaults = {
  unsigned: note('the ROE is not signed', 'Sign it with "remit sign", then run "remit authorize".'),
  mismatch: note(
    'the signature does not match: a value was changed after signing',
    'Undo the edit, or have the change signed ("remit amend", then "remit sign").',
  ),
  unknownScheme: note(
    'the signature is neither OpenSSH nor OpenPGP',
    'Sign with "remit sign". For a signed PDF, use "remit sign --attest FILE".',
  ),
  unreadable: (why: string): DiagnosticText =>
    note(
      `the signature cannot be checked: ${why}`,
      'Put that right, or sign again with "remit sign".',
    ),
};

export const listFaults = {
  unreadable: note(
    'this line is not an email, an OpenPGP fingerprint or an OpenSSH allowed-signers line',
    'Write one of those to a line, and start a comment with "#".',
  ),
  noPrincipal: note('this key has no name before it', "Start the line with its holder's email."),
  badKey: note(
    'this key is damaged, cut short or too weak',
    "Paste the whole .pub line after its holder's email.",
  ),
  option: (option: string): DiagnosticText =>
    note(
      `the option ${quote(option)} cannot be used`,
      'The options are namespaces="LIST", valid-after="TIME" and valid-before="TIME". Write a time as YYYYMMDDZ or YYYYMMDDHHMMZ.',
    ),
  optionForm: (option: string): DiagnosticText =>
    note(
      `OpenSSH cannot read the option ${quote(option)}`,
      'Give each option once, as name="value", with one comma between two.',
    ),
  neverValid: note('valid-before is not later than valid-after', 'Correct one of the two.'),
  oddCharacter: note(
    'this line has an invisible character, a curly quote or an unusual space, which OpenSSH does not pass over',
    'Type the line again in a plain text editor.',
  ),
  badNames: note(
    'the names before this key have a space, a "#" or a stray quote in them',
    'Write them as a@acme.example,b@acme.example.',
  ),
  capitals: note(
    'the names before this key have capitals, which OpenSSH matches exactly',
    'Write them in lower case, as Remit does the emails in an ROE.',
  ),
  longPattern: note('a name on this line is longer than OpenSSH can match', 'Shorten it.'),
  certificates: note(
    'a cert-authority line trusts nobody here, since Remit takes no signature made with a certificate',
    "List each person's own key, and have them sign with that.",
  ),
  shortId: (id: string): DiagnosticText =>
    note(
      `${id} is a key ID, which another key can be made to share`,
      'List the whole fingerprint.',
    ),
  changed: (signed: number): DiagnosticText =>
    note(
      `the list has changed since it was pinned, and ${signed} of the two people needed have signed the change`,
      'Undo the edit, or have two authorizers each run "remit authorizers sign", then "remit authorize". The only key holder of a list adds --alone.',
    ),
  unpinned: note(
    'the list is not the one that was pinned',
    'Undo the edit, or have two authorizers each run "remit authorizers sign", then "remit authorize".',
  ),
};

export const chainFaults = {
  permanent: (entry: string): DiagnosticText =>
    note(
      `the exclusion ${quote(entry)} is permanent, and this ROE drops or changes it`,
      'Put it back as it was, with "permanent: true". Only a new engagement can be without it.',
    ),
  signedAt: (text: string): DiagnosticText =>
    note(`${quote(text)} is not a time with a zone`, 'Correct it, and sign again.'),
  signedAhead: note('"signed_at" is in the future', "Check this machine's clock."),
  notAuthorizer: (signer: string, authorizer: string): DiagnosticText =>
    note(
      `the signer ${signer} is neither the authorizer, ${authorizer}, nor a listed delegate`,
      'Have the authorizer sign, or name the signer under "delegates".',
    ),
  unlistedPerson: (email: string): DiagnosticText =>
    note(`${email} is not in allowed-authorizers`, 'If they may authorise this test, add them.'),
  unlistedKey: (signer: string, key: string, named: boolean): DiagnosticText =>
    note(
      named
        ? `allowed-authorizers names ${signer}, but does not trust the key that signed (${key})`
        : `the signer ${signer} and the key that signed (${key}) are not in allowed-authorizers`,
      'Confirm the key with them by another channel, then list it after their email.',
    ),
  signerRevoked: (signer: string, why: string): DiagnosticText =>
    note(
      `${signer}, or their key, was revoked: ${quote(why)}`,
      'Have another authorizer sign an amendment.',
    ),
  notOwner: (organization: string | undefined, owner: string): DiagnosticText =>
    note(
      `the signer's organisation (${organization ?? 'not given'}) is not the asset owner (${owner})`,
      "Get the owner's written permission before you test.",
    ),
  otherOperator: (pinned: string): DiagnosticText =>
    note(
      `the operator's key is pinned as ${pinned}, and another key attested`,
      'Attest with the pinned key.',
    ),
  revoked: (why: string): DiagnosticText =>
    note(
      `this ROE was revoked: ${quote(why)}`,
      'Draft a new one with "remit amend", and have it signed.',
    ),
  ended: (time: string): DiagnosticText =>
    note(
      `this engagement was closed for good at ${time}`,
      'For a retest, start a new one with "remit init", and have its ROE signed.',
    ),
  superseded: (current: string): DiagnosticText =>
    note(
      'this ROE was superseded, and cannot be put back',
      `Restore the one in force from .remit/roes/${current}.yaml.`,
    ),
  mustSupersede: (current: string): DiagnosticText =>
    note(
      'another ROE is in force, and this one does not supersede it',
      `Add "supersedes: ${current}", and have it signed.`,
    ),
  supersedesNothing: note(
    'this ROE supersedes one that was never authorized here',
    "If that one was used, authorize this in its engagement's folder.",
  ),
  otherEngagement: (id: string): DiagnosticText =>
    note(
      `this folder belongs to the engagement ${quote(id)}`,
      'Give another engagement its own folder.',
    ),
  downgrade: note(
    'an attested ROE cannot supersede one that the client signed',
    'Have the client sign this one too.',
  ),
  documentMissing: (file: string): DiagnosticText =>
    note(
      `the attested document ${quote(file)} is not in the engagement`,
      'Put a copy beside the ROE.',
    ),
  documentChanged: (path: string): DiagnosticText =>
    note(`${path} is not the document that was attested`, 'Restore it, or attest the new one.'),
  closed: (end: number): DiagnosticText =>
    note(
      `the window closed at ${new Date(end).toISOString()}`,
      'Have an ROE with a later end signed ("remit amend" drafts an extension).',
    ),
  notOpen: (start: number): DiagnosticText =>
    note(
      `the window opens at ${new Date(start).toISOString()}`,
      'Until then, every request is refused.',
    ),
  notAuthorized: note('this ROE has not been authorized', 'Run "remit authorize".'),
  wildcardExclusion: (entry: string): DiagnosticText =>
    note(
      `${quote(entry)} is a wildcard, so its addresses cannot be found and refused when asked for bare`,
      'If its hosts are inside the listed ranges, exclude their addresses too.',
    ),
  unresolvedExclusion: (name: string, why: string): DiagnosticText =>
    note(
      `${name} could not be resolved (${why}), so its address is not refused when asked for bare`,
      'Authorize again with --resolver or --hosts, or exclude its address too.',
    ),
};
