/**
 * A Map that every request passes through. Once V8 has a Map in its old space, what is deleted from
 * it lives on until a full collection, so this one is made anew every so often.
 */
export class PassingMap<Key, Value> {
  #map = new Map<Key, Value>();
  #deleted = 0;

  get(key: Key): Value | undefined {
    return this.#map.get(key);
  }

  set(key: Key, value: Value): void {
    this.#map.set(key, value);
  }

  delete(key: Key): void {
    if (!this.#map.delete(key) || ++this.#deleted < this.#map.size + 500) return;
    this.#map = new Map(this.#map);
    this.#deleted = 0;
  }

  [Symbol.iterator](): Iterator<[Key, Value]> {
    return this.#map.entries();
  }
}
