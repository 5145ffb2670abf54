// Local times in named zones.

const DAY_MS = 86_400_000;

/** By how many milliseconds a zone's clocks are ahead of UTC at an instant. */
export type Zone = (time: number) => number;

/** Null where there is no IANA zone of this name. */
export function zoneNamed(timeZone: string): Zone | null {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    return null;
  }
  return (time) => {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT([+\u2212-])(\d\d):(\d\d)(?::(\d\d))?/.exec(format.format(time)) ?? [];
    const size = ((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) * 1000;
    return sign === '+' ? size : -size;
  };
}

/**
 * When a zone's clocks show `wall`, a local time counted as if it were UTC. One that a change of
 * the clocks skips or repeats has two readings: a start takes the earlier, and an end the later.
 */
export function instantOf(wall: number, zone: Zone, edge: 'start' | 'end'): number {
  const readings = [wall - zone(wall - DAY_MS), wall - zone(wall + DAY_MS)];
  const shown = readings.filter((time) => time + zone(time) === wall);
  return (edge === 'start' ? Math.min : Math.max)(...(shown.length > 0 ? shown : readings));
}
