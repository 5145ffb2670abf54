// The ROE as YAML: its data, and the line of each value. Whatever JSON could not carry exactly is
// refused, since the signature covers the JSON.
import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, visit } from 'yaml';
import { messageOf } from '../../base/errors.js';
import type { DiagnosticText } from '../scope/messages.js';
import type { Place, ValueDiagnostic } from '../scope/scope.js';
import type { Diagnostic } from './diagnostic.js';
import { yamlFaults as faults } from './messages.js';
import { parseYaml } from './yaml-document.js';

const MAX_ALIASES = 100;

export type Data = Record<string, unknown>;

export const isData = (value: unknown): value is Data =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export class RoeFile {
  readonly name: string;
  readonly text: string;
  readonly document: Document;
  /** Null where the YAML cannot be read. */
  readonly data: Data | null;
  readonly errors: Diagnostic[] = [];
  readonly #lines = new LineCounter();

  constructor(name: string, text: string) {
    this.name = name;
    this.text = text;
    const { document, fault } = parseYaml(text, this.#lines);
    this.document = document;
    if (fault) this.#fail(...fault);
    this.data = fault ? null : this.#read();
  }

  /** A problem with its line: that of the key, or of the nearest thing above it that exists. */
  locate({ at, severity, message, fix }: ValueDiagnostic): Diagnostic {
    return { severity, file: this.name, ...this.#position(this.#offsetOf(at)), message, fix };
  }

  #read(): Data | null {
    const { document } = this;
    this.#checkValues();
    if (this.errors.length > 0) return null;
    try {
      const data: unknown = document.toJS({ maxAliasCount: MAX_ALIASES }) ?? {};
      // Throws on an alias that holds itself.
      JSON.stringify(data);
      if (isData(data)) return data;
      this.#fail(faults.notAMap, 0);
    } catch (error) {
      this.#fail(faults.aliases(messageOf(error).split('\n', 1).join(), MAX_ALIASES), null);
    }
    return null;
  }

  #checkValues(): void {
    const anchors = new Set<string>();
    let aliases = 0;
    visit(this.document, {
      Alias: (_, { source, range }) => {
        if (!anchors.has(source)) this.#fail(faults.bareStar(source), range?.[0] ?? null);
        else if (++aliases === MAX_ALIASES + 1) {
          this.#fail(faults.aliases('too many aliases', MAX_ALIASES), range?.[0] ?? null);
        }
      },
      Value: (_, node) => {
        if (node.anchor) anchors.add(node.anchor);
        const offset = node.range?.[0] ?? null;
        if (isScalar(node) && !fitsJson(node.value)) {
          this.#fail(faults.notJson(node.source ?? ''), offset);
        }
        if (!isMap(node)) return;
        const keys = new Set<unknown>();
        for (const { key } of node.items) {
          if (!isScalar(key)) continue;
          if (keys.has(key.value))
            this.#fail(faults.twice(String(key.value)), key.range?.[0] ?? offset);
          keys.add(key.value);
        }
      },
    });
  }

  #fail(note: DiagnosticText, offset: number | null): void {
    this.errors.push({ severity: 'error', file: this.name, ...this.#position(offset), ...note });
  }

  #position(offset: number | null): Pick<Diagnostic, 'line' | 'column'> {
    if (offset === null) return { line: null, column: null };
    const { line, col } = this.#lines.linePos(offset);
    return { line, column: col };
  }

  #offsetOf(place: Place): number | null {
    let node: unknown = this.document.contents;
    let offset: number | null = null;
    for (const step of place) {
      const pair = isMap(node) && node.items.find(({ key }) => isScalar(key) && key.value === step);
      node = pair ? pair.value : isSeq(node) ? node.items[step as number] : undefined;
      const marker = pair ? pair.key : node;
      if (isNode(marker)) offset = marker.range?.[0] ?? offset;
    }
    return offset;
  }
}

function fitsJson(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  if (typeof value === 'string') return value.isWellFormed();
  return value === null || typeof value === 'boolean';
}
