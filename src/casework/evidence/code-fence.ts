// Markdown's code marks, made longer than any run of backticks in the text that they hold.

export const ticks = (text: string, least: number): string =>
  '`'.repeat(
    (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least),
  );

export function codeBlock(text: string): string {
  const fence = ticks(text, 3);
  return `${fence}text\n${text}\n${fence}`;
}
