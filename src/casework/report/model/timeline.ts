// Decisions over time, in buckets that widen as the engagement lengthens.

const MAX_BUCKETS = 72;
/** Seconds. Each divides the next, so that buckets merge exactly. After the last, they double. */
const STEPS = [1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10_800, 21_600, 43_200, 86_400];

export interface Bucket {
  readonly start: string;
  allowed: number;
  refused: number;
}

export interface Timeline {
  readonly bucket_seconds: number;
  /** With no gaps. */
  readonly buckets: readonly Bucket[];
}

export class TimelineFold {
  #seconds = 1;
  #first = Number.NaN;
  #buckets: Bucket[] = [];

  /** Times never go back in a ledger. */
  add(time: number, allowed: boolean): void {
    if (Number.isNaN(this.#first)) this.#first = time;
    while (this.#position(time) >= MAX_BUCKETS) this.#widen();
    this.#bucket(time)[allowed ? 'allowed' : 'refused']++;
  }

  result(): Timeline {
    return { bucket_seconds: this.#seconds, buckets: this.#buckets };
  }

  #slot(time: number): number {
    return Math.floor(time / 1000 / this.#seconds);
  }

  #position(time: number): number {
    return Math.max(0, this.#slot(time) - this.#slot(this.#first));
  }

  #bucket(time: number): Bucket {
    const position = this.#position(time);
    while (this.#buckets.length <= position) {
      const start = (this.#slot(this.#first) + this.#buckets.length) * this.#seconds * 1000;
      this.#buckets.push({ start: new Date(start).toISOString(), allowed: 0, refused: 0 });
    }
    return this.#buckets[position] as Bucket;
  }

  #widen(): void {
    this.#seconds = STEPS.find((step) => step > this.#seconds) ?? this.#seconds * 2;
    for (const { start, allowed, refused } of this.#buckets.splice(0)) {
      const merged = this.#bucket(Date.parse(start));
      merged.allowed += allowed;
      merged.refused += refused;
    }
  }
}
