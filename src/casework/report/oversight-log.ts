// One line for each record of what people were told, and of who looked.

import { counted, duration } from '../../base/text.js';
import type { DeliveryEvent, OversightEvent } from '../../records/alert-events.js';
import type { Stamp } from '../../records/events.js';

export const describeChannel = ({ by, channel, to }: DeliveryEvent): string =>
  `${by} ${channel}${to?.length ? ` to ${to.join(', ')}` : ''}`;

export function describeOversight(record: OversightEvent & Stamp): string {
  switch (record.type) {
    case 'delivery': {
      const what = record.about === null ? 'a test' : `record ${record.about}`;
      const how = `by ${describeChannel(record)}`;
      return record.error ? `${what} FAILED ${how}: ${record.error}` : `${what} delivered ${how}`;
    }
    case 'dismissal':
      return `alerts up to ${record.through} dismissed by ${record.operator}: ${record.why}`;
    case 'console_visit':
      return `the console of ${record.operator} was opened from ${record.address}`;
    case 'console_visit_end':
      return `visit ${record.visit} to the console ended after ${duration(record.seconds * 1000)}`;
    case 'console_refused':
      return `the console turned away ${counted(record.count, 'request')}, the latest from ${record.address}`;
    case 'callback_refused':
      return `REFUSED ${counted(record.count, 'more callback')}, the latest from ${record.address} to port ${record.port}`;
    case 'proxy_refused':
      return `the proxy turned away ${counted(record.count, 'connection')}${record.uid === null ? '' : `, the latest from user ${record.uid}`}`;
  }
}
