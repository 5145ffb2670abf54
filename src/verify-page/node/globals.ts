// The globals of Node that the verifier uses. The build puts these in their place.
import { Buffer as Library } from 'buffer/index.js';

// Browsers differ from Node and from each other on "*" in a host and "|" in a path.
export { URL } from 'whatwg-url';

export const Buffer = Library;

const { toString: encode } = Library.prototype;
const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });

// The library cannot write base64url, and decodes UTF-8 many times more slowly than the browser.
Library.prototype.toString = function (encoding = 'utf8', start?: number, end?: number): string {
  if (encoding === 'utf8') return utf8.decode(this.subarray(start, end));
  if (encoding !== 'base64url') return encode.call(this, encoding, start, end);
  const base64 = encode.call(this, 'base64', start, end);
  return base64.replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', '');
};
