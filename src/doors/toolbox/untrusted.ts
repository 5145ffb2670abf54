// Marks text that a target wrote, so that a model can tell it from its instructions.

const INVISIBLE = /[^\P{C}\n\t]/gu;
/** The start of anything that could be read as this wrapper's tag. */
const TAG = /[<\u2039\u3008\ufe64\uff1c](?=[\s/\\\uff0f]{0,64}(?:untrusted|[\s/\\\uff0f]{64}))/giu;

const attribute = (text: string): string =>
  text.replace(/[^\w.:/@[\]-]/gu, (character) => `&#${character.codePointAt(0)};`);

/** Nothing in `text` can close the wrapper or open another. `suspect` names the signs seen in it. */
export function untrusted(target: string, text: string, suspect: readonly string[] = []): string {
  const signs = suspect.map((sign) => attribute(sign.replaceAll(' ', '-'))).join(' ');
  const tag = `<untrusted target="${attribute(target)}"${signs && ` suspect="${signs}"`}>`;
  return `${tag}\n${text.replace(INVISIBLE, '').replace(TAG, '&lt;')}\n</untrusted>`;
}
