// The timeline as stacked bars. What was blocked is hatched, so that it shows without colour.

import { counted } from '../../../base/text.js';
import type { Timeline } from '../model/timeline.js';

const [WIDTH, HEIGHT] = [680, 200];
const [LEFT, RIGHT, TOP, BASE] = [58, 672, 34, 172];
const MIN_SLOTS = 12;
const LABELS = 6;
const UNITS = [
  [86_400, 'day'],
  [3600, 'hour'],
  [60, 'minute'],
  [1, 'second'],
] as const;

/** The least round number, with a whole half, that is at least `count`. */
function ceiling(count: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(1, count)));
  return ([2, 4, 6, 8, 10].find((step) => step * unit >= count) as number) * unit;
}

const round = (value: number): number => Number(value.toFixed(1));

export function timelineSvg(timeline: Timeline, stops: readonly string[]): string {
  const { bucket_seconds: seconds, buckets } = timeline;
  const origin = Date.parse(buckets[0]?.start ?? '');
  const slots = Math.max(MIN_SLOTS, buckets.length);
  const slot = (RIGHT - LEFT) / slots;
  const most = ceiling(Math.max(...buckets.map(({ allowed, refused }) => allowed + refused)));
  // One refusal among a million requests must still show.
  const tall = (count: number): number => count && Math.max(2, (count / most) * (BASE - TOP));
  const box = (kind: string, x: number, y: number, width: number, height: number): string =>
    `<rect class="${kind}" x="${round(x)}" y="${round(y)}" width="${round(width)}" height="${round(height)}"/>`;
  const words = (text: string, x: number, y: number, anchor = 'start'): string =>
    `<text x="${round(x)}" y="${round(y)}" text-anchor="${anchor}">${text}</text>`;

  const scale = [0, most / 2, most].map((count) => {
    const y = BASE - tall(count);
    const figure = words(count.toLocaleString('en'), LEFT - 8, y + 4, 'end');
    return `<path class="grid" d="M${LEFT} ${round(y)}H${RIGHT}"/>${figure}`;
  });
  const bars = buckets.flatMap(({ allowed, refused }, at) => {
    const [x, width] = [LEFT + (at + 0.1) * slot, slot * 0.8];
    const top = BASE - tall(allowed);
    return [
      allowed ? box('allowed', x, top, width, tall(allowed)) : '',
      refused ? box('blocked', x, top - tall(refused), width, tall(refused)) : '',
    ];
  });
  // In "Tue, 02 Jun 2026 10:00:00 GMT".
  const labelOf = (utc: string): string => {
    if (seconds < 60) return utc.slice(17, 25);
    return seconds < 86_400 ? `${utc.slice(5, 11)} ${utc.slice(17, 22)}` : utc.slice(5, 16);
  };
  const times: string[] = [];
  for (let at = 0; at < slots * 0.93; at += Math.ceil(slots / LABELS)) {
    const time = new Date(origin + at * seconds * 1000).toUTCString();
    const x = LEFT + at * slot;
    times.push(`<path class="grid" d="M${round(x)} ${BASE}v5"/>`);
    times.push(words(labelOf(time), x, BASE + 18, 'middle'));
  }
  const marks = stops
    .map((time) => LEFT + ((Date.parse(time) - origin) / 1000 / seconds) * slot)
    .filter((x) => LEFT <= x && x <= RIGHT)
    .map((x) => `<path class="stop" d="M${round(x)} ${TOP - 6}V${BASE}"/>`);
  const [size, unit] = UNITS.find(([length]) => length <= seconds) ?? [1, 'second'];
  const caption = `Decisions per ${seconds === size ? unit : counted(seconds / size, unit)}`;
  return [
    `<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${caption}, allowed and blocked">`,
    '<defs><pattern id="hatch" width="4" height="4" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="4" height="4" fill="#fff"/><rect width="1.6" height="4" fill="#b3401a"/></pattern></defs>',
    words(caption, 0, 14),
    marks.length > 0 ? `<path class="stop" d="M404 3v14"/>${words('Emergency stop', 412, 14)}` : '',
    box('allowed', 524, 4, 11, 11) + words('Allowed', 540, 14),
    box('blocked', 604, 4, 11, 11) + words('Blocked', 620, 14),
    ...scale,
    ...bars,
    ...times,
    ...marks,
    '</svg>',
  ].join('');
}
