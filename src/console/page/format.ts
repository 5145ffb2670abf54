import { formatsIn } from '../zone.js';

export const LOCAL_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

let formats = formatsIn(LOCAL_ZONE);

/** For every time on the page, from its next rendering on. */
export function showTimesIn(zone: string): void {
  formats = formatsIn(zone);
}

export const whole = (count: number): string => count.toLocaleString('en');

/** The time of day, with the date unless that is today. */
export function clock(time: number | string): string {
  const date = new Date(time);
  const [day, hour] = [formats.day.format(date), formats.clock.format(date)];
  return day === formats.day.format() ? hour : `${day} ${hour}`;
}

export const fullTime = (time: number): string => formats.full.format(time);

/** In its two largest units. */
export function span(milliseconds: number): string {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  if (hours >= 24) return `${Math.floor(hours / 24)} d ${hours % 24} h`;
  if (hours >= 1) return `${hours} h ${minutes % 60} min`;
  return minutes >= 10 ? `${minutes} min` : `${minutes} min ${seconds % 60} s`;
}

export const inWords = (code: string): string => code.replaceAll('_', ' ');
