// A whole command line is easily given where a tool's name belongs, and its arguments can be secrets.

const WORD = /^[\p{L}\p{N}._/~][\p{L}\p{N}._+/\\-]*$/u;
const LABEL = /^[\p{L}\p{N}][\p{L}\p{N}.]*$/u;
const MAX_WORDS = 3;

/** As much of `tool` as may be recorded: a name such as "Burp Suite", or else the first word. */
export function toolName(tool: string): string {
  const [first = '', ...rest] = tool.trim().split(/\s+/, MAX_WORDS + 1);
  if (!WORD.test(first)) return 'unnamed';
  const isName = rest.length < MAX_WORDS && rest.every((word) => LABEL.test(word));
  return isName ? tool : first;
}
