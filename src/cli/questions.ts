// Asks what an import did not understand. `--answer` gives the same answers in a script.
import { type Imported, importScope } from '../authoring/import/import.js';
import { ANSWERS, type Answer, type Question } from '../authoring/import/questions.js';
import { InputError } from '../base/errors.js';
import { counted, shellQuoted } from '../base/text.js';
import { quote } from '../policy/scope/messages.js';
import { askLine, tell } from './output.js';

export interface ImportFlags {
  readonly exclude?: string[] | undefined;
  readonly answer?: string[] | undefined;
  readonly yes?: boolean | undefined;
}

/** The keys of an ROE that `init` asks for, as in `--answer authorizer.name=…`. */
const ROE_KEY = /^((?:authorizer|time_window|(?:emergency|coordination)_contact)\.\w+)=(.*)$/s;
const MAX_NAMED = 6;
const MAX_LISTED = 20;

export const canAsk = ({ yes }: ImportFlags): boolean =>
  !yes && Boolean(process.stdin.isTTY && process.stderr.isTTY);

export const givenValues = ({ answer = [] }: ImportFlags): [key: string, value: string][] =>
  answer.flatMap((text) => {
    const [, key, value = ''] = ROE_KEY.exec(text) ?? [];
    return key ? [[key, value]] : [];
  });

function givenAnswers({ answer = [] }: ImportFlags): Record<string, Answer> {
  const pairs = answer
    .filter((text) => !ROE_KEY.test(text))
    .map((text) => {
      const [, key, word = ''] = /^(.+)=(\w+)$/s.exec(text) ?? [];
      const given = ANSWERS.find((each) => each === word.toLowerCase());
      if (key && given) return [key, given];
      throw new InputError(
        `--answer ${quote(text)} does not end in =in, =out, =leave or =ports. Write it as --answer 'Phase two=in'.`,
      );
    });
  return Object.fromEntries(pairs);
}

/** Imports the files, again after each answer, until nothing is left to ask. */
export async function importWithAnswers(files: string[], flags: ImportFlags): Promise<Imported> {
  let answers = givenAnswers(flags);
  const asked = new Set<string>();
  for (;;) {
    const imported = await importScope(files, { exclude: flags.exclude, answers });
    const open = imported.questions.filter(({ key }) => !asked.has(key));
    const [question] = open;
    if (!question || !canAsk(flags)) return imported;
    const cells = open.filter((each) => isCell(each) && each.text === question.text);
    const whole = isCell(question) && cells.length > 1 && !asked.has(question.text);
    const key = whole ? question.text : question.key;
    const answer = await (whole ? askAboutColumn(cells) : askAbout(question));
    asked.add(key);
    if (answer) answers = { ...answers, [key]: answer };
  }
}

const isCell = ({ kind, value }: Question): boolean => kind === 'column' && value !== undefined;
const mayBePorts = (question: Question): boolean =>
  isCell(question) && /^\d[\d ,;/-]*(?:tcp|udp)?$/i.test(question.value ?? '');

function some(names: readonly string[]): string {
  const more = names.length - MAX_NAMED;
  return names.slice(0, MAX_NAMED).join(', ') + (more > 0 ? `, and ${more} more` : '');
}

function statement({ entries, about }: Question): string {
  const subject = entries.length === 1 ? 'This host is' : `These ${entries.length} hosts are`;
  return `${subject} ${about} (${entries[0]?.source}): ${some(entries.map(({ text }) => text))}`;
}

type Choices = Readonly<Record<string, Answer | null>>;

/** A choice may be given by its first letter. Enter is no answer. */
async function choose(question: string, choices: Choices): Promise<Answer | null> {
  const letters = Object.keys(choices).map((word) => word[0]);
  for (;;) {
    const typed = (await askLine(`${question} [${letters.join('/')}]`)).toLowerCase();
    if (typed === '') return null;
    const word = Object.keys(choices).find((each) => each.startsWith(typed));
    if (word) return choices[word] ?? null;
    tell(`Type one of: ${Object.keys(choices).join(', ')}. Enter leaves it for later.`);
  }
}

function askAbout(question: Question): Promise<Answer | null> {
  const sides = { 'in scope': 'in', excluded: 'out', 'leave out': 'leave' } as const;
  tell(statement(question));
  return mayBePorts(question)
    ? choose('In scope, excluded, leave out, or on those ports?', { ...sides, ports: 'ports' })
    : choose('In scope, excluded, or leave out?', sides);
}

function askAboutColumn(cells: readonly Question[]): Promise<Answer | null> {
  const values = some(cells.map(({ value }) => (value ? quote(value) : 'blanks')));
  tell(`The column ${quote(cells[0]?.text ?? '')} has ${values}.`);
  const ports = cells.some(mayBePorts);
  return choose(
    `Does it only describe the hosts${ports ? ', give their ports,' : ','} or say which are in scope?`,
    { describes: 'in', ...(ports && { ports: 'ports' }), 'says which': null },
  );
}

/** What is still unanswered, each with the flag that answers it. */
export function openQuestions(questions: readonly Question[]): string[] {
  if (questions.length === 0) return [];
  const lines = questions
    .slice(0, MAX_LISTED)
    .flatMap((each) => [statement(each), `  --answer ${shellQuoted(`${each.key}=in`)}`]);
  return [
    ...lines,
    `${counted(questions.length, 'question')} must be answered before the draft can be signed, and those hosts are refused until then.`,
    'Import at a terminal to be asked, or add each --answer, with =in, =out (excluded) or =leave.',
  ];
}
