import type { Linked } from './linked.js';
import type { Binding, Node } from './syntax.js';
import type { Folder, Frames, Values } from './values.js';

/** What the rules for calls and members may ask about the expressions inside them. */
export interface Evaluator extends Folder {
  readonly linked: Linked;
  readonly met: Node[];
  texts(node: Node | undefined, frames?: Frames): string[];
  /** What these functions give, whatever their arguments. */
  returned(functions: Values): Values;
  property(values: Values, name: string): Values;
  module(node: Node): Values;
  bound(binding: Binding, frames: Frames): Values;
}
