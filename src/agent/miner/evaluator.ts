import type { Linked } from './linked.js';
import type { Binding, Node } from './syntax.js';
import type { Frames, Values } from './values.js';

/** What the rules for calls and members may ask about the expressions inside them. */
export interface Evaluator {
  readonly linked: Linked;
  of(node: Node | undefined, frames?: Frames): Values;
  texts(node: Node | undefined, frames?: Frames): string[];
  property(values: Values, name: string): Values;
  module(node: Node): Values;
  bound(binding: Binding, frames: Frames): Values;
}
