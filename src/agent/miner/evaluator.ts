import type { Linked } from './linked.js';
import type { Binding, Node } from './syntax.js';
import type { Folder, Frames, Values } from './values.js';

/** What the rules for calls and members may ask about the expressions inside them. */
export interface Evaluator extends Folder {
  readonly linked: Linked;
  readonly met: Node[];
  texts(node: Node | undefined, frames?: Frames): string[];
  /** What these functions give for these arguments, or else for any. */
  returned(functions: Values, given?: readonly Values[]): Values;
  /** What one function gives in these frames. */
  results(callee: Node, frames: Frames): Values;
  /** The values of all that is written under a property's name. */
  field(name: string, written: readonly Node[]): Values;
  property(values: Values, name: string): Values;
  module(node: Node): Values;
  bound(binding: Binding, frames: Frames): Values;
}
