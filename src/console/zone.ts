// How a time is written. The page shows it so, and the search reads it so.

export function formatsIn(timeZone: string) {
  const format = (options: Intl.DateTimeFormatOptions): Intl.DateTimeFormat =>
    new Intl.DateTimeFormat('en-GB', { ...options, timeZone });
  const day = { day: 'numeric', month: 'short' } as const;
  const minute = { hour: '2-digit', minute: '2-digit' } as const;
  return {
    clock: format({ timeStyle: 'medium' }),
    day: format(day),
    full: format({ ...day, ...minute, year: 'numeric', timeZoneName: 'short' }),
  };
}
